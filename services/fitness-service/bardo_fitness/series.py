"""Arithmetic on columns. Sums run in the order of the ticks, so no result depends on where a batch was cut."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from bardo_fitness.arrays import Floats, floats, np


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


def averages(level: float, rate: float, values: Floats, seen: int | None = None) -> Floats:
    """An exponential moving average: `level`, and then its level after each value.

    Given how many values it has `seen`, it is their plain mean until that would move more slowly.
    """
    cells, levels = values.tolist(), [level]
    young = 0 if seen is None else max(0, int(min(len(cells), 1 / rate + 1 - seen)))
    for count, value in enumerate(cells[:young], (seen or 0) + 1):
        levels.append(level := level + max(rate, 1 / count) * (value - level))
    # Each level is rounded before the next is made from it, which no array operation can reproduce.
    levels += [level := level + rate * (value - level) for value in (cells[young:] if young else cells)]
    return floats(levels).copy()


def followed(level: float, rate: float, values: Floats) -> Floats:
    """The moving average after each value. A missing value leaves it alone."""
    given = ~np.isnan(values)
    return averages(level, rate, values[given]).take(given.cumsum())


def weighted(columns: Sequence[Floats], weights: Sequence[float]) -> Floats:
    """The weighted mean of each tick's dimensions. One with no value is left out."""
    if len(columns) == 1:
        return columns[0]
    sums, totals = np.zeros((2, len(columns[0])))
    for cells, weight in zip(columns, weights, strict=True):
        given = ~np.isnan(cells)
        sums, totals = sums + np.where(given, weight * cells, 0.0), totals + weight * given
    means: Floats = sums / totals
    return means
