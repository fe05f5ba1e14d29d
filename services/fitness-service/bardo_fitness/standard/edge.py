"""A golem's edge over the naive forecaster: whether it has one, and what share of it a decline leaves."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import sqrt

from bardo_contracts.tasks import Task
from bardo_fitness.arrays import Floats, floats, np
from bardo_fitness.standard.losses import typical_error
from bardo_fitness.standard.reference import CLASS, OTHER, are_too_many
from bardo_fitness.standard.watch import Watch

RARE = 0.15
"""A class with less than this share of outcomes."""
_LEAST_EDGE: dict[Task, float] = {"labels": 0.1, "probabilities": 0.1, "numbers": 0.15, "score": 0.15, "pnl": 0.01}
"""A smaller edge is taken to be this large, or a trifling fall would use it up."""
TOLERANCE: dict[Task, float] = {"labels": 0.05, "probabilities": 0.05, "numbers": 0.025, "pnl": 0.002}
"""By how much a golem's loss may exceed the naive forecaster's."""
_TOLD_FROM_TICKS = 200
_CLASS_FROM_TICKS = 5


@dataclass(slots=True)
class Edge:
    """Revised from time to time, and not while the golem as a whole has a warning."""

    ticks: float = 0.0
    naive_total: float = 0.0
    new_ticks: float = 0.0
    new_total: float = 0.0
    naive_lately: float = 0.0
    usual: float = 0.5
    naive: float = 0.5
    """The better naive forecaster's loss."""
    chance: float = 0.5
    """The loss at which no edge is left."""
    lead: float = 0.0
    """Over the naive forecaster, in standard errors."""
    informed: float = 0.0
    """The sum of the classes' recalls less 1, which is 0 for any guess that ignores the case."""
    guessing: bool = False
    """Whether `informed` is provably about 0."""

    @property
    def fitness(self) -> float:
        """With no warning: 1 for a proven edge, and 0.5 for none."""
        return round(0.5 + 0.5 * min(1.0, max(0.0, (self.lead - 1) / 3)), 3)

    def beats_naive(self, task: Task, age: int) -> bool | None:
        if task == "score":
            return None
        return True if self.lead > 2 else False if self.lead < 1 and age >= _TOLD_FROM_TICKS else None

    def revise(self, task: Task, whole: Watch) -> None:
        new_ticks, new_total, self.new_ticks, self.new_total = self.new_ticks, self.new_total, 0.0, 0.0
        if new_ticks:
            self.naive_lately += min(1.0, new_ticks / min(200, self.ticks + 1)) * (
                new_total / new_ticks - self.naive_lately
            )
        if whole.trouble or not whole.reference.ticks:
            return
        self.ticks, self.naive_total = self.ticks + new_ticks, self.naive_total + new_total
        self.usual = whole.reference.usual
        self.naive = self.naive_total / self.ticks if self.ticks else 1.0 if task == "score" else 0.5
        self.lead = (self.naive - self.usual) / (whole.error * (sqrt(2) if self.ticks else 1))
        self.chance = (
            (1 + self.usual) / 2 if task == "score" else max(0.5, self.naive) if task == "labels" else self.naive
        )
        if task == "labels" and (classes := whole.reference.known.get(CLASS)):
            self._count_classes_equally(classes, whole.inflation)

    def _count_classes_equally(self, classes: Mapping[str, list[float]], inflation: float) -> None:
        ticks = sum(count for count, _ in classes.values())
        lumped = OTHER if are_too_many(classes) else None
        commonest = max(count for name, (count, _) in classes.items() if name != lumped) / ticks
        self.chance = 1 - min(0.5, commonest)
        counted = [(n, (n - misses) / n) for name, (n, misses) in sorted(classes.items()) if n >= _CLASS_FROM_TICKS]
        self.informed, self.guessing = sum(recall for _, recall in counted) - 1, False
        if len(counted) > 1 and not lumped:
            error = sqrt(inflation * sum((recall * (1 - recall) + 1 / n) / n for n, recall in counted))
            self.guessing = self.informed + 2 * error < 0.3
            # Where one class is most of the outcomes, a useful model may be less accurate than always naming it.
            if commonest > 1 - 2 * RARE:
                self.lead = max(self.lead, self.informed / error)

    def left(self, task: Task, excess: Floats) -> Floats:
        """The share of the edge that is left when the loss is `excess` above the usual."""
        if task != "numbers":
            return 1 - excess / max(self.chance - self.usual, _LEAST_EDGE[task])
        # A time that is harder for the naive forecaster too takes nothing from the edge.
        was = 1 - typical_error(self.usual) / max(typical_error(self.naive), 1e-9)
        errors = floats([*map(typical_error, (self.usual + excess).tolist())])
        now = 1 - errors / max(typical_error(max(self.naive, self.naive_lately)), 1e-9)
        return 1 - (was - now) / max(abs(was), _LEAST_EDGE[task])

    def left_of_recalls(self, lost: Floats) -> Floats:
        return 1 - lost / max(self.informed, 0.3)


def fitness_of(share: Floats) -> Floats:
    """Steeper than the share in the middle, so that a golem with a third of its edge left is clearly unfit."""
    x = np.minimum(1.0, np.maximum(0.0, (share - 0.13) / 0.77))
    fitness: Floats = np.rint(x * x * (3 - 2 * x) * 1_000) / 1_000
    return fitness
