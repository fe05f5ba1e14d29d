"""The forecasters that a golem must keep up with: the last outcome, and the usual one."""

from dataclasses import dataclass, field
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
        by_last, by_usual = [], []
        for known, outcome in zip(self._usable(outcomes, settings.horizon), outcomes, strict=True):
            if known is not None:
                last = known
                weight *= growth
                count = counts[known] = counts.get(known, 0.0) + weight
                if count >= top and (count > top or known < usual):
                    usual, top = known, count
                if weight > _RESCALE_AT:
                    counts = {name: n / weight for name, n in counts.items() if n / weight > _FORGOTTEN}
                    top, weight = top / weight, 1.0
            by_last.append(1.0 if last == outcome else 0.0)
            by_usual.append(1.0 if usual == outcome else 0.0)
        self.last, self.usual, self.weight, self.counts = last, usual, weight, counts
        if None in outcomes:
            return _where_known(by_last, outcomes), _where_known(by_usual, outcomes)
        return by_last, by_usual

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


def _where_known(hits: list[float], outcomes: list[Any]) -> list[float | None]:
    return [None if outcome is None else hit for hit, outcome in zip(hits, outcomes, strict=True)]
