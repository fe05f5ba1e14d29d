"""Lives lineages of reference golems over observations, with a scripted owner who continues each one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from random import Random
from typing import Any

from bardo import Clade, Death, Golem, Ticks
from bardo_lab.learner import Forecast, Learner
from bardo_lab.observation import Observation

OWNER = "scripted owner"
_ROWS_PER_REPORT = 200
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
    death: Death | None
    heuristics: list[str]


@dataclass(frozen=True)
class Run:
    ticks: int
    """Rows with an outcome. Every lineage predicts each of them."""
    accuracy: float | None
    naive_accuracy: float | None
    deaths: int
    generations: list[Generation]


def live(
    clade: Clade,
    observations: Iterable[Observation],
    plans: Sequence[Plan],
    progress: Callable[[int], None] | None = None,
) -> Run:
    taken = {name for golem in clade.status().golems for name in (golem.id, golem.lineage)}
    lineages = [_Lineage(clade, plan, _free_name(plan.name, taken)) for plan in plans]
    stream, first = iter(observations), 1
    while rows := list(islice(stream, _ROWS_PER_REPORT)):
        for lineage in lineages:
            lineage.advance(first, rows)
        first += len(rows)
        if progress:
            progress(first - 1)
    generations = [generation for lineage in lineages for generation in lineage.generations()]
    lived = sum(generation.ticks for generation in generations)
    naive = sum(generation.ticks * (generation.naive_accuracy or 0) for generation in generations)
    ticks = lineages[0].ticks
    return Run(
        ticks=ticks,
        accuracy=sum(lineage.correct for lineage in lineages) / (ticks * len(lineages)) if ticks else None,
        naive_accuracy=naive / lived if lived else None,
        deaths=sum(generation.death is not None for generation in generations),
        generations=generations,
    )


def _free_name(name: str, taken: set[str]) -> str:
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    free = next(candidate for candidate in names if candidate not in taken)
    taken.add(free)
    return free


class _Life:
    def __init__(self, golem: Golem, plan: Plan) -> None:
        self.golem = golem
        self.early: list[float] = []
        self._plan = plan
        self._learner = Learner(plan.dimensions)
        self._random = Random(f"{plan.seed} {plan.name} {golem.birth.generation}")
        self._waiting: deque[Observation] = deque()
        self._outcomes = 0

    def predict(self, row: Observation) -> Forecast:
        """The row's outcome is put aside until after the prediction, and for `delay` more rows."""
        forecast = self._learner.predict(row.features)
        self._waiting.append(row)
        if len(self._waiting) > self._plan.delay:
            known, limit = self._waiting.popleft(), self._plan.learn_for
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
        )
        self.golem.report(ticks)
        return self.golem.status().death

    def accuracy(self, row: Observation, forecast: Forecast) -> float | None:
        judged = [d for d in self.golem.birth.dimensions if row.outcome.get(d.name) is not None]
        right = sum(d.weight for d in judged if forecast.labels[d.name] == row.outcome[d.name])
        return right / sum(d.weight for d in judged) if judged else None

    def summary(self) -> Generation:
        status = self.golem.status()
        return Generation(
            golem=status.id,
            lineage=status.lineage,
            generation=status.generation,
            ticks=status.ticks,
            accuracy=status.accuracy,
            naive_accuracy=status.naive_accuracy,
            early_accuracy=sum(self.early) / len(self.early) if self.early else None,
            inherited=0,
            death=status.death,
            heuristics=[heuristic.text for heuristic in self._learner.heuristics()[:_HEURISTICS_SHOWN]],
        )


class _Lineage:
    def __init__(self, clade: Clade, plan: Plan, name: str) -> None:
        self.ticks, self.correct = 0, 0.0
        self._clade, self._plan = clade, plan
        settings = {"fitness.horizon": plan.delay + 1} | dict(plan.settings)
        founder = clade.summon(
            name,
            dimensions=plan.dimensions,
            settings=settings,
            archetype="reference",
            seed=plan.seed,
            by=OWNER,
        )
        self._life = _Life(founder, plan)
        self._ancestors: list[Generation] = []
        self._takeover: int | None = None

    def advance(self, first: int, rows: list[Observation]) -> None:
        """Rows are reported in batches, but a successor takes over at the exact row after a death is known.

        What the dead golem predicted beyond that row stays in its log and counts for nothing here.
        """
        while rows:
            if self._takeover == first:
                self._succeed()
            mine = rows if self._takeover is None else rows[: self._takeover - first]
            forecasts = [self._life.predict(row) for row in mine]
            if self._takeover is None and (death := self._life.report(first, mine, forecasts)):
                # An owner's kill from outside the run may name an earlier row, or none.
                known = death.tick + self._plan.delay + 1 if isinstance(death.tick, int) else first
                self._takeover = max(first, known)
                mine = mine[: self._takeover - first]
            self._count(mine, forecasts)
            first, rows = first + len(mine), rows[len(mine) :]

    def generations(self) -> Iterator[Generation]:
        yield from self._ancestors
        yield self._life.summary()

    def _count(self, rows: Sequence[Observation], forecasts: Sequence[Forecast]) -> None:
        for row, forecast in zip(rows, forecasts, strict=False):
            if (accuracy := self._life.accuracy(row, forecast)) is not None:
                self.ticks, self.correct = self.ticks + 1, self.correct + accuracy
                if len(self._life.early) < _EARLY_TICKS:
                    self._life.early.append(accuracy)

    def _succeed(self) -> None:
        self._ancestors.append(self._life.summary())
        heir = self._clade.succeed(self._life.golem.id, "continue", by=OWNER)
        assert heir
        self._life, self._takeover = _Life(heir, self._plan), None
