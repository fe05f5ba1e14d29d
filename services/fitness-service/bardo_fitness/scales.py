"""From a golem's edge or score on each tick to its fitness in [0, 1]."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bardo_contracts.settings import FitnessSettings

_SETTLED_TICKS = 200
_REAL_PEAK = 0.1
_NO_WORSE = 0.05
_CLASS_OUTCOMES = 10
_MAX_CLASSES = 5_000


@dataclass(slots=True)
class Skill:
    """A golem must keep up with the naive forecaster, and keep a share of the best edge that it showed."""

    skill: float = 0.0
    slow: float = 0.0
    peak: float = 0.0

    def fitness(self, edges: Sequence[float], shortfalls: Sequence[float], settings: FitnessSettings) -> list[float]:
        skill, slow, peak = self.skill, self.slow, self.peak
        fast_rate, slow_rate, gain, keep = (
            settings.fast_rate,
            settings.slow_rate,
            settings.gain,
            settings.keep_share,
        )
        result = []
        for edge, shortfall in zip(edges, shortfalls, strict=True):
            skill += fast_rate * (edge - skill)
            slow += slow_rate * (edge - slow)
            if slow > peak:
                peak = slow
            value = 0.5 + gain * (skill - keep * peak)
            if value > 1.0:
                value = 1.0
            elif value < 0.5:
                # When a task gets easy the edge vanishes, though the golem is as good as ever.
                if shortfall <= _NO_WORSE and peak > _REAL_PEAK:
                    value = 0.5
                elif value < 0.0:
                    value = 0.0
            result.append(value)
        self.skill, self.slow, self.peak = skill, slow, peak
        return result


@dataclass(slots=True)
class Level:
    """Recent accuracy, and the best that its slow average has been."""

    ticks: int = 0
    recent: float = 0.0
    usual: float = 0.0
    best: float = 0.0

    def shortfalls(self, values: Sequence[float], settings: FitnessSettings) -> list[float]:
        """How far the recent level is below the best, after each value."""
        recent, usual, best = self.recent, self.usual, self.best
        fast_rate, slow_rate = settings.fast_rate, settings.slow_rate
        young = max(0, int(max(1 / fast_rate, 1 / slow_rate, _SETTLED_TICKS)) - self.ticks)
        result = []
        for ticks, value in enumerate(values[:young], self.ticks + 1):
            recent += max(fast_rate, 1 / ticks) * (value - recent)
            usual += max(slow_rate, 1 / ticks) * (value - usual)
            if ticks > _SETTLED_TICKS and usual > best:
                best = usual
            result.append(best - recent)
        for value in values[young:]:
            recent += fast_rate * (value - recent)
            usual += slow_rate * (value - usual)
            if usual > best:
                best = usual
            result.append(best - recent)
        self.ticks, self.recent, self.usual, self.best = self.ticks + len(values), recent, usual, best
        return result

    def score_fitness(self, scores: Sequence[float], settings: FitnessSettings) -> list[float]:
        """0.35 where the recent score has lost a third of its best, or has fallen to the owner's floor."""
        result = []
        for score in scores:
            self.shortfalls((score,), settings)
            bar = max(min(0.65 * self.best, self.best - 0.1), settings.score_floor or -1.0)
            span = max(self.best, settings.score_floor)
            result.append(clip(0.35 + 2 * (self.recent - bar) / span) if span > 0 else 0.5)
        return result


@dataclass(slots=True)
class Recalls:
    """Mean recall over the classes of one dimension, less what guessing would get."""

    outcomes: dict[str, int] = field(default_factory=dict)
    recall: dict[str, float] = field(default_factory=dict)
    classes: int = 0
    total: float = 0.0

    def edges(self, actual: Sequence[Any], hits: Sequence[float | None], rate: float) -> list[float | None]:
        result: list[float | None] = []
        for label, hit in zip(actual, hits, strict=True):
            if hit is not None and (label in self.outcomes or len(self.outcomes) < _MAX_CLASSES):
                count = self.outcomes[label] = self.outcomes.get(label, 0) + 1
                before = self.recall.get(label, 0.0)
                after = self.recall[label] = before + max(rate, 1 / count) * (hit - before)
                self.classes += count == _CLASS_OUTCOMES
                if count >= _CLASS_OUTCOMES:
                    self.total += after if count == _CLASS_OUTCOMES else after - before
            # With one class there is nothing to balance, and every false alarm would read as a deficit.
            edge = (self.total - 1) / self.classes if self.classes > 1 else 0.0
            result.append(None if hit is None else edge)
        return result


@dataclass(slots=True)
class Profit:
    gains: float = 0.0
    losses: float = 0.0

    def fitness(self, trades: Sequence[float], settings: FitnessSettings) -> list[float]:
        result = []
        for pnl in trades:
            self.gains += settings.profit_rate * (max(pnl, 0.0) - self.gains)
            self.losses += settings.profit_rate * (max(-pnl, 0.0) - self.losses)
            turnover = self.gains + self.losses
            result.append(clip(0.5 + settings.gain * (self.gains / turnover - 0.5)) if turnover else 0.5)
        return result


def clip(value: float) -> float:
    return min(1.0, max(0.0, value))
