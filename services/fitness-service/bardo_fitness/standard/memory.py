"""What the standard judge remembers of a golem. It is kept in parts, and a report opens only those that it needs."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from bardo_contracts.findings import Decline, MixShift, Since
from bardo_contracts.objectives import Objective
from bardo_contracts.tasks import Task
from bardo_fitness.memory import Json, difference, freeze, thaw
from bardo_fitness.standard import objectives
from bardo_fitness.standard.edge import TOLERANCE, Edge
from bardo_fitness.standard.losses import MEASURES, natural
from bardo_fitness.standard.objectives import Weights
from bardo_fitness.standard.traffic import Mix
from bardo_fitness.standard.watch import Alarm, Watch

T = TypeVar("T")

_MOST_DECLINES = 5


class Subject(NamedTuple):
    """What a watch is about."""

    kind: str
    """`whole`, `recall`, `precision`, `score`, `segment`, `naive` or `objective`."""
    name: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    @staticmethod
    def parse(text: str) -> "Subject":
        return Subject(*text.split(" ", 1))


WHOLE, NAIVE = Subject("whole"), Subject("naive")


@dataclass(slots=True)
class Overview:
    revision: int = 10
    """The age at which what follows is next revised."""
    edge: Edge = field(default_factory=Edge)
    runs_a_tick: float = 0.0
    """How much the golem's runs of errors add to a variance, divided by its age. A watch on a part of the ticks
    multiplies it by their number, since ticks that lie far apart seldom share a run."""
    judged_share: float = 1.0
    """Of the ticks, those that have a loss."""
    unit: float = 1.0
    """The latest of `Losses.units`, which turns a loss back into an error or a profit."""
    rival_lately: float = 0.5
    rival: float = 0.5
    """The usual loss of the forecaster that the golem must not be worse than."""
    classes: dict[str, float] = field(default_factory=dict)
    """The share of each class that has a watch of its own."""
    scores: list[str] = field(default_factory=list)
    warned: dict[str, bool] = field(default_factory=dict)
    """Each subject with an open warning, and whether it was announced. A part of a wider decline is not."""
    mixes: dict[str, Mix] = field(default_factory=dict)
    shift: MixShift | None = None
    shifted_at: int = 0
    gravest: Decline | None = None


def stands_out(excess: float, of_whole: float | None) -> bool:
    """Whether the fall of a part says more than that of the whole."""
    return of_whole is None or excess > 3 * of_whole + 0.1


class Parts:
    def __init__(self, frozen: Json, task: Task, opened: dict[str, Any]) -> None:
        self.task = task
        self._frozen, self._open, self._dropped = frozen, opened, set[str]()
        self.overview = self.part("overview", Overview)

    def part(self, name: object, kind: type[T]) -> T:
        """A private copy, which a decision may change."""
        if (key := str(name)) not in self._open:
            self._open[key] = thaw({} if key in self._dropped else self._frozen.get(key, {}), kind)
        part: T = self._open[key]
        return part

    def drop(self, *names: object) -> None:
        for key in map(str, names):
            self._open.pop(key, None)
            self._dropped.add(key)

    def names(self) -> set[str]:
        return self._open.keys() | (self._frozen.keys() - self._dropped)

    def changes(self, ticks: int) -> Json:
        before = {key: self._frozen[key] for key in (*self._open, *self._dropped) if key in self._frozen}
        return difference(before, {key: freeze(part) for key, part in self._open.items()}, ticks)

    def watch(self, subject: Subject) -> Watch:
        return self.part(subject, Watch)

    def weights(self, objective: object) -> Weights:
        return self.part(f"weights {objective}", Weights)

    def excess(self, subject: Subject) -> float | None:
        trouble = self.watch(subject).trouble
        return trouble.discounted if trouble else None

    def declines(self) -> list[Decline]:
        """The open warnings, the gravest first."""
        warned = self.overview.warned
        alarms = {subject: self.watch(subject).alarm() for subject in map(Subject.parse, warned)}
        whole = alarms[WHOLE].trouble.excess if WHOLE in alarms else None
        shown = [
            (subject.kind != "objective", subject.kind == "segment", -alarm.trouble.excess, subject, alarm)
            for subject, alarm in alarms.items()
            if warned[str(subject)] or stands_out(alarm.trouble.excess, whole)
        ]
        return [self.decline(subject, alarm) for *_, subject, alarm in sorted(shown)[:_MOST_DECLINES]]

    def decline(self, subject: Subject, alarm: Alarm) -> Decline:
        measure, was, now = MEASURES[self.task], alarm.trouble.was, alarm.trouble.was + alarm.trouble.excess
        about: dict[str, Any] = {
            "since": Since(tick=alarm.since.tick, time=alarm.since.time),
            "mostly_in": alarm.mostly_in,
        }
        if subject.kind == "objective":
            objective = Objective.parse(subject.name)
            now = objectives.natural(objective, now, self.overview.unit)
            return Decline(
                measure=objective.measure,
                of=objective.of,
                objective=subject.name,
                was=objective.limit,
                now=now,
                **about,
            )
        if subject == NAIVE:
            was = self.overview.rival
            now, about["objective"] = was + TOLERANCE[self.task] + 2 * alarm.trouble.excess, "naive"
        elif subject.kind == "segment":
            about["segment"] = subject.name
        elif subject != WHOLE:
            measure, about["of"] = subject
        was, now = (natural(measure, loss, self.overview.unit) for loss in (was, now))
        return Decline(measure=measure, was=was, now=now, **about)
