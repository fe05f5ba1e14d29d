"""What is known of a fall: when it began, how large it is, and which segment it lies in."""

from dataclasses import dataclass, field
from math import sqrt

from bardo_contracts.values import TickId
from bardo_fitness.arrays import Floats
from bardo_fitness.standard.series import SEGMENT, Series

NEAR_ENOUGH = 0.5
"""A recovery must rule out that this much of a fall is left, in log odds."""
SLOW_TICKS, FAST_TICKS = 200, 25
_DISCOUNT_TICKS = 3


@dataclass(slots=True)
class Moment:
    tick: TickId
    age: int
    time: float | None = None


@dataclass(slots=True)
class Stretch:
    """The ticks since the evidence was last 0."""

    since: Moment
    ticks: int = 0
    expected: float = 0.0
    excess: float = 0.0
    segments: dict[str, list[float]] = field(default_factory=dict)
    """The ticks and excess loss of each."""

    def extend(self, series: Series, expected: Floats) -> None:
        usual = sum(expected.tolist())
        self.ticks += len(expected)
        self.expected += usual
        self.excess += sum((series.losses if series.uncapped is None else series.uncapped).tolist()) - usual
        for levels in (levels for factor, levels in series.factors.items() if factor.startswith(SEGMENT)):
            for name, ticks, excess in levels.tallies(series.losses - expected):
                if name:
                    tally = self.segments.setdefault(name, [0.0, 0.0])
                    tally[0], tally[1] = tally[0] + ticks, tally[1] + excess

    def mostly_in(self, dispersion: float) -> str | None:
        """The segment with most of the excess, if it has more than its ticks' share by more than chance."""
        level = min(0.5, (self.expected + self.excess) / self.ticks)
        variance, found = dispersion * max(0.01, level * (1 - level)), []
        for name, (ticks, excess) in self.segments.items():
            if ticks < self.ticks and excess > self.excess / 2:
                beyond = excess - ticks * self.excess / self.ticks
                found.append((beyond / sqrt(variance * ticks * (1 - ticks / self.ticks)), name))
        return max(found)[1] if found and max(found)[0] > 2.5 else None


@dataclass(slots=True)
class Trouble:
    """An open warning."""

    was: float
    excess: float
    """The present loss above `was`: a mean since the fall or the last rebound, over at most a few hundred ticks."""
    lately: float
    ticks: int
    age: int
    variance: float = 0.0
    near: float = NEAR_ENOUGH
    """The size of the remaining fall that a recovery must rule out."""
    dispersion: float = 0.0
    recovery: float = 0.0

    @property
    def discounted(self) -> float:
        """The ticks that set off a warning are the worst ones, so a mean of few overstates the fall."""
        return self.excess * self.ticks / (self.ticks + _DISCOUNT_TICKS)

    def follow(self, capped: Floats, excesses: Floats, rebound: float) -> list[float]:
        """Gives `discounted` after each tick.

        The slow mean would keep a golem unfit long after an outage, so a clear rebound starts it again.
        """
        ticks, variance, mean, lately, found = self.ticks, self.variance, self.excess, self.lately, []
        for held, excess in zip(capped.tolist(), excesses.tolist(), strict=True):
            if ticks < SLOW_TICKS:
                ticks += 1
            square = (held - mean) * (held - mean)
            variance += ((square if square < 1.0 else 1.0) - variance) / ticks
            mean += (excess - mean) / ticks
            lately += (excess - lately) / FAST_TICKS
            if 2.0 * lately < mean:
                level = self.was + (mean + lately) / 2
                if mean - lately > rebound * sqrt(max(0.05, level * (1 - level))):
                    mean, ticks = lately, FAST_TICKS
            found.append(mean * ticks / (ticks + _DISCOUNT_TICKS))
        self.ticks, self.variance, self.excess, self.lately = ticks, variance, mean, lately
        return found
