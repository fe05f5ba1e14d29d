"""Tests whether mortality, affect and memory pay."""

import hashlib
import os
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from pydantic_core import to_json

from bardo import Refused
from bardo_cli import observing, options
from bardo_cli.session import FAILED, Session, require_extra
from bardo_cli.text import progress_bar, say

if TYPE_CHECKING:
    from bardo_lab.evaluation.design import Design, Mode
    from bardo_lab.evaluation.runner import Rows

_SEEDS, _MARKET_TICKS, _LEAST_STRETCH_ROWS = 34, 4_320, 2_000
_LEAST_TICKS, _MOST_ROWS = 250, 1_000_000
Drift = Literal["mixed", "sudden", "gradual", "incremental", "recurring", "none"]


def evaluate(
    session: Session,
    file: Annotated[Path | None, typer.Argument(help="Observations, as for run. [default: a simulated market]")] = None,
    matrix: Annotated[bool, typer.Option("--matrix", help="All eight mixes of mortality, affect and memory.")] = False,
    self_check: Annotated[bool, typer.Option("--self-check", help="Equal arms, and a planted effect.")] = False,
    seeds: Annotated[
        int | None, typer.Option(min=1, max=1_000, help="Worlds, or stretches of the file. [default: 34]")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The first seed.")] = 0,
    ticks: Annotated[
        int | None,
        typer.Option(min=_LEAST_TICKS, max=_MOST_ROWS, help="In each run. [default: 4,320, or the file shared out]"),
    ] = None,
    golems: Annotated[int, typer.Option(min=1, max=50, help="Lineages in each run.")] = 2,
    drift: Annotated[Drift, typer.Option(help="How the market changes.")] = "mixed",
    cost: Annotated[float, typer.Option(min=0, max=10, help="Of a trade, in usual price moves.")] = 0.1,
    crowding: Annotated[float, typer.Option(min=0, max=1, help="What a pattern loses when all trade it.")] = 0.3,
    jobs: Annotated[int | None, typer.Option(min=1, max=256, help="Processes. [default: one for each core]")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Repeat the runs that are done already.")] = False,
    target: observing.Target = None,
    features: observing.Features = None,
    price: observing.Price = None,
    yield_: observing.Yield = None,
    gas: observing.Gas = None,
    protocol: observing.Protocol = None,
    time: observing.Time = None,
    model: observing.Model = None,
    learn_for: observing.LearnFor = None,
    delay: observing.Delay = 0,
    no_understudies: observing.NoUnderstudies = False,
    skip_bad_rows: options.SkipBadRows = False,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    config: options.Config = None,
    sets: options.Set = None,
) -> None:
    """Compare mortal lineages with immortal golems in paired runs. Repeating it resumes it."""
    require_extra("evaluate", "ruptures", "scipy", "statsmodels")
    from bardo_cli import evaluations
    from bardo_lab.evaluation import runner
    from bardo_lab.evaluation.analysis import analyse
    from bardo_lab.evaluation.design import ARMS, Design
    from bardo_lab.evaluation.worlds import DIMENSION
    from bardo_lab.plan import restarts
    from bardo_report.evaluations import FOLDER

    settings, columns = (
        options.wanted_settings(config, sets),
        observing.Columns(target, features, price, yield_, gas, protocol, time),
    )
    if varied := sorted(settings.keys() & {"senescence.mode", "affect.enabled"}):
        raise Refused(f"{varied[0]} is what the arms differ in, so it cannot be set")
    if matrix and self_check:
        raise Refused("choose either --matrix or --self-check")
    if file is None and any(vars(columns).values()):
        raise Refused("columns go with a FILE; the simulated market needs none")
    mode: Mode = "matrix" if matrix else "self-check" if self_check else "paired"
    understudies = () if no_understudies else restarts(model)
    design = Design([DIMENSION], ticks or _MARKET_TICKS, golems, drift, cost, crowding)
    design = replace(
        design, model=model, learn_for=learn_for, delay=delay, understudies=understudies, settings=settings
    )
    worlds: dict[int, Rows | None] = dict.fromkeys(range(seed, seed + (seeds or _SEEDS)))
    if file:
        how = {"skip_bad_rows": skip_bad_rows, "date_order": date_order, "decimal": decimal}
        with columns.read(session, file, model, settings, **how) as rows:
            design, stretches = _share_out(design, rows, seeds, ticks, seed)
        worlds = dict(enumerate(stretches, seed))
    with redirect_stdout(sys.stderr):
        folder = runner.folder_for(design, session.place.folder / FOLDER)
    with progress_bar("Running", len(worlds) * len(ARMS[mode])) as progress:
        cores = jobs or len(getattr(os, "sched_getaffinity", lambda _: range(os.cpu_count() or 1))(0))
        results, reused = runner.run_all(design, ARMS[mode], worlds, folder, jobs=cores, fresh=fresh, progress=progress)
    found = analyse(mode, design, results)
    document: dict[str, Any] = vars(found) | {"file": file and file.name, "reused": reused, "folder": folder}
    runner.save(folder / f"{mode}.json", to_json(document, indent=2))

    def show() -> None:
        evaluations.show(found)
        say(f"Kept in {folder}" + (f", where {reused:,} runs were done already." if reused else "."))

    session.answer(document, show)
    if self_check and any(one.verdict == "refuted" for one in found.verdicts):
        raise typer.Exit(FAILED)


def _share_out(
    design: "Design", rows: observing.Observed, seeds: int | None, ticks: int | None, seed: int
) -> tuple["Design", list["Rows"]]:
    """Each pair of runs gets a stretch of its own. Pairs on the same rows would be one piece of evidence many times."""
    from bardo_lab.evaluation.series import shifts_in

    if rows.kind != "labels":
        raise Refused("an evaluation compares labels, and this target holds measurements; turn them into classes")
    if rows.rows > _MOST_ROWS:
        raise Refused(f"the file has {rows.rows:,} rows; the limit for an evaluation is {_MOST_ROWS:,}")
    every = list(rows.observations)
    count = seeds or max(1, min(_SEEDS, len(every) // (ticks or _LEAST_STRETCH_ROWS)))
    length = ticks or len(every) // count
    if length < _LEAST_TICKS or count * length > len(every):
        raise Refused(f"{len(every):,} rows are too few for {count:,} stretches of {max(length, _LEAST_TICKS):,}")
    digest = hashlib.sha256(str(seed).encode())
    for row in every:
        digest.update(ascii(row).encode())
    stretches = [every[number * length : (number + 1) * length] for number in range(count)]
    design = replace(design, dimensions=rows.dimensions, ticks=length, data=digest.hexdigest())
    return design, [(stretch, shifts_in(stretch)) for stretch in stretches]
