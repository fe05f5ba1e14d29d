"""Turns each tick into a loss from 0 to 1, in the way that suits the golem's task."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any, NamedTuple

from bardo_contracts.tasks import Task
from bardo_fitness import series
from bardo_fitness.measuring import Batch, Measured
from bardo_fitness.standard.series import COARSE, rounded

Column = list[float | None]

MEASURES: dict[Task, str] = {
    "labels": "accuracy",
    "probabilities": "auc",
    "numbers": "typical_error",
    "score": "score",
    "pnl": "pnl",
}
_RANKED_AGAINST, _LEAST_RANKED = 200, 10
_SCALE_FROM_TICKS = 25
_WILD_ERROR = 20
"""In a comparison of versions, an error counts as at most this many typical ones."""
_LARGEST_TRADE = 6
"""A trade counts as at most this many average ones."""


class Losses(NamedTuple):
    """A value for each tick of a batch. None where the tick says nothing."""

    own: Column
    naive_gains: Sequence[float | None] | None = None
    """1 less the loss of the better naive forecaster."""
    least: Column | None = None
    """For numbers, the losses of the running mean or the owner's baseline, which a golem must not be worse than."""
    amounts: Column | None = None
    """Errors or profits, for the tasks whose losses have no unit."""
    units: Sequence[float] | None = None
    """The size of a typical error, or of the largest trade that counts in full."""


@dataclass(slots=True)
class Ranks:
    """For probabilities: the share of recent ticks of the other class that rank wrongly against this one.

    Its mean is 1 - AUC. Only the rarer class is scored, since the commoner one gives a large and fresh sample.
    """

    yes: list[float] = field(default_factory=list)
    no: list[float] = field(default_factory=list)
    lead: int = 0
    """How many more outcomes were yes than no."""

    def losses(self, predicted: Sequence[Any], actual: Sequence[Any]) -> Column:
        windows, found = (self.no, self.yes), list[float | None]()
        ordered = sorted(self.no), sorted(self.yes)
        for guess, outcome in zip(predicted, actual, strict=True):
            if outcome is None:
                found.append(None)
                continue
            yes, blank = outcome == 1, guess in (None, "")
            others, loss = ordered[not yes], None
            if yes == (self.lead <= _LEAST_RANKED) and len(others) >= _LEAST_RANKED:
                below = 0.0 if blank else (bisect_left(others, guess) + bisect_right(others, guess)) / 2 / len(others)
                loss = 1.0 if blank else 1 - below if yes else below
            found.append(loss)
            self.lead += 1 if yes else -1
            if not blank:
                windows[yes].append(guess)
                insort(ordered[yes], guess)
                if len(windows[yes]) > _RANKED_AGAINST:
                    del ordered[yes][bisect_left(ordered[yes], windows[yes].pop(0))]
        return found


@dataclass(slots=True)
class Errors:
    """For numbers: error ÷ (error + scale), where the scale is the median of the first errors."""

    first: list[float] = field(default_factory=list)
    scale: float = 0.0
    lead: float = 0.0
    """How much better repeating the last outcome has lately done than the running mean."""

    def losses(self, *columns: Sequence[Any]) -> tuple[Column, Column, Column, Column]:
        """From predictions, outcomes and the two naive forecasts, the fields of `Losses`."""
        own, naive, least, amounts = found = Column(), Column(), Column(), Column()
        scale, lead = self.scale, self.lead
        for guess, outcome, last, mean in zip(*columns, strict=True):
            if outcome is None or last is None or mean is None or not scale:
                if outcome is not None and not scale:
                    scale = self._calibrate(abs(outcome - (guess or 0)), outcome)
                for column in found:
                    column.append(None)
                continue
            error = 1e6 * scale if guess is None or guess == "" else abs(guess - outcome)
            by_last, by_mean = 1 - scale / (abs(last - outcome) + scale), 1 - scale / (abs(mean - outcome) + scale)
            own.append(error / (error + scale))
            naive.append(1 - (by_last if lead > 0.0 else by_mean))
            least.append(by_mean)
            amounts.append(error if error < _WILD_ERROR * scale else _WILD_ERROR * scale)
            lead += 0.005 * (by_mean - by_last - lead)
        self.scale, self.lead = scale, lead
        return found

    def _calibrate(self, error: float, outcome: float) -> float:
        self.first.append(error)
        if len(self.first) < _SCALE_FROM_TICKS:
            return 0.0
        errors, self.first = [error for error in self.first if error], []
        return median(errors) if errors else 1e-3 * (abs(outcome) or 1)


def typical_error(loss: float) -> float:
    """In units of the scale. The power undoes how averaging flattens the curve, for errors that are about normal."""
    loss = min(0.9999, max(0.0, loss))
    return float(1.15 * (loss / (1 - loss)) ** 1.2)


@dataclass(slots=True)
class Trades:
    """For profits: 0.5 is breaking even, and the unit follows the size of recent trades."""

    count: int = 0
    size: float = 0.0
    largest: float = 0.0
    """It fades, and at most doubles at a trade, so that recurring long shots count in full and an outlier does not."""

    def units(self, trades: Sequence[float]) -> list[float]:
        """What a loss of 0 or 1 stands for at each trade."""
        found = []
        for pnl in trades:
            # Idle ticks would shrink the unit until every win and every loss was cut to the same size.
            if pnl:
                self.count += self.count < 200
                self.size += (min(abs(pnl), _WILD_ERROR * (self.size or abs(pnl))) - self.size) / self.count
                unit = max(self.largest, _LARGEST_TRADE * self.size)
                self.largest = max(0.999 * self.largest, min(abs(pnl), 2 * unit))
            found.append(max(self.largest, _LARGEST_TRADE * self.size) or 1.0)
        return found


@dataclass(slots=True)
class Scales:
    ranks: dict[str, Ranks] = field(default_factory=dict)
    errors: dict[str, Errors] = field(default_factory=dict)
    trades: Trades | None = None

    def losses(self, task: Task, batch: Batch, measured: Measured) -> Losses:
        if task == "pnl":
            self.trades = self.trades or Trades()
            trades: Any = batch.ticks.pnl
            pairs = zip(trades, units := self.trades.units(trades), strict=True)
            own: Any = rounded(min(1.0, max(0.0, 0.5 - pnl / unit / 2)) for pnl, unit in pairs)
            return Losses(own, amounts=trades, units=units)
        if task == "probabilities":
            ranks = [(self.ranks.setdefault(d.name, Ranks()), d) for d in batch.dimensions]
            columns = [it.losses(batch.cells("predicted", d), batch.cells("actual", d)) for it, d in ranks]
            return Losses(_mean(batch, columns))
        if task == "numbers":
            tables = [
                self.errors.setdefault(d.name, Errors()).losses(
                    batch.cells("predicted", d), batch.cells("actual", d), *two
                )
                for d, two in zip(batch.dimensions, measured.forecasts, strict=True)
            ]
            own, naive, least, amounts = zip(*tables, strict=True)
            # Several dimensions have no unit in common, so their errors are told relative to the first ones.
            units = [self.errors[batch.dimensions[0].name].scale if len(tables) == 1 else 1.0] * len(own[0])
            return Losses(
                _mean(batch, own),
                _mean(batch, naive),
                _mean(batch, least, exact=True),
                _mean(batch, amounts, exact=True),
                units,
            )
        missed: Any = [1.0 - value for value in measured.accuracy]
        if len(batch.dimensions) == 1:
            return Losses(missed, measured.naive)
        return Losses(list(rounded(missed)), measured.naive and rounded(measured.naive))


def natural(measure: str, loss: float, unit: float) -> float:
    """A mean loss as the measure that users know."""
    if measure == "typical_error":
        return typical_error(loss) * unit
    return (0.5 - loss) * 2 * unit if measure == "pnl" else min(1.0, max(0.0, 1 - loss))


def _mean(batch: Batch, columns: Sequence[Sequence[float | None]], *, exact: bool = False) -> Column:
    """Over the dimensions that have a value."""
    means = series.weighted_or_none(columns, [dimension.weight for dimension in batch.dimensions])
    return means if exact else [None if mean is None else mean + COARSE - COARSE for mean in means]
