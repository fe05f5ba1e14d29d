"""Reads a file of observations into the rows that reference golems live over."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from bardo_contracts.errors import Refused
from bardo_contracts.settings import SCALES, Settings
from bardo_contracts.ticks import DEFAULT_DIMENSION
from bardo_contracts.values import MISSING, quoted
from bardo_files.numbers import as_number
from bardo_files.observations import Observations, read_observations
from bardo_lab.market import market_dimensions, market_observations
from bardo_lab.observation import Observation
from bardo_operations.parsing import names


class Observed(NamedTuple):
    observations: Iterator[Observation]
    dimensions: list[str]
    kind: Literal["labels", "numbers"]
    rows: int
    skipped: int


class Columns(NamedTuple):
    """What to predict: a `target` from `features`, or a market from its `price` and its other columns."""

    target: str | None
    features: str | None
    price: str | None
    market: dict[str, str | None]
    time: str | None

    def any_named(self) -> bool:
        return any((self.target, self.features, self.price, *self.market.values(), self.time))


@contextmanager
def read(
    file: Path,
    columns: Columns,
    formats: Mapping[str, Any],
    model: str | None,
    settings: Mapping[str, Any],
    note: Callable[[str], None],
) -> Iterator[Observed]:
    """`formats` are passed on to `read_observations`, and `note` is told what it assumed about the file."""
    target, features, price, market, time = columns
    if (target is None) == (price is None):
        raise Refused("say what to predict with either --target COL or --price COL")
    if (target and any(market.values())) or (price and features):
        raise Refused("--features goes with --target; --yield, --gas and --protocol go with --price")
    scale = Settings().changed(settings).fitness.scale
    allowed = (*SCALES["labels"], *(SCALES["numbers"] if model and target else ()))
    if scale not in (None, *allowed):
        raise Refused(f"here fitness.scale must be one of {', '.join(allowed)}; numbers need --model and --target")
    with read_observations(
        file,
        required=[column for column in (target, price, *market.values()) if column],
        numeric=[column for column in (price, market["yield_"], market["gas"]) if column],
        features=(names(features) or None) if target else [],
        time=time,
        **formats,
    ) as rows:
        for text in rows.notes:
            note(f"note: {text}")
        if price:
            observations = market_observations(rows, price=price, **market)
            yield Observed(iter(observations), list(market_dimensions(**market)), "labels", rows.rows, rows.skipped)
        else:
            numbers = bool(model) and scale not in SCALES["labels"] and _measures(rows, str(target), asked=bool(scale))
            kind: Literal["labels", "numbers"] = "numbers" if numbers else "labels"
            yield Observed(_labelled(rows, str(target), numbers), [DEFAULT_DIMENSION], kind, rows.rows, rows.skipped)


def _labelled(rows: Observations, target: str, numbers: bool) -> Iterator[Observation]:
    for moment, cells in rows:
        missing = cells[target] is None or (numbers and cells[target] in MISSING)
        outcome = {DEFAULT_DIMENSION: None if missing else str(cells[target])}
        yield Observation({feature: cells[feature] for feature in rows.features}, outcome, moment)


def _measures(rows: Observations, target: str, *, asked: bool) -> bool:
    """As in a log, numbers are measurements if some have a fraction, or if the scale says so."""
    fractions, words, word = 0, 0, ""
    for text in (str(cells[target]) for _, cells in rows if cells[target] is not None and cells[target] not in MISSING):
        if (number := as_number(text)) is None:
            words, word = words + 1, word or text
        else:
            fractions += not number.is_integer()
    if words and (asked or fractions > words):
        raise Refused(f"the column {quoted(target)} holds numbers, and also {quoted(word)}; leave such a cell empty")
    return asked or (fractions > 0 and not words)
