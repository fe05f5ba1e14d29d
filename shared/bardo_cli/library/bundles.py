"""The `bardo library bundle` commands."""

from pathlib import Path
from typing import Annotated

import typer

from bardo.library import Library
from bardo_cli.library.curation import Ids
from bardo_cli.library.reading import Budget, Strategy
from bardo_cli.library.views import entries_counted, entry_table
from bardo_cli.session import Session
from bardo_cli.text import say, table
from bardo_contracts.errors import Refused
from bardo_contracts.library import Bundle
from bardo_contracts.values import checked_id
from bardo_operations.library.bundles import diff_bundle, read_bundle, recommended_ids
from bardo_operations.library.wording import preview, when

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
    with session.link() as link:
        bundle, chosen, entries = read_bundle(link, name, version)

    def draw() -> None:
        say(f"{bundle.name}, version {chosen.version}. {bundle.description}".strip(), "bold")
        entry_table(entries)
        say()
        table(
            [">version", "when", "by", ">entries", "note"],
            (
                [str(one.version), when(one.at), one.by or "", f"{len(one.entries):,}", one.note]
                for one in bundle.versions
            ),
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
        chosen = entries or recommended_ids(link, archetype or "", strategy, budget)
        bundle = Library(link).save_bundle(name, chosen, description=description, archetype=archetype)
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
    with session.link() as link:
        found = diff_bundle(link, name, old, new)

    def draw() -> None:
        rows = [
            [kind, one.id, _confidence(one.before), _confidence(one.after), preview(one.content)]
            for kind, changes in (("added", found.added), ("removed", found.removed), ("changed", found.changed))
            for one in changes
        ]
        say(f"{found.name}, from version {found.old} to {found.new}{'' if rows else ': no change'}")
        if rows:
            table(["change", ">id", ">before", ">after", "content"], rows)

    session.answer(found, draw)


def _confidence(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def export(
    session: Session,
    name: Name,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it.")],
    version: Version = None,
) -> None:
    """Write a bundle as one signed file, which another owner can import."""
    from bardo_operations.library.transfers import export_bundle

    with session.link() as link:
        done = export_bundle(link, name, version, out, session.place.folder)
    if done.left_out:
        session.note(f"left out {entries_counted(done.left_out)} that the Library has since deleted or set aside")
    session.answer(
        {"name": name, "version": done.version, "exported": done.exported, "out": out, "signer": done.signer},
        lambda: say(f"Wrote {entries_counted(done.exported)} to {out}, signed by {done.signer}."),
    )
