"""Commands by which an owner changes what the Library holds."""

from typing import Annotated, Literal

import typer

from bardo.library import Library, Resolution
from bardo_cli.library.views import admission, entries_counted
from bardo_cli.session import Session
from bardo_cli.text import counted, say, table
from bardo_contracts.errors import Refused
from bardo_contracts.knowledge import Category
from bardo_contracts.library_requests import Affected, Shelf
from bardo_contracts.values import quoted
from bardo_operations.library.curation import conflict_id, curate_all, learned_by
from bardo_operations.library.wording import preview, tally, trouble

Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="Ids of entries, or their starts.")]

_RESOLUTIONS: dict[str, Resolution] = {
    "keep-first": "keep_first",
    "keep-second": "keep_second",
    "keep-both": "keep_both",
    "merge": "merge",
}


def curate(session: Session) -> None:
    """Look for duplicates, disputes and stale entries, promote what heirs confirmed, and refresh the bundles."""
    with session.link() as link:
        done = curate_all(link)

    def draw() -> None:
        say(f"Changes: {tally(done.changes)}.")
        if done.unsurveyed and done.embedding_model:
            say(f"Left for the next round: {entries_counted(done.unsurveyed)}.")
        if done.open_conflicts:
            say(f"{counted(done.open_conflicts, 'conflict')} for you to settle: see `bardo library conflicts`.")

    if not done.embedding_model:
        session.note("no embedding model was used, so entries were not compared by meaning")
    session.answer(done, draw)


def conflicts(
    session: Session,
    resolve: Annotated[str | None, typer.Option(metavar="ID", help="The conflict to settle.")] = None,
    resolution: Annotated[
        Literal["keep-first", "keep-second", "keep-both", "merge"] | None,
        typer.Option("--as", help="How. `restore` brings back the entry that gave way."),
    ] = None,
) -> None:
    """List pairs of entries that may be the same or may disagree, or settle one."""
    if bool(resolve) != bool(resolution):
        raise Refused("--resolve and --as go together")
    with session.link() as link:
        if resolve and resolution:
            conflict = conflict_id(link, resolve)
            changed = Library(link).resolve(conflict, _RESOLUTIONS[resolution])
            document = {"conflict": conflict, "resolution": _RESOLUTIONS[resolution], "changed": changed}
            session.answer(document, lambda: say(f"{conflict} is settled: {resolution}."))
        else:
            shelf = Library(link).conflicts()
            session.answer({"conflicts": shelf.conflicts, "entries": shelf.entries}, lambda: _draw_conflicts(shelf))


def _draw_conflicts(shelf: Shelf) -> None:
    for conflict in shelf.conflicts:
        figure = "" if conflict.similarity is None else f" (similarity {conflict.similarity:.3f})"
        say(f"{conflict.id}: {trouble(conflict)}{figure}", "bold")
        ages = {conflict.newer: ", newer", conflict.older: ", older"} if conflict.newer else {}
        pair = zip(("first", "second"), (shelf.entries[entry] for entry in conflict.entries), strict=True)
        table(
            ["which", ">id", ">confidence", "content"],
            (
                [which + ages.get(entry.id, ""), entry.id, f"{entry.confidence:.2f}", preview(entry.content)]
                for which, entry in pair
            ),
        )
        say()
    say(f"Settle one with --resolve ID --as {'|'.join(_RESOLUTIONS)}." if shelf.conflicts else "No open conflicts.")


def pull(
    session: Session,
    golem: Annotated[str, typer.Argument(help="A living or dead golem.")],
    entries: Ids = None,
    category: Annotated[Category | None, typer.Option(help="Only this category.")] = None,
    min_confidence: Annotated[float, typer.Option(min=0, max=1, help="As of each lesson's last evidence.")] = 0,
) -> None:
    """Copy lessons from a golem's Grimoire into the Library: those named, or all that are active."""
    with session.link() as link:
        admitted = Library(link).pull(golem, entries or None, category, min_confidence)
    session.answer(admitted, lambda: admission(admitted))


def delete(
    session: Session,
    entries: Ids = None,
    golem: Annotated[str | None, typer.Option(help="Everything that this golem learned.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Confirm --golem.")] = False,
) -> None:
    """Withdraw entries from searches, bundles and loadouts. `restore` undoes it."""
    if bool(entries) == (golem is not None):
        raise Refused("name some entries, or else pass --golem")
    with session.link() as link:
        if golem is not None:
            entries = learned_by(link, golem)
            if entries and not yes:
                raise Refused(
                    f"this would delete {entries_counted(len(entries))} from {quoted(golem)}; pass --yes to go ahead"
                )
        affected = Library(link).delete(entries or [])
    session.answer(affected, lambda: _draw_affected("Deleted", affected))


def restore(
    session: Session, entries: Annotated[list[str], typer.Argument(help="Ids of entries, or their starts.")]
) -> None:
    """Make entries active, whether they were deleted, archived, merged, superseded or quarantined."""
    with session.link() as link:
        affected = Library(link).restore(entries)
    session.answer(affected, lambda: _draw_affected("Restored", affected))


def _draw_affected(verb: str, affected: Affected) -> None:
    say(f"{verb} {entries_counted(len(affected.entries))}.")
    if affected.flagged:
        say(f"Resting on them: {', '.join(affected.flagged)}")
    if affected.bundles:
        say(f"Bundles that changed: {', '.join(affected.bundles)}")
