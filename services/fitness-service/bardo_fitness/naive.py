"""The forecasters that a golem must keep up with: the last outcome, and the usual one."""

from dataclasses import dataclass, field
from math import isnan, nan
from typing import Any

from bardo_contracts.settings import FitnessSettings
from bardo_fitness import series
from bardo_fitness.arrays import Codebook, Floats, Indexes, floats, np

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

    def labels(self, outcomes: Indexes, book: Codebook, settings: FitnessSettings) -> tuple[Indexes, Indexes]:
        """The last label and the most counted one, as they stood before each outcome. Code 0 is no label."""
        horizon, earlier = settings.horizon, [book[it] for it in (self.last, *self._withheld(settings.horizon))]
        usual, queue, names = book[self.usual], np.concatenate((earlier, outcomes)), list(book)
        self.withheld = [names[code] for code in queue[-horizon:].tolist()]
        usable = queue[1:-horizon]
        known = usable[usable.nonzero()]
        lasts, usuals = usable, self._count(known, usual, names, settings.slow_rate)
        if len(known) < len(usable):
            latest = (usable != 0).cumsum()
            lasts, usuals = (np.concatenate(it)[latest] for it in ((queue[:1], known), ([usual], usuals)))
        self.last, self.usual = names[lasts[-1]], names[usuals[-1]]
        return lasts, usuals

    def numbers(self, outcomes: Floats, settings: FitnessSettings) -> tuple[Floats, Floats]:
        """The last number and the running mean, as they stood before each outcome."""
        horizon = settings.horizon
        queue = np.concatenate((floats([self.last, *self._withheld(horizon)]), outcomes))
        self.withheld = [None if isnan(it) else it for it in queue[-horizon:].tolist()]
        usable = queue[1:-horizon]
        given = ~np.isnan(usable)
        known, latest = usable[given], given.cumsum()
        means = series.averages(self.usual or 0.0, settings.slow_rate, known, self.seen)
        self.usual, means[0] = means.item(-1), means[0] if self.seen else nan
        self.last, self.seen = known.item(-1) if len(known) else self.last, self.seen + len(known)
        return np.concatenate((queue[:1], known))[latest], means[latest]

    def _withheld(self, horizon: int) -> list[Any]:
        return ([None] * horizon + self.withheld)[-horizon:]

    def _count(self, labels: Indexes, usual: int, names: list[Any], rate: float) -> Indexes:
        """Counts the labels, and gives the most counted one after each."""
        growth, usuals, start = 1 / (1 - rate), np.empty_like(labels), 0
        while start < len(labels):
            # The weight grows e⁵-fold in 5 / rate ticks, so it is rescaled within that many.
            weights = np.empty(int(min(len(labels) - start, 5 / rate + 1)))
            weights[:], weights[0] = growth, self.weight * growth
            weights = np.multiply.accumulate(weights)
            weights = weights[: weights.searchsorted(_RESCALE_AT, "right") + 1]
            part = slice(start, start + len(weights))
            usuals[part] = self._leaders(labels[part], weights, usual, names)
            usual, self.weight, start = usuals.item(part.stop - 1), weights.item(-1), part.stop
            if (weight := self.weight) > _RESCALE_AT:
                self.counts = {name: n / weight for name, n in self.counts.items() if n / weight > _FORGOTTEN}
                self.weight = 1.0
        return usuals

    def _leaders(self, labels: Indexes, weights: Floats, usual: int, names: list[Any]) -> "Indexes | int":
        """Counts only rise, so the leader is the label that last matched or beat the highest count."""
        top, order = self.counts.get(names[usual], 0.0), labels.argsort(kind="stable")
        running, start, contested = weights[order], 0, False
        for label, ticks in enumerate(np.bincount(labels).tolist()):
            if ticks:
                own, start = running[start : start + ticks], start + ticks
                own[0] += self.counts.get(names[label], 0.0)
                count = self.counts[names[label]] = np.add.accumulate(own, out=own).item(-1)
                contested |= label != usual and count >= top
        if not contested:
            return usual
        counts = np.empty(len(labels) + 1)
        counts[0], counts[1:][order] = top, running
        tops = np.maximum.accumulate(counts)
        reached = counts == tops
        leaders = np.concatenate(([usual], labels))[reached]
        # Of labels with equal counts, the first in the alphabet leads.
        for tie in (np.diff(tops[reached]) == 0).nonzero()[0].tolist():
            leaders[tie + 1] = min(leaders[tie : tie + 2], key=names.__getitem__)
        found: Indexes = leaders[reached[1:].cumsum()]
        return found
