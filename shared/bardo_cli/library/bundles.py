"""The `bardo library bundle` commands."""

from pathlib import Path
from typing import Annotated

import typer

from bardo.library import Library
from bardo_cli.library.reading import Budget, Strategy
from bardo_cli.library.tending import Ids
from bardo_cli.library.views import entries_counted, entry_table, preview, when
from bardo_cli.session import Session
from bardo_cli.text import say, table
from bardo_contracts.errors import Refused
from bardo_contracts.library import Bundle, BundleVersion, LibraryEntry
from bardo_contracts.values import checked_id, quoted

Name = Annotated[str, typer.Argument(help="The bundle's name.")]
Version = Annotated[int | None, typer.Option(help="An earlier version. [default: the latest]")]


def list_bundles(session: Session) -> None:
    """List the bundles."""
    with session.link() as link:
        bundles = Library(link).bundles().bundles

    def row(one: Bundle) -> list[str]:
        figures = (one.versions[-1].version, len(one.versions[-1].entries), one.times_used)
        return [one.name, *(f"{figure:,}" for figure in figures), one.created_by, one.archetype or "", one.description]

    headings = ["name", ">version", ">entries", ">used", "made by", "archetype", "description"]
    session.answer({"bundles": bundles}, lambda: table(headings, map(row, bundles)) if bundles else say("No bundles."))


def show(session: Session, name: Name, version: Version = None) -> None:
    """Show a bundle's entries and its versions."""
    bundle, known = _fetched(session, name)
    chosen = _version(bundle, version)
    entries = [known[entry] for entry in chosen.entries if entry in known]

    def draw() -> None:
        say(f"{bundle.name}, version {chosen.version}. {bundle.description}".strip(), "bold")
        entry_table(entries)
        say()
        table(
            [">version", "when", ">entries", "note"],
            ([str(one.version), when(one.at), f"{len(one.entries):,}", one.note] for one in bundle.versions),
        )

    session.answer({**dict(bundle), "version": chosen.version, "entries": entries}, draw)


def create(
    session: Session,
    name: Name,
    entries: Ids = None,
    archetype: Annotated[
        str | None, typer.Option(help="Whom it is for. Without ids, it takes what is recommended for them.")
    ] = None,
    strategy: Strategy = "",
    budget: Budget = None,
    description: Annotated[str | None, typer.Option(help="What it is for.")] = None,
) -> None:
    """Create a bundle, or a new version of one, from entries or from a recommendation."""
    checked_id(name, "bundle name")
    if not (entries or archetype):
        raise Refused("name some entries, or pass --archetype")
    if entries and (strategy or budget is not None):
        raise Refused("--strategy and --budget shape a recommendation, so they do not go with ids")
    with session.link() as link:
        library = Library(link)
        if archetype and not entries:
            wish = {} if budget is None else {"budget_tokens": budget}
            entries = [pick.entry.id for pick in library.recommend(archetype, strategy, wish=wish).chosen]
        if not entries:
            raise Refused(f"the Library recommends nothing for {quoted(archetype)}")
        bundle = library.save_bundle(name, entries, description=description, archetype=archetype)
    latest = bundle.versions[-1]
    session.answer(
        {**dict(bundle), "version": latest.version},
        lambda: say(f"{bundle.name} is at version {latest.version}, with {entries_counted(len(latest.entries))}."),
    )


def diff(
    session: Session,
    name: Name,
    old: Annotated[int | None, typer.Argument(help="A version. [default: the one before NEW]")] = None,
    new: Annotated[int | None, typer.Argument(help="A version. [default: the latest]")] = None,
) -> None:
    """Show what one version of a bundle added, dropped and trusts differently from another."""
    bundle, known = _fetched(session, name)
    later = _version(bundle, new)
    # A first version is compared with nothing, which is version 0.
    old = later.version - 1 if old is None else old
    before, after = _version(bundle, old).entries if old else {}, later.entries
    changes = {
        "added": [entry for entry in after if entry not in before],
        "removed": [entry for entry in before if entry not in after],
        "changed": [entry for entry in after if before.get(entry, after[entry]) != after[entry]],
    }
    content = {entry: known[entry].content if entry in known else "" for entry in (*before, *after)}

    def draw() -> None:
        say(f"{bundle.name}, from version {old} to {later.version}{'' if any(changes.values()) else ': no change'}")
        rows = [
            [kind, e, *(f"{side[e]:.2f}" if e in side else "-" for side in (before, after)), preview(content[e])]
            for kind, entries in changes.items()
            for e in entries
        ]
        if rows:
            table(["change", ">id", ">before", ">after", "content"], rows)

    listed = {
        kind: [{"id": e, "content": content[e], "before": before.get(e), "after": after.get(e)} for e in entries]
        for kind, entries in changes.items()
    }
    session.answer({"name": bundle.name, "old": old, "new": later.version, **listed}, draw)


def export(
    session: Session,
    name: Name,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")],
    version: Version = None,
) -> None:
    """Write a bundle as one signed file, which another owner can import."""
    from bardo_files.lessons import signing
    from bardo_files.writing import write_whole

    bundle, known = _fetched(session, name)
    chosen = _version(bundle, version)
    entries = [known[e] for e in chosen.entries if e in known and known[e].status in ("active", "quarantined")]
    if not entries:
        raise Refused(f"version {chosen.version} of {quoted(name)} has no entries that are still in use")
    if left_out := len(chosen.entries) - len(entries):
        session.note(f"left out {entries_counted(left_out)} that the Library has since deleted or set aside")
    sealed = signing.sign(signing.Contents.of(bundle, chosen.version, entries), session.place.folder)
    write_whole(out, [sealed.model_dump_json(indent=2).encode(), b"\n"])
    session.answer(
        {"name": name, "version": chosen.version, "exported": len(entries), "out": out, "signer": sealed.fingerprint},
        lambda: say(f"Wrote {entries_counted(len(entries))} to {out}, signed by {sealed.fingerprint}."),
    )


def _fetched(session: Session, name: str) -> tuple[Bundle, dict[str, LibraryEntry]]:
    with session.link() as link:
        shelf = Library(link).bundles(name)
    if not shelf.bundles:
        raise Refused(f"there is no bundle {quoted(name)}", "not_found")
    return shelf.bundles[0], shelf.entries


def _version(bundle: Bundle, number: int | None) -> BundleVersion:
    for version in reversed(bundle.versions):
        if number in (None, version.version):
            return version
    kept = ", ".join(str(version.version) for version in bundle.versions)
    raise Refused(f"{quoted(bundle.name)} has no version {number}; it has {kept}")
