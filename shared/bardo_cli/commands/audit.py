"""Commands that question the record. None of them writes to it."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bardo import Refused
from bardo.link import Link
from bardo_cli import options, views
from bardo_cli.commands.events import EVENT_ID, history
from bardo_cli.commands.transfer import opened
from bardo_cli.session import FAILED, Session
from bardo_cli.text import counted, progress_bar, say
from bardo_contracts.runtime import ReadLog
from bardo_contracts.values import quoted
from bardo_runtime import Record

if TYPE_CHECKING:
    from bardo_sandbox.cut import Cut

_POSITION = re.compile(r"[0-9]{1,8}")


def verify(
    session: Session,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Verify this file from `bardo export`, and no clade.")
    ] = None,
    heads: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Earlier output of `bardo audit heads`, which must still hold.")
    ] = None,
) -> None:
    """Check every hash chain and recompute every decision. Exit 1 names the first difference."""
    from bardo_audit import verify as auditing
    from bardo_audit.export.offline import verify_export
    from bardo_audit.heads import read_heads

    kept = read_heads(heads) if heads else {}
    if export:
        with opened(export) as file, progress_bar("Verifying") as progress:
            result = verify_export(file, kept, progress)
    else:
        with session.link() as link, progress_bar("Verifying") as progress:
            result = auditing.verify(link, session.place.known_key(), progress=progress, kept=kept)
    session.answer(result, lambda: views.verification(result))
    if not result.ok:
        if session.json:
            session.note(f"FAILED: {result.findings[0].problem}")
        raise typer.Exit(FAILED)


def heads(session: Session) -> None:
    """Print the end of every hash chain as JSON, to keep elsewhere for `audit verify --heads`."""
    from bardo_audit.heads import heads_of

    with session.link() as link:
        found = heads_of(link).heads
    if not any(tip.position for tip in found.values()):
        raise Refused("this clade has no events; is it the right --home?")
    document = {"clade": session.place.clade, "time": datetime.now(UTC), "heads": found}
    replace(session, json=True).answer(document, lambda: None)


def death(session: Session, golem: Annotated[str, typer.Argument(help="A dead golem.")]) -> None:
    """Tell why a golem died, with the id of each event, and check that it follows from the record."""
    from bardo_audit.story import tell

    with session.link() as link:
        story = tell(link, session.place.known_key(), golem)
    session.answer(story, lambda: views.story(story))
    if not story.reproduced:
        raise typer.Exit(FAILED)


def rule(session: Session, id: Annotated[str, typer.Argument(help="A rule or an evolved setting.")]) -> None:
    """Tell a rule's life back to the traces behind each change, and check that it follows from the record."""
    from bardo_audit.rule_story import tell
    from bardo_cli.rules.story import show

    with session.link() as link:
        story = tell(link, session.place.known_key(), id)
    session.answer(story, lambda: show(story))
    if not story.reproduced:
        raise typer.Exit(FAILED)


def replay(
    session: Session,
    until: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="A time, or an event's position or id from `bardo events`."),
    ] = None,
    golem: Annotated[str | None, typer.Option(help="Only this golem.")] = None,
    config: options.Config = None,
    sets: options.Set = None,
) -> None:
    """Rebuild the clade from its log in a sandbox: as it was, or as it would be with other settings."""
    from bardo_sandbox import what_if as replaying

    changes = options.wanted_settings(config, sets)
    with session.link() as link:
        result = replaying.replay(link, session.place.known_key(), cut_at(link, until), changes, golem or "")
    if result.sealed:
        session.note(f"note: without the clade key, {counted(len(result.sealed), 'golem')} kept the recorded rolls")

    def show() -> None:
        views.golems(result.golems) if result.golems else say("No golem had been born by then.")
        say()
        for difference in result.differences:
            say(f"{difference.golem} {difference.summary}.", "yellow")
        if not result.differences:
            say("No fate differs from the record.")

    session.answer(result, show)


def cut_at(link: Link, until: str | None) -> "Cut":
    from bardo_sandbox.cut import Cut

    if until is None:
        return Cut()
    found: list[Record] = []
    if _POSITION.fullmatch(until):
        if not int(until):
            return Cut(recorded=datetime.fromtimestamp(0, UTC))
        found += islice(history(link), int(until) - 1, int(until))
    elif event := EVENT_ID.fullmatch(until):
        page = link.transport.request(event["log"], ReadLog(after=int(event["position"]) - 1, limit=1))
        found += (Record.of_entry(event["log"], entry) for entry in page.entries)
    else:
        return Cut(stated=_time(until))
    if not found:
        raise Refused(f"there is no event {until}; `bardo events` lists them")
    return Cut(recorded=found[0].time)


def _time(text: str) -> datetime:
    try:
        if text.isdecimal():
            return datetime.fromtimestamp(int(text) / (1_000 if len(text) > 11 else 1), UTC)
        moment = datetime.fromisoformat(text.strip())
    except (ValueError, OverflowError, OSError):
        raise Refused(
            f"--until takes a time such as 2024-03-01T10:00Z, a position or an event id, not {quoted(text)}"
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC)
