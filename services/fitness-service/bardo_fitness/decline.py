"""A one-sided sequential test of a golem against its own earlier accuracy. It warns, and never kills.

The statistic is the log-likelihood ratio of "accuracy fell to `drop` of its usual level", floored at 0.
Errors that come in runs carry less evidence each, so steps are divided by a measured variance inflation.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log, sqrt
from operator import mul
from typing import Literal, NamedTuple

from bardo_contracts.settings import DeclineSettings

_BLOCK_TICKS = 25
_FIRST_BLOCKS = 2
_LOWEST_USUAL = 0.02


class Alarm(NamedTuple):
    at: int
    what: Literal["warned", "recovered", "new_level"]
    usual: float = 0.0
    recent: float = 0.0
    recent_ticks: int = 0
    onset: float = 0.0


@dataclass(slots=True)
class Baseline:
    """A cautious estimate of usual accuracy, revised once a block."""

    ticks: int = 0
    total: float = 0.0
    squares: float = 0.0
    products: float = 0.0
    last: float = 0.0
    block: float = 0.0
    last_block: float = 0.0
    block_changes: float = 0.0
    best: float = 0.0
    usual: float = 0.0
    inflation: float = 1.0

    def add(self, values: Sequence[float]) -> None:
        """`values` must not cross the end of a block."""
        self.ticks += len(values)
        self.block = sum(values, self.block)
        self.squares = sum(map(mul, values, values), self.squares)
        self.products = sum(map(mul, values, (self.last, *values)), self.products)
        self.last = values[-1]
        if self.ticks % _BLOCK_TICKS == 0:
            self._revise()

    def _revise(self) -> None:
        blocks, change = self.ticks // _BLOCK_TICKS, self.block - self.last_block
        self.total, self.last_block, self.block = self.total + self.block, self.block, 0.0
        if blocks < _FIRST_BLOCKS:
            return
        self.block_changes += change * change
        # One made-up hit and one miss keep a lucky start from looking certain.
        mean = (self.total + 1) / (self.ticks + 2)
        variance = (self.squares + 1) / (self.ticks + 2) - mean * mean
        # Neighbouring ticks show short runs early. Block sums show long ones, and their successive
        # differences are not inflated by a change of level.
        correlation = min(0.95, (self.products / (self.ticks - 1) - (self.total / self.ticks) ** 2) / variance)
        of_blocks = self.block_changes / (2 * (blocks - 1) * _BLOCK_TICKS * variance)
        self.inflation = max(1.0, (1 + correlation) / (1 - correlation), of_blocks)
        error = sqrt(variance * self.inflation / self.ticks)
        self.best = max(self.best, mean - 3 * error)
        self.usual = max(mean - error, self.best)


@dataclass(slots=True)
class Decline:
    baseline: Baseline
    evidence: float = 0.0
    # The ticks since the evidence was last 0.
    since_ticks: int = 0
    since_total: float = 0.0
    onset: float = 0.0
    warned_ticks: int | None = None

    def watch(
        self,
        values: Sequence[float],
        moments: Sequence[float],
        start: int,
        stop: int,
        settings: DeclineSettings,
    ) -> Iterator[Alarm]:
        while start < stop:
            if self.warned_ticks is None:
                end = min(stop, start + _BLOCK_TICKS - self.baseline.ticks % _BLOCK_TICKS)
                alarm = self._look_for_fall(values, moments, start, end, settings)
                self.baseline.add(values[start : alarm.at + 1 if alarm else end])
            else:
                end, alarm = stop, self._look_for_recovery(values, start, stop, self.warned_ticks, settings)
            if alarm:
                yield alarm
            start = alarm.at + 1 if alarm else end

    def _steps(self, settings: DeclineSettings) -> tuple[float, float]:
        """The evidence of a miss, and what accuracy takes away from it."""
        usual, inflation = self.baseline.usual, self.baseline.inflation
        miss = log((1 - settings.drop * usual) / (1 - usual)) / inflation
        return miss, miss - log(settings.drop) / inflation

    def _look_for_fall(
        self,
        values: Sequence[float],
        moments: Sequence[float],
        start: int,
        stop: int,
        settings: DeclineSettings,
    ) -> Alarm | None:
        if self.baseline.usual < _LOWEST_USUAL:
            return None
        miss, relief = self._steps(settings)
        evidence, threshold, first, i = self.evidence, settings.threshold, start, start
        for i in range(start, stop):
            evidence += miss - relief * values[i]
            if evidence <= 0.0:
                evidence, first = 0.0, i + 1
            elif evidence > threshold:
                break
        if first > start or not self.evidence:
            self.since_ticks, self.since_total, self.onset = 0, 0.0, float(moments[min(first, i)])
        self.evidence = evidence
        self.since_ticks += i + 1 - first
        self.since_total = sum(values[first : i + 1], self.since_total)
        if evidence <= threshold:
            return None
        self.warned_ticks = 0
        recent = self.since_total / self.since_ticks
        return Alarm(i, "warned", self.baseline.usual, recent, self.since_ticks, self.onset)

    def _look_for_recovery(
        self, values: Sequence[float], start: int, stop: int, warned_ticks: int, settings: DeclineSettings
    ) -> Alarm | None:
        miss, relief = self._steps(settings)
        for i in range(start, stop):
            # The cap bounds how long a real recovery takes to show.
            self.evidence = min(self.evidence + miss - relief * values[i], 2 * settings.threshold)
            warned_ticks += 1
            if self.evidence <= 0 or warned_ticks >= settings.rearm_ticks:
                recovered = self.evidence <= 0
                self.evidence, self.warned_ticks = 0.0, None
                if not recovered:
                    self.baseline = Baseline()
                return Alarm(i, "recovered" if recovered else "new_level")
        self.warned_ticks = warned_ticks
        return None
