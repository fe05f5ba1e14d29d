"""Turns each tick into a loss from 0 to 1, in the way that suits the golem's task."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isnan, nan
from statistics import median
from typing import Any, NamedTuple

from bardo_contracts.tasks import Task
from bardo_fitness import series
from bardo_fitness.arrays import Floats, Indexes, floats, np
from bardo_fitness.measuring import Batch, Measured, Numbers
from bardo_fitness.standard.series import rounded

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
    """A value for each tick of a batch. NaN where the tick says nothing."""

    own: Floats
    naive_gains: "Floats | None" = None
    """1 less the loss of the better naive forecaster."""
    least: "Floats | None" = None
    """For numbers, the losses of the running mean or the owner's baseline, which a golem must not be worse than."""
    amounts: "Floats | None" = None
    """Errors or profits, for the tasks whose losses have no unit."""
    units: "Floats | None" = None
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

    def losses(self, predicted: Floats, actual: Floats) -> Floats:
        yes, no, given = actual == 1, actual == 0, ~np.isnan(predicted)
        votes = yes.astype(np.intp) - no
        leads = votes.cumsum() + self.lead
        yes_is_rarer, self.lead = leads - votes <= _LEAST_RANKED, leads.item(-1)
        found = np.full(len(actual), nan)
        sides = (True, yes & yes_is_rarer, self.no, no & given), (False, no & ~yes_is_rarer, self.yes, yes & given)
        for happened, scored, window, joining in sides:
            known, new = len(window), predicted[joining].tolist()
            window += new
            if len(rows := scored.nonzero()[0]):
                share = _share_below(predicted[rows], floats(window), known + joining.cumsum()[rows])
                found[rows] = np.where(given[rows] | np.isnan(share), 1 - share if happened else share, 1.0)
            del window[:-_RANKED_AGAINST]
        return found


def _share_below(guesses: Floats, others: Floats, ends: Indexes) -> Floats:
    """Of the latest `others` before each one's end, with ties as halves. NaN where there are too few."""
    padded = np.concatenate((np.full(_RANKED_AGAINST, nan), others))
    # Row n is a view of the window that ends at n.
    windows: Floats = np.ndarray((len(others) + 1, _RANKED_AGAINST), float, padded, 0, 2 * padded.strides)
    recent, column = windows[ends], guesses[:, None]
    halves = np.add.reduce((recent < column).view(np.uint8) + (recent <= column), 1, np.uint16)
    return np.where(ends >= _LEAST_RANKED, halves / 2 / np.minimum(ends, _RANKED_AGAINST), nan)


@dataclass(slots=True)
class Errors:
    """For numbers: error ÷ (error + scale), where the scale is the median of the first errors."""

    first: list[float] = field(default_factory=list)
    scale: float = 0.0
    lead: float = 0.0
    """How much better repeating the last outcome has lately done than the running mean."""

    def losses(self, numbers: Numbers) -> Floats:
        """Four rows: the first fields of `Losses`."""
        predicted, actual, last, mean = numbers
        start = 0
        while not self.scale and start < len(actual):
            guess, outcome, start = predicted.item(start), actual.item(start), start + 1
            if not isnan(outcome):
                self.scale = self._calibrate(abs(outcome - (0 if isnan(guess) else guess)), outcome)
        scale, errors = self.scale, np.abs(np.array((predicted, last, mean)) - actual)
        judged = ~np.isnan(errors[1] + errors[2])
        judged[:start] = False
        errors = errors.compress(judged, axis=1)
        error, (by_last, by_mean) = (
            np.where(np.isnan(errors[0]), 1e6 * scale, errors[0]),
            1 - scale / (errors[1:] + scale),
        )
        leads = series.averages(self.lead, 0.005, by_mean - by_last)
        self.lead, naive = leads.item(-1), np.where(leads[:-1] > 0.0, by_last, by_mean)
        rows = np.array((error / (error + scale), 1 - naive, by_mean, np.minimum(error, _WILD_ERROR * scale)))
        if len(error) == len(actual):
            return rows
        found = np.full((len(rows), len(actual)), nan)
        found[:, judged] = rows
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
            amounts, units = floats(trades), floats(self.trades.units(trades))
            return Losses(rounded((0.5 - amounts / units / 2).clip(0.0, 1.0)), amounts=amounts, units=units)
        if task == "probabilities":
            columns = [
                self.ranks.setdefault(it.name, Ranks()).losses(
                    floats(batch.cells("predicted", it)), floats(batch.cells("actual", it))
                )
                for it in batch.dimensions
            ]
            return Losses(rounded(batch.weighted(columns)))
        if task == "numbers":
            pairs = zip(batch.dimensions, measured.numbers, strict=True)
            tables = [self.errors.setdefault(it.name, Errors()).losses(numbers) for it, numbers in pairs]
            own, naive, least, amounts = (batch.weighted([table[row] for table in tables]) for row in range(4))
            # Several dimensions have no unit in common, so their errors are told relative to the first ones.
            unit = self.errors[batch.dimensions[0].name].scale if len(tables) == 1 else 1.0
            return Losses(rounded(own), rounded(naive), least, amounts, np.full(len(own), unit))
        if len(batch.dimensions) == 1:
            return Losses(1.0 - measured.accuracy, measured.naive)
        return Losses(rounded(1.0 - measured.accuracy), None if measured.naive is None else rounded(measured.naive))


def natural(measure: str, loss: float, unit: float) -> float:
    """A mean loss as the measure that users know."""
    if measure == "typical_error":
        return typical_error(loss) * unit
    return (0.5 - loss) * 2 * unit if measure == "pnl" else min(1.0, max(0.0, 1 - loss))
