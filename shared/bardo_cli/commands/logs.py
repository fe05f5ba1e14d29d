"""Commands that read a log of the user's own predictions."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bardo import Clade, Receipt
from bardo.place import Place
from bardo.reasons import when
from bardo_cli import options, views
from bardo_cli.session import Session
from bardo_cli.text import counted, progress_bar, say, table
from bardo_contracts.settings import SCALES, Settings
from bardo_contracts.succession import Registration

if TYPE_CHECKING:
    from bardo_files.predictions import PredictionLog

Log = Annotated[Path, typer.Argument(help="CSV, TSV or JSON Lines, plain or gzipped; - is standard input.")]
Golem = Annotated[str | None, typer.Option(help="Whose log it is, if no column says. [default: the file's name]")]
Column = Annotated[list[str] | None, typer.Option(metavar="OURS=THEIRS", help="Such as predicted=y_pred.")]
Outcomes = Annotated[Path | None, typer.Option(metavar="FILE", help="Outcomes that are kept apart.")]

_DEATHS_SHOWN = 10


@contextmanager
def _read(
    path: Path,
    known: Mapping[str, Registration],
    settings: Mapping[str, Any],
    column: list[str] | None,
    **how: Any,
) -> Iterator["PredictionLog"]:
    from bardo_files.predictions import LogOptions, read_log

    scale = Settings().changed(settings).fitness.scale
    kinds = [kind for kind, scales in SCALES.items() if scale in scales]
    columns = options.pairs(column, "--column", "predicted=y_pred")
    wanted = LogOptions(columns=columns, kind=kinds[0] if len(kinds) == 1 else None, **how)
    with ExitStack() as stack:
        with progress_bar("Reading") as progress:
            kind_of = {name: golem.birth.kind for name, golem in known.items()}.get
            log = stack.enter_context(read_log(path, wanted, progress, known=kind_of))
        yield log


def ingest(
    session: Session,
    log: Log,
    golem: Golem = None,
    column: Column = None,
    outcomes: Outcomes = None,
    funding: options.Funding = None,
    skip_bad_rows: options.SkipBadRows = False,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    batch_size: Annotated[int | None, typer.Option(min=1, help="Ticks to a message, up to 10,000.")] = None,
    config: options.Config = None,
    sets: options.Set = None,
) -> None:
    """Score a log of your agents' predictions. Unknown golems are born. Repeating it changes nothing."""
    from bardo_operations.ingestion import Ingestion, register

    settings = options.wanted_settings(config, sets)
    how = {"golem": golem, "outcomes": outcomes, "skip_bad_rows": skip_bad_rows, "date_order": date_order}
    with ExitStack() as stack:
        link = stack.enter_context(session.link()) if session.place.exists() else None
        rows = stack.enter_context(_read(log, register(link) if link else {}, settings, column, decimal=decimal, **how))
        link = link or stack.enter_context(session.link(create=True))
        with progress_bar("Scoring") as progress:
            result = Ingestion(link, rows, register(link), settings, funding, batch_size).run(progress)
    if result.born:
        session.note("read as: " + "; ".join(f"{name}: {value}" for name, value in result.reading.items()))
    for note in result.notes:
        session.note(f"note: {note}")

    def show() -> None:
        counts = {
            name: getattr(result, name) for name in ("duplicates", "pending", "too_late", "after_death", "skipped")
        }
        parts = [f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count]
        say(
            ", ".join([f"{counted(result.accepted, 'tick')} accepted", *parts])
            + f"; {counted(len(result.born), 'golem')} born."
        )
        for name, death in list(result.died.items())[:_DEATHS_SHOWN]:
            say(f"{name} died {when(death)} ({death.cause}).", "red")
        if result.died:
            say("`bardo status` shows the clade, and `bardo audit death GOLEM` explains a death.")
        elif result.accepted:
            say("`bardo status` shows who is fading.")

    session.answer(result, show)


def check(
    session: Session,
    log: Log,
    golem: Golem = None,
    column: Column = None,
    outcomes: Outcomes = None,
    funding: options.Funding = None,
    skip_bad_rows: options.SkipBadRows = False,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    config: options.Config = None,
    sets: options.Set = None,
) -> None:
    """Say how a log would be read, what it would lead to, and which settings suit it. Nothing is stored."""
    from bardo_operations.advice import suggestions
    from bardo_operations.ingestion import Ingestion, register

    settings = options.wanted_settings(config, sets)
    how = {"golem": golem, "outcomes": outcomes, "skip_bad_rows": skip_bad_rows, "date_order": date_order}
    with ExitStack() as stack:
        link = stack.enter_context(session.link())
        known = register(link)
        rows = stack.enter_context(_read(log, known, settings, column, decimal=decimal, **how))
        stored = sum(Ingestion(link, rows, known, settings).rehearse().values(), Receipt())
        scratch = Place(Path(stack.enter_context(tempfile.TemporaryDirectory())), None, None, "default")
        trial = stack.enter_context(replace(session, place=scratch).link(create=True))
        with progress_bar("Scoring") as progress:
            result = Ingestion(trial, rows, {}, settings, funding).run(progress)
        status, advice = Clade(trial).status(), suggestions(rows)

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

    document = (
        dict(result)
        | dict(status)
        | {"already_stored": stored.duplicates, "too_late": stored.too_late, "suggestions": advice}
    )
    session.answer(document, show)
