"""Judging numeric predictions: squared error against the naive forecaster's, and R²."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bardo_contracts.settings import FitnessSettings

_MAX_EDGE = 3.0


@dataclass(slots=True)
class Contest:
    """One dimension's errors. The naive side is whichever of its two forecasters has lately done better."""

    ticks: int = 0
    lead: float = 0.0
    naive_error: float = 0.0

    def judge(
        self,
        predicted: Sequence[Any],
        actual: Sequence[Any],
        lasts: Sequence[Any],
        means: Sequence[Any],
        settings: FitnessSettings,
    ) -> tuple[list[float | None], list[float | None]]:
        """Each tick's edge, and its result: 1 if the golem came closer, 0.5 for a tie, 0 if not."""
        edges: list[float | None] = []
        results: list[float | None] = []
        for guess, outcome, last, mean in zip(predicted, actual, lasts, means, strict=True):
            edge, result = None, None
            if outcome is not None and guess in (None, ""):
                edge, result = -_MAX_EDGE, 0.0
            elif outcome is not None and last is None:
                edge, result = 0.0, 0.5
            elif outcome is not None:
                own, of_last, of_mean = (guess - outcome) ** 2, (last - outcome) ** 2, (mean - outcome) ** 2
                naive = of_last if self.lead > 0 else of_mean
                self.ticks += 1
                self.lead += settings.slow_rate * (of_mean - of_last - self.lead)
                self.naive_error += max(settings.fast_rate, 1 / self.ticks) * (naive - self.naive_error)
                result = 0.5 if own == naive else float(own < naive)
                # Constant outcomes leave the naive forecaster no error to divide by.
                edge = (naive - own) / self.naive_error if self.naive_error else _MAX_EDGE * (2 * result - 1)
                edge = _MAX_EDGE if edge > _MAX_EDGE else -_MAX_EDGE if edge < -_MAX_EDGE else edge
            edges.append(edge)
            results.append(result)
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

    def follow(self, predicted: Sequence[Any], actual: Sequence[Any], window: int) -> list[float | None]:
        outcomes, errors, found = self.outcomes, self.errors, list[float | None]()
        ticks, origin, total, squares, error = self.ticks, self.origin, self.total, self.squares, self.error
        for guess, outcome in zip(predicted, actual, strict=True):
            if outcome is None:
                found.append(None)
                continue
            # No prediction explains no more than the mean does.
            miss, spread = ((origin if guess is None or guess == "" else guess) - outcome) ** 2, outcome - origin
            outcomes.append(outcome)
            errors.append(miss)
            total, squares, error = total + spread, squares + spread**2, error + miss
            while len(outcomes) > window:
                spread = outcomes.pop(0) - origin
                total, squares, error = total - spread, squares - spread**2, error - errors.pop(0)
            if ticks % window == 0:
                origin, total, squares, error = sum(outcomes) / len(outcomes), 0.0, 0.0, 0.0
                for kept, its_error in zip(outcomes, errors, strict=True):
                    total, squares, error = total + (kept - origin), squares + (kept - origin) ** 2, error + its_error
            ticks, spread = ticks + 1, squares - total**2 / len(outcomes)
            explained = float(miss == 0) if spread <= 1e-12 * squares else 1 - error / spread
            found.append(0.0 if explained < 0.0 else 1.0 if explained > 1.0 else explained)
        self.ticks, self.origin, self.total, self.squares, self.error = ticks, origin, total, squares, error
        return found
