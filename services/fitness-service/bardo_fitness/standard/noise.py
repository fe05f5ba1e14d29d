"""How much a mean of losses varies by chance, compared with a mean of independent hits and misses."""

from dataclasses import dataclass, field
from math import exp, sqrt

from bardo_fitness.arrays import Floats, np

_SHORT_TICKS, _SHORTS_IN_A_LONG = 25, 6
_LEAST_DISPERSION = 0.01
_SIGNIFICANT = 2.5
_WILD = 8
"""One difference counts as at most this many usual ones, since a single outage is not a habit."""


@dataclass(slots=True)
class Sums:
    """Of stretches of one length. Differences between neighbours are used, which a change of level hardly affects."""

    open: float = 0.0
    last: float = 0.0
    count: int = 0
    changes: float = 0.0

    def add(self, values: Floats, place: int, length: int, usual_variance: float) -> "Floats | None":
        """Given that `place` values came before these, it gives the sum of each stretch that they complete."""
        room = length - place % length
        if len(values) < room:
            self.open += float(np.add.reduce(values))
            return None
        totals = np.add.accumulate(values) + self.open
        ends = totals[room - 1 :: length]
        sums = ends.copy()
        sums[1:] -= ends[:-1]
        last, changes, most = self.last if self.count else sums.item(0), self.changes, _WILD * usual_variance
        for total in sums.tolist():
            change, last = (total - last) * (total - last), total
            changes += change if change < most else most
        self.open, self.last, self.changes = totals.item(-1) - ends.item(-1), last, changes
        self.count += len(sums)
        return sums


@dataclass(slots=True)
class Noise:
    ticks: int = 0
    total: float = 0.0
    total_squares: float = 0.0
    # The rest are of residuals: each loss less what was expected.
    drift: float = 0.0
    squares: float = 0.0
    products: float = 0.0
    last: float = 0.0
    short: Sums = field(default_factory=Sums)
    long: Sums = field(default_factory=Sums)
    variance: float = 0.25
    dispersion: float = 1.0
    """Under 1 where losses lie between 0 and 1, since each then says more than a hit or a miss."""
    measured_runs: float = 1.0
    runs: float = 1.0
    """Over 1 where errors come in runs, since each then says less."""

    def add(self, losses: Floats, residuals: Floats) -> None:
        self.total += float(np.add.reduce(losses))
        self.total_squares += float(losses.dot(losses))
        self.drift += float(np.add.reduce(residuals))
        self.squares += float(residuals.dot(residuals))
        self.products += self.last * residuals.item(0) + float(residuals[1:].dot(residuals[:-1]))
        variance, shorts_before = 2 * _SHORT_TICKS * self.variance * self.runs, self.short.count
        if (shorts := self.short.add(residuals, self.ticks, _SHORT_TICKS, variance)) is not None:
            self.long.add(shorts, shorts_before, _SHORTS_IN_A_LONG, _SHORTS_IN_A_LONG * variance)
        self.last, self.ticks = residuals.item(-1), self.ticks + len(residuals)

    def measure(self) -> None:
        if not (ticks := self.ticks):
            return
        mean, common = (self.total + 0.5) / (ticks + 1), self.drift**2 / ticks
        between = (self.total - self.total_squares) / (ticks * mean * (1 - mean))
        self.dispersion = min(1.0, max(_LEAST_DISPERSION, (1 - between) * (1 + 1 / sqrt(ticks)) + 2 / ticks))
        # Half a made-up miss keeps a series that hardly varies from looking like one long run.
        self.variance = variance = (self.squares - common + 0.5 * self.dispersion) / (ticks + 1)
        correlation, runs = min(0.97, (self.products - common) / (variance * (ticks + 1))), 1.0
        if correlation * sqrt(ticks) > _SIGNIFICANT:
            runs = (1 + correlation) / (1 - correlation)
        for sums, size in ((self.short, _SHORT_TICKS), (self.long, _SHORT_TICKS * _SHORTS_IN_A_LONG)):
            if sums.count > 2:
                measured = sums.changes / (2 * (sums.count - 1) * size * variance)
                runs = measured if measured > runs * exp(_SIGNIFICANT * sqrt(3 / sums.count)) else runs
        # A few runs say little about how long runs get, and a single one may be a change of level.
        separate = self._separate_errors()
        self.measured_runs = 1 + min((runs - 1) * (1 + 2 / sqrt(1 + separate)), 20 * separate)

    def allow(self, at_least: float, age: int | None) -> None:
        """Given the golem's age, errors are taken to come in runs until it is older or has made separate ones."""
        unproven = 1 + 14 * exp(-self._separate_errors() / 5) * min(1, 450 / age) if age else 1
        self.runs = max(self.measured_runs, unproven, at_least)

    def _separate_errors(self) -> float:
        return max(0.0, self.squares - self.products) / self.dispersion
