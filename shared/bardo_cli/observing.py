"""The options that say what a file of observations holds, and the rows that they give."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import typer

from bardo_cli import options
from bardo_cli.session import Session
from bardo_contracts.errors import Refused
from bardo_contracts.settings import SCALES, Settings
from bardo_contracts.ticks import DEFAULT_DIMENSION
from bardo_contracts.values import quoted

if TYPE_CHECKING:
    from bardo_files.observations import Observations
    from bardo_lab.observation import Observation


def _column(about: str, *names: str) -> Any:
    return typer.Option(*names, metavar="COL", help=about)


Target = Annotated[str | None, _column("What to predict.")]
Features = Annotated[str | None, typer.Option(metavar="A,B", help="[default: all other columns]")]
Price = Annotated[str | None, _column("Predict a market, from this price.")]
Yield = Annotated[str | None, _column("The market's yield.", "--yield")]
Gas = Annotated[str | None, _column("The market's gas price.")]
Protocol = Annotated[str | None, _column("The protocol's state.")]
Time = Annotated[str | None, _column("Sort the rows by this time.")]
Model = Annotated[
    str | None, typer.Option(metavar="MODULE:FACTORY", help="Makes an object with predict_one and learn_one.")
]
LearnFor = Annotated[int | None, typer.Option(min=0, metavar="TICKS", help="Then freeze each golem.")]
Delay = Annotated[int, typer.Option(min=0, max=9_999, metavar="TICKS", help="Outcomes come this late.")]
NoUnderstudies = Annotated[bool, typer.Option("--no-understudies", help="Nobody competes for a golem's place.")]


class Observed(NamedTuple):
    observations: Iterator["Observation"]
    dimensions: list[str]
    kind: Literal["labels", "numbers"]
    rows: int
    skipped: int


@dataclass(frozen=True)
class Columns:
    target: str | None
    features: str | None
    price: str | None
    yield_: str | None
    gas: str | None
    protocol: str | None
    time: str | None

    @contextmanager
    def read(
        self, session: Session, file: Path, model: str | None, settings: Mapping[str, Any], **how: Any
    ) -> Iterator[Observed]:
        from bardo_files.observations import read_observations
        from bardo_lab.market import market_dimensions, market_observations

        target, price, market = (
            self.target,
            self.price,
            {"yield_": self.yield_, "gas": self.gas, "protocol": self.protocol},
        )
        if (target is None) == (price is None):
            raise Refused("say what to predict with either --target COL or --price COL")
        if (target and any(market.values())) or (price and self.features):
            raise Refused("--features goes with --target; --yield, --gas and --protocol go with --price")
        scale = Settings().changed(settings).fitness.scale
        allowed = (*SCALES["labels"], *(SCALES["numbers"] if model and target else ()))
        if scale not in (None, *allowed):
            raise Refused(f"here fitness.scale must be one of {', '.join(allowed)}; numbers need --model and --target")
        with read_observations(
            file,
            required=[column for column in (target, price, *market.values()) if column],
            numeric=[column for column in (price, self.yield_, self.gas) if column],
            features=(options.names(self.features) or None) if target else [],
            time=self.time,
            **how,
        ) as rows:
            for note in rows.notes:
                session.note(f"note: {note}")
            if price:
                observations = market_observations(rows, price=price, **market)
                yield Observed(iter(observations), list(market_dimensions(**market)), "labels", rows.rows, rows.skipped)
            else:
                numbers = (
                    bool(model) and scale not in SCALES["labels"] and _measures(rows, str(target), asked=bool(scale))
                )
                kind: Any = "numbers" if numbers else "labels"
                yield Observed(
                    _labelled(rows, str(target), numbers), [DEFAULT_DIMENSION], kind, rows.rows, rows.skipped
                )


def _labelled(rows: "Observations", target: str, numbers: bool) -> Iterator["Observation"]:
    from bardo_files.numbers import MISSING
    from bardo_lab.observation import Observation

    for moment, cells in rows:
        outcome = {
            DEFAULT_DIMENSION: None
            if cells[target] is None or (numbers and cells[target] in MISSING)
            else str(cells[target])
        }
        yield Observation({feature: cells[feature] for feature in rows.features}, outcome, moment)


def _measures(rows: "Observations", target: str, *, asked: bool) -> bool:
    """As in a log, numbers are measurements if some have a fraction, or if the scale says so."""
    from bardo_files.numbers import MISSING
    from bardo_files.shelves import as_number

    fractions, words, word = 0, 0, ""
    for text in (str(cells[target]) for _, cells in rows if cells[target] is not None and cells[target] not in MISSING):
        if (number := as_number(text)) is None:
            words, word = words + 1, word or text
        else:
            fractions += not number.is_integer()
    if words and (asked or fractions > words):
        raise Refused(f"the column {quoted(target)} holds numbers, and also {quoted(word)}; leave such a cell empty")
    return asked or (fractions > 0 and not words)
