"""One reference golem: a learner that reports its predictions and keeps its heuristics in its Grimoire."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from bardo import Death, Golem, Ticks
from bardo_lab.journal import Journal
from bardo_lab.learner import Forecast, Learner
from bardo_lab.observation import Observation

# One interval of demurrage, so that a heuristic that keeps being right is validated before it fades.
_ROWS_PER_STUDY = 250
_EARLY_TICKS = 100
_SIBLING_SHARE = 0.8
_HEURISTICS_SHOWN = 5


@dataclass(frozen=True)
class Plan:
    name: str
    dimensions: Sequence[str]
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    learn_for: int | None = None
    """After this many outcomes a golem is frozen, like a deployed model."""
    delay: int = 0
    """Each outcome is known this many rows after its own."""
    sibling: bool = False
    """A sibling learns from a seeded sample of the rows, so that a clade is not one golem many times."""
    inherit: bool = True
    """Whether successors are equipped from the Library."""


@dataclass(frozen=True)
class Generation:
    golem: str
    lineage: str
    generation: int
    ticks: int
    accuracy: float | None
    naive_accuracy: float | None
    early_accuracy: float | None
    inherited: int
    """Heuristics that it adopted from its Grimoire at birth."""
    death: Death | None
    heuristics: list[str]


class Life:
    def __init__(self, golem: Golem, plan: Plan, lineage: str, first: int) -> None:
        self.golem = golem
        self._early: list[float] = []
        self._plan = plan
        self._learner = Learner(plan.dimensions)
        self._random = Random(f"{plan.seed} {plan.name} {golem.birth.generation}")
        self._waiting: deque[tuple[Observation, Forecast]] = deque()
        self._outcomes = self._rows = 0
        self._journal = Journal(self._learner, lineage, plan.dimensions)
        self._inherited = self._journal.inherit(golem.grimoire().memories, first) if golem.birth.generation else 0

    @property
    def rows_until_study(self) -> int:
        """A report must end there, so that what a golem has recorded by its death does not depend on batching."""
        return _ROWS_PER_STUDY - self._rows % _ROWS_PER_STUDY

    def predict(self, row: Observation) -> Forecast:
        """The row's outcome is put aside until after the prediction, and for `delay` more rows."""
        forecast = self._learner.predict(row.features)
        self._rows += 1
        self._waiting.append((row, forecast))
        if len(self._waiting) > self._plan.delay:
            (known, foretold), limit = self._waiting.popleft(), self._plan.learn_for
            self._journal.score(foretold, known.outcome)
            self._outcomes += 1
            skipped = self._plan.sibling and self._random.random() > _SIBLING_SHARE
            if skipped or (limit is not None and self._outcomes > limit):
                self._learner.observe(known.outcome)
            else:
                self._learner.learn(known.features, known.outcome)
        return forecast

    def report(self, first: int, rows: Sequence[Observation], forecasts: Sequence[Forecast]) -> Death | None:
        names = self._plan.dimensions
        ticks = Ticks.checked(
            tick=list(range(first, first + len(rows))),
            predicted={name: [forecast.labels[name] for forecast in forecasts] for name in names},
            actual={name: [row.outcome.get(name) for row in rows] for name in names},
            confidence=[forecast.confidence for forecast in forecasts],
            time=[row.time for row in rows] if any(row.time is not None for row in rows) else None,
            regime=[row.regime for row in rows] if any(row.regime for row in rows) else None,
            cited=[self._journal.cited(forecast) for forecast in forecasts],
        )
        self.golem.report(ticks)
        death = self.golem.status().death
        # The learner may have seen rows past its death, so the dead add nothing, not even last words.
        if not death and self._rows % _ROWS_PER_STUDY == 0:
            study = self._journal.study(first + len(rows) - 1 - self._plan.delay)
            self.golem.study(lessons=study.lessons, evidence=study.evidence, retracted=study.retracted)
        return death

    def count(self, row: Observation, forecast: Forecast) -> float | None:
        """The accuracy of a forecast that counts towards the run, if its row has an outcome."""
        judged = [d for d in self.golem.birth.dimensions if row.outcome.get(d.name) is not None]
        if not judged:
            return None
        right = sum(d.weight for d in judged if forecast.labels[d.name] == row.outcome[d.name])
        accuracy = right / sum(d.weight for d in judged)
        if len(self._early) < _EARLY_TICKS:
            self._early.append(accuracy)
        return accuracy

    def summary(self) -> Generation:
        status = self.golem.status()
        return Generation(
            golem=status.id,
            lineage=status.lineage,
            generation=status.generation,
            ticks=status.ticks,
            accuracy=status.accuracy,
            naive_accuracy=status.naive_accuracy,
            early_accuracy=sum(self._early) / len(self._early) if self._early else None,
            inherited=self._inherited,
            death=status.death,
            heuristics=[heuristic.text for heuristic in self._learner.heuristics()[:_HEURISTICS_SHOWN]],
        )
