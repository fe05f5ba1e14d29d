"""Judging numeric predictions: squared error against the naive forecaster's, and R²."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bardo_contracts.settings import FitnessSettings
from bardo_fitness.scales import clip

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
                edge = min(_MAX_EDGE, max(-_MAX_EDGE, edge))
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
        return [None if y is None else self._add(x, y, window) for x, y in zip(predicted, actual, strict=True)]

    def _add(self, guess: Any, outcome: float, window: int) -> float:
        if guess in (None, ""):
            guess = self.origin  # No prediction explains no more than the mean does.
        self.outcomes.append(outcome)
        self.errors.append((guess - outcome) ** 2)
        self._count(outcome, self.errors[-1], 1)
        while len(self.outcomes) > window:
            self._count(self.outcomes.pop(0), self.errors.pop(0), -1)
        if self.ticks % window == 0:
            self.origin = sum(self.outcomes) / len(self.outcomes)
            self.total = self.squares = self.error = 0.0
            for kept in zip(self.outcomes, self.errors, strict=True):
                self._count(*kept, 1)
        self.ticks += 1
        spread = self.squares - self.total**2 / len(self.outcomes)
        if spread <= 1e-12 * self.squares:
            return float(self.errors[-1] == 0)
        return clip(1 - self.error / spread)

    def _count(self, outcome: float, error: float, sign: int) -> None:
        self.total += sign * (outcome - self.origin)
        self.squares += sign * (outcome - self.origin) ** 2
        self.error += sign * error
