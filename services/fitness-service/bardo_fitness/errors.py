"""Judging numeric predictions: squared error against the naive forecaster's, and R²."""

from dataclasses import dataclass, field
from math import isnan, nan

from bardo_contracts.settings import FitnessSettings
from bardo_fitness import series
from bardo_fitness.arrays import Floats, floats, np

_MAX_EDGE = 3.0


@dataclass(slots=True)
class Contest:
    """One dimension's errors. The naive side is whichever of its two forecasters has lately done better."""

    ticks: int = 0
    lead: float = 0.0
    naive_error: float = 0.0

    def judge(
        self, predicted: Floats, actual: Floats, last: Floats, mean: Floats, settings: FitnessSettings
    ) -> tuple[Floats, Floats]:
        """Each tick's edge, and its result: 1 if the golem came closer, 0.5 for a tie, 0 if not."""
        squares: Floats = np.square(np.array((predicted, last, mean)) - actual)
        contested = ~np.isnan(squares[0] + squares[1])
        squares = squares.compress(contested, axis=1)
        leads = series.averages(self.lead, settings.slow_rate, squares[2] - squares[1])
        naive = np.where(leads[:-1] > 0, squares[1], squares[2])
        usual = series.averages(self.naive_error, settings.fast_rate, naive, self.ticks)
        self.ticks, self.lead, self.naive_error = self.ticks + len(naive), leads.item(-1), usual.item(-1)
        gain = naive - squares[0]
        won = np.sign(gain)
        # Constant outcomes leave the naive forecaster no error to divide by.
        edge = np.minimum(np.maximum(np.where(usual[1:], gain / usual[1:], _MAX_EDGE * won), -_MAX_EDGE), _MAX_EDGE)
        result = (won + 1) / 2
        if len(naive) == len(actual):
            return edge, result
        # No prediction is the worst loss. With no naive forecast yet, it is a tie.
        edges, results = np.where(
            np.isnan(actual), nan, np.where(np.isnan(predicted), [[-_MAX_EDGE], [0.0]], [[0.0], [0.5]])
        )
        edges[contested], results[contested] = edge, result
        return edges, results


@dataclass(slots=True)
class RSquared:
    """R² over a window, from running sums that are recomputed once a window so that rounding cannot build."""

    outcomes: list[float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    ticks: int = 0
    origin: float = 0.0
    total: float = 0.0
    squares: float = 0.0
    error: float = 0.0

    def follow(self, predicted: Floats, actual: Floats, window: int) -> Floats:
        outcomes, errors, found = self.outcomes, self.errors, list[float]()
        ticks, origin, total, squares, error = self.ticks, self.origin, self.total, self.squares, self.error
        oldest, size = 0, len(outcomes)
        for guess, outcome in zip(predicted.tolist(), actual.tolist(), strict=True):
            if isnan(outcome):
                found.append(nan)
                continue
            # No prediction explains no more than the mean does.
            miss, spread = ((origin if isnan(guess) else guess) - outcome) ** 2, outcome - origin
            outcomes.append(outcome)
            errors.append(miss)
            total, squares, error = total + spread, squares + spread**2, error + miss
            size += 1
            while size > window:
                spread = outcomes[oldest] - origin
                total, squares, error = total - spread, squares - spread**2, error - errors[oldest]
                oldest, size = oldest + 1, size - 1
            if ticks % window == 0:
                origin = sum(outcomes[oldest:]) / size
                spreads = [kept - origin for kept in outcomes[oldest:]]
                total, squares, error = sum(spreads), sum([it**2 for it in spreads]), sum(errors[oldest:])
            ticks, spread = ticks + 1, squares - total**2 / size
            explained = float(miss == 0) if spread <= 1e-12 * squares else 1 - error / spread
            found.append(0.0 if explained < 0.0 else 1.0 if explained > 1.0 else explained)
        del outcomes[:oldest], errors[:oldest]
        self.ticks, self.origin, self.total, self.squares, self.error = ticks, origin, total, squares, error
        return floats(found)
