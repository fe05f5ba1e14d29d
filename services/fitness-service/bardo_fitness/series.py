"""Arithmetic on columns. Each loop is sequential, so a result never depends on where a batch was cut."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple


class Run(NamedTuple):
    """Consecutive ticks of one regime."""

    regime: str
    start: int
    stop: int


def runs(regimes: Sequence[str] | None, count: int) -> Iterator[Run]:
    if regimes is None:
        yield Run("", 0, count)
        return
    start = 0
    for regime, group in groupby(regimes):
        stop = start + len(list(group))
        yield Run(regime, start, stop)
        start = stop


def average(level: float, rate: float, values: Sequence[float | None]) -> list[float]:
    """An exponential moving average after each value. A missing value leaves it alone."""
    return [level if value is None else (level := level + rate * (value - level)) for value in values]


def weighted(columns: Sequence[Sequence[float | None]], weights: Sequence[float]) -> list[float]:
    """The weighted mean of each tick's dimensions. One with no outcome is left out."""
    if len(columns) == 1:
        return list(columns[0])  # type: ignore[arg-type]  # A tick is not scored without an outcome.
    sums = totals = [0.0] * len(columns[0])
    for cells, weight in zip(columns, weights, strict=True):
        sums = [s if cell is None else s + weight * cell for s, cell in zip(sums, cells, strict=True)]
        totals = [t if cell is None else t + weight for t, cell in zip(totals, cells, strict=True)]
    return [s / total for s, total in zip(sums, totals, strict=True)]


def weighted_or_none(columns: Sequence[Sequence[float | None]], weights: Sequence[float]) -> list[float | None]:
    """The same, where a tick may have no value at all."""
    if len(columns) == 1:
        return list(columns[0])
    rows = (
        [(cell, it) for cell, it in zip(row, weights, strict=True) if cell is not None]
        for row in zip(*columns, strict=True)
    )
    return [sum(cell * it for cell, it in row) / sum(it for _, it in row) if row else None for row in rows]


def replaced(forecasts: list[Any], baseline: Sequence[object] | None) -> list[Any]:
    """The user's own baseline stands in for a naive forecast wherever it is given."""
    if baseline is None:
        return forecasts
    return [own if given is None else given for own, given in zip(forecasts, baseline, strict=True)]
