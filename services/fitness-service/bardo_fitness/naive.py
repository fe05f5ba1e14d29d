"""The forecasters that a golem must keep up with: the last outcome, and the usual one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import eq
from typing import Any

from bardo_contracts.settings import FitnessSettings

_RESCALE_AT = 100.0
_FORGOTTEN = 1e-4


@dataclass(slots=True)
class Forecaster:
    withheld: list[Any] = field(default_factory=list)
    """The newest outcomes, which a prediction made `horizon` ticks ahead could not have known."""
    last: Any = None
    usual: Any = None
    seen: int = 0
    # Instead of shrinking every count on each tick, each new outcome weighs more.
    weight: float = 1.0
    counts: dict[str, float] = field(default_factory=dict)

    def _usable(self, outcomes: list[Any], horizon: int) -> list[Any]:
        """For each tick, the outcome that has just become old enough to use."""
        queue = ([None] * horizon + self.withheld)[-horizon:] + outcomes
        self.withheld = queue[-horizon:]
        return queue[:-horizon]

    def labels(self, outcomes: list[Any], settings: FitnessSettings) -> tuple[list[Any], list[Any]]:
        """Whether the last label, and the most counted one, matched each outcome: 1, 0, or None without one."""
        last, usual, weight, counts = self.last, self.usual, self.weight, self.counts
        growth, top = 1 / (1 - settings.slow_rate), counts.get(usual, 0.0)
        lasts, usuals = self._usable(outcomes, settings.horizon), []
        for known in lasts:
            if known is not None:
                weight *= growth
                count = counts[known] = counts.get(known, 0.0) + weight
                if count >= top and (count > top or known < usual):
                    usual, top = known, count
                if weight > _RESCALE_AT:
                    counts = {name: n / weight for name, n in counts.items() if n / weight > _FORGOTTEN}
                    top, weight = top / weight, 1.0
            usuals.append(usual)
        if None in lasts:
            lasts = [last if known is None else (last := known) for known in lasts]
        self.last, self.usual, self.weight, self.counts = lasts[-1], usual, weight, counts
        return matches(lasts, outcomes), matches(usuals, outcomes)

    def numbers(self, outcomes: list[Any], settings: FitnessSettings) -> tuple[list[Any], list[Any]]:
        """The last number and the running mean, as they stood before each outcome."""
        last, mean, seen = self.last, self.usual or 0.0, self.seen
        lasts, means = [], []
        for outcome in self._usable(outcomes, settings.horizon):
            if outcome is not None:
                last, seen = outcome, seen + 1
                mean += max(settings.slow_rate, 1 / seen) * (outcome - mean)
            lasts.append(last)
            means.append(mean if seen else None)
        self.last, self.usual, self.seen = last, mean, seen
        return lasts, means


def matches(guesses: Sequence[object], outcomes: Sequence[object]) -> list[float | None]:
    """1 for a hit, 0 for a miss, and None where there is no outcome."""
    if None in outcomes:
        return [None if it is None else float(guess == it) for guess, it in zip(guesses, outcomes, strict=True)]
    return list(map((0.0, 1.0).__getitem__, map(eq, guesses, outcomes)))
