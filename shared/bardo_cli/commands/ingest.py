"""Commands that read a log of the user's own predictions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bardo.reasons import when
from bardo_cli import options, views
from bardo_cli.session import OptionGroup, Session
from bardo_cli.text import counted, progress_bar, say, table
from bardo_contracts.settings import Settings
from bardo_operations.parsing import pairs

if TYPE_CHECKING:
    from bardo_operations.ingestion import LogFile

_DEATHS_SHOWN = 10
_COUNTS_SHOWN = ("duplicates", "pending", "too_late", "after_death", "skipped")


def _log_file(
    log: Annotated[Path, typer.Argument(help="CSV, TSV or JSON Lines, plain or gzipped; - is standard input.")],
    golem: Annotated[
        str | None, typer.Option(help="Whose log it is, if no column says. [default: the file's name]")
    ] = None,
    column: Annotated[list[str] | None, typer.Option(metavar="OURS=THEIRS", help="Such as predicted=y_pred.")] = None,
    outcomes: Annotated[Path | None, typer.Option(metavar="FILE", help="Outcomes that are kept apart.")] = None,
    segment: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="A column that splits the traffic, such as country.")
    ] = None,
    subject: options.Subject = None,
    kind: options.Kind = None,
    funding: options.Funding = None,
    skip_bad_rows: options.SkipBadRows = False,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
) -> "LogFile":
    from bardo_files.predictions import LogOptions
    from bardo_operations.ingestion import LogFile

    columns = pairs(column, "--column", "predicted=y_pred")
    how = LogOptions(
        golem, columns, outcomes, skip_bad_rows, date_order, decimal, segments=segment or (), subject=subject
    )
    return LogFile(log, how, funding, kind)


Log = Annotated["LogFile", OptionGroup(_log_file)]


def ingest(
    session: Session,
    file: Log,
    *,
    batch_size: Annotated[int | None, typer.Option(min=1, help="Ticks to a message, up to 10,000.")] = None,
    settings: options.BirthSettings,
) -> None:
    """Score a log of your agents' predictions. Unknown golems are born. Repeating it changes nothing."""
    from bardo_operations import ingestion

    result = ingestion.ingest(session.place, file, settings, progress_bar, batch_size)
    if result.born:
        session.note("read as: " + "; ".join(f"{name}: {value}" for name, value in result.reading.items()))
    for note in result.notes:
        session.note(f"note: {note}")

    def show() -> None:
        counts = ((name, getattr(result, name)) for name in _COUNTS_SHOWN)
        parts = "".join(f", {count:,} {name.replace('_', ' ')}" for name, count in counts if count)
        say(f"{counted(result.accepted, 'tick')} accepted{parts}; {counted(len(result.born), 'golem')} born.")
        for name, death in list(result.died.items())[:_DEATHS_SHOWN]:
            say(f"{name} died {when(death)} ({death.cause}).", "red")
        if result.died:
            say("`bardo status` shows the clade, and `bardo audit death GOLEM` explains a death.")
        elif result.accepted:
            say("`bardo status` shows who is fading.")

    session.answer(result, show)


def check(session: Session, file: Log, settings: options.BirthSettings) -> None:
    """Say how a log would be read, what it would lead to, and which settings suit it. Nothing is stored."""
    from bardo_operations import ingestion
    from bardo_sandbox import scope

    result, status, stored, advice = ingestion.check(session.place, file, settings, progress_bar)
    beyond = {**scope.LIVES, **scope.of_judges(golem.judge for golem in status.golems)}
    not_applied = scope.not_applied(settings, beyond, [Settings()])
    session.note_not_applied(not_applied)

    def show() -> None:
        table(["read as", ""], result.reading.items())
        for note in result.notes:
            say(f"Note: {note}")
        say(f"\n{counted(result.accepted, 'tick')}, of which {stored.duplicates:,} are in the clade already.".strip())
        if stored.too_late:
            say(f"{stored.too_late:,} are too late to be scored: they would only be stored.", "yellow")
        say("On its own, this file would give:")
        views.clade(status)
        for one in advice:
            say(f"Consider --set {one.set} for {', '.join(one.golems[:5])}. {one.why}", "yellow")
        say("Nothing was stored.")

    verdict = {"already_stored": stored.duplicates, "too_late": stored.too_late, "suggestions": advice}
    session.answer(dict(result) | dict(status) | verdict | {"not_applied": not_applied}, show)
