"""Lives lineages of reference golems over observations, with a scripted owner who continues each one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

from bardo import Clade, Equip
from bardo_lab.life import Generation, Life, Plan
from bardo_lab.observation import Observation

OWNER = "scripted owner"
_ROWS_PER_REPORT = 1_000
# Room for a whole testament. The reference golem has no context window to fill.
_LOADOUT = Equip(budget_tokens=200_000)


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


class _Lineage:
    def __init__(self, clade: Clade, plan: Plan, name: str) -> None:
        self.ticks, self.correct = 0, 0.0
        self._clade, self._plan, self._name = clade, plan, name
        settings = {"fitness.horizon": plan.delay + 1, "knowledge.last_words_s": 0} | dict(plan.settings)
        founder = clade.summon(
            name,
            dimensions=plan.dimensions,
            settings=settings,
            # Its own, because lineages take turns over a batch: a sibling could share what is still to come.
            archetype=f"reference {name}",
            equip=False,
            seed=plan.seed,
            by=OWNER,
        )
        self._life = Life(founder, plan, name, 1)
        self._ancestors: list[Generation] = []
        self._takeover: int | None = None

    def advance(self, first: int, rows: list[Observation]) -> None:
        """Rows are reported in batches, but a successor takes over at the exact row after a death is known.

        What the dead golem predicted beyond that row stays in its log and counts for nothing here.
        """
        while rows:
            if self._takeover == first:
                self._succeed(first)
            mine = rows[: self._life.rows_until_study if self._takeover is None else self._takeover - first]
            forecasts = [self._life.predict(row) for row in mine]
            if self._takeover is None and (death := self._life.report(first, mine, forecasts)):
                # An owner's kill from outside the run may name an earlier row, or none.
                known = death.tick + self._plan.delay + 1 if isinstance(death.tick, int) else first
                self._takeover = max(first, known)
                mine = mine[: self._takeover - first]
            for row, forecast in zip(mine, forecasts, strict=False):
                if (accuracy := self._life.count(row, forecast)) is not None:
                    self.ticks, self.correct = self.ticks + 1, self.correct + accuracy
            first, rows = first + len(mine), rows[len(mine) :]

    def generations(self) -> Iterator[Generation]:
        yield from self._ancestors
        yield self._life.summary()

    def _succeed(self, first: int) -> None:
        self._ancestors.append(self._life.summary())
        heir = self._clade.succeed(self._life.golem.id, "continue", by=OWNER, equip=self._plan.inherit and _LOADOUT)
        assert heir
        self._life, self._takeover = Life(heir, self._plan, self._name, first), None
