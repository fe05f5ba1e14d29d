"""Lives reference golems over a user's observations."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bardo import Clade, Refused
from bardo.reasons import when
from bardo_console import options
from bardo_console.session import Session
from bardo_console.text import counted, progress_bar, say, share, table
from bardo_contracts.settings import SCALES, Settings

if TYPE_CHECKING:
    from bardo_lab.lineage import Run

Seed = Annotated[int, typer.Option(help="Makes the run, and its stochastic clock, repeatable.")]

_GENERATIONS_SHOWN = 40


def _column(about: str) -> Any:
    return typer.Option(metavar="COL", help=about)


def run(
    session: Session,
    file: Annotated[Path, typer.Argument(help="Observations, a row each; - is standard input.")],
    target: Annotated[str | None, _column("The label to predict.")] = None,
    features: Annotated[str | None, typer.Option(metavar="A,B", help="[default: all other columns]")] = None,
    price: Annotated[str | None, _column("Predict a market, from this price.")] = None,
    yield_: Annotated[str | None, typer.Option("--yield", metavar="COL", help="The market's yield.")] = None,
    gas: Annotated[str | None, _column("The market's gas price.")] = None,
    protocol: Annotated[str | None, _column("The protocol's state.")] = None,
    time: Annotated[str | None, _column("Sort the rows by this time.")] = None,
    name: Annotated[str | None, typer.Option(help="The lineage's name. [default: the file's]")] = None,
    golems: Annotated[int, typer.Option(min=1, max=1_000, help="How many lineages live side by side.")] = 1,
    seed: Seed = 0,
    learn_for: Annotated[int | None, typer.Option(min=0, metavar="TICKS", help="Then freeze each golem.")] = None,
    delay: Annotated[int, typer.Option(min=0, max=9_999, metavar="TICKS", help="Outcomes come this late.")] = 0,
    max_age: Annotated[int | None, typer.Option(min=1, metavar="TICKS", help="Also die at this age.")] = None,
    no_mortality: Annotated[bool, typer.Option("--no-mortality", help="The clocks only advise.")] = False,
    no_inheritance: Annotated[bool, typer.Option("--no-inheritance", help="Successors start blank.")] = False,
    skip_bad_rows: options.SkipBadRows = False,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    config: options.Config = None,
    sets: options.Set = None,
) -> None:
    """Live a lineage of reference golems over observations, predicting each row before seeing its outcome."""
    from bardo_console.files.golems import default_name
    from bardo_console.files.observations import read_observations
    from bardo_contracts.ticks import DEFAULT_DIMENSION
    from bardo_lab.life import Plan
    from bardo_lab.lineage import live
    from bardo_lab.market import market_dimensions, market_observations
    from bardo_lab.observation import Observation

    if (target is None) == (price is None):
        raise Refused("say what to predict with either --target COL or --price COL")
    if (target and (yield_ or gas or protocol)) or (price and features):
        raise Refused("--features goes with --target; --yield, --gas and --protocol go with --price")
    settings = options.wanted_settings(config, sets)
    if Settings().changed(settings).fitness.scale not in (None, *SCALES["labels"]):
        raise Refused(f"the reference golem predicts labels, whose scales are {', '.join(SCALES['labels'])}")
    settings |= {"senescence.mode": "advise"} if no_mortality else {}
    settings |= {"senescence.max_age_ticks": max_age} if max_age else {}
    stem = default_name(file, name)[:180]
    with read_observations(
        file,
        required=[column for column in (target, price, yield_, gas, protocol) if column],
        numeric=[column for column in (price, yield_, gas) if column],
        features=(options.names(features) or None) if target else [],
        time=time,
        skip_bad_rows=skip_bad_rows,
        date_order=date_order,
        decimal=decimal,
    ) as rows:
        for note in rows.notes:
            session.note(f"note: {note}")
        if price:
            dimensions = market_dimensions(yield_=yield_, gas=gas, protocol=protocol)
            observations = market_observations(rows, price=price, yield_=yield_, gas=gas, protocol=protocol)
        else:
            dimensions, answer = [DEFAULT_DIMENSION], str(target)
            observations = (
                Observation(
                    {feature: cells[feature] for feature in rows.features},
                    {DEFAULT_DIMENSION: None if cells[answer] is None else str(cells[answer])},
                    moment,
                )
                for moment, cells in rows
            )
        names = [stem] if golems == 1 else [f"{stem}-{number + 1}" for number in range(golems)]
        plans = [
            Plan(one, dimensions, settings, seed, learn_for, delay, sibling=i > 0, inherit=not no_inheritance)
            for i, one in enumerate(names)
        ]
        with session.link(create=True) as link, progress_bar("Living", rows.rows) as progress:
            result = live(Clade(link), observations, plans, progress)
    session.answer(vars(result) | {"skipped": rows.skipped}, lambda: _show_run(result))


def _show_run(result: "Run") -> None:
    table(
        ["golem", ">ticks", ">accuracy", ">naive", ">first 100", ">inherited", "fate"],
        (
            [
                one.golem,
                f"{one.ticks:,}",
                share(one.accuracy),
                share(one.naive_accuracy),
                share(one.early_accuracy),
                f"{one.inherited:,}",
                f"died {when(one.death)} ({one.death.cause})" if one.death else "alive",
            ]
            for one in result.generations[-_GENERATIONS_SHOWN:]
        ),
    )
    say()
    last = result.generations[-1]
    if last.heuristics:
        say(f"The best of what {last.golem} learned:")
        for heuristic in last.heuristics[:3]:
            say(f"  {heuristic}")
    say(
        f"{counted(result.ticks, 'tick')}, {counted(result.deaths, 'death')}: {share(result.accuracy)} right, "
        f"against {share(result.naive_accuracy)} for the naive forecaster.",
        "bold",
    )
