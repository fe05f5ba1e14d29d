"""Judges a batch: it runs a watch on each subject, and makes fitness and notices of what they find.

Fitness is 1 while a proven edge over the naive forecaster holds. It falls only while a warning is open, with the share
of that edge which is left. All that is learned is revised at fixed ages, so batches may be cut anywhere.
"""

from bisect import bisect_right
from typing import Any

from bardo_contracts.findings import Profile
from bardo_contracts.fitness import MixShifted
from bardo_contracts.settings import DeclineSettings, FitnessSettings
from bardo_fitness.arrays import floats, np
from bardo_fitness.measuring import Batch, Measured
from bardo_fitness.standard.edge import Edge, fitness_of
from bardo_fitness.standard.losses import MEASURES
from bardo_fitness.standard.memory import WHOLE, Parts, Subject
from bardo_fitness.standard.reference import CLASS
from bardo_fitness.standard.series import SEGMENT, Series
from bardo_fitness.standard.subjects import Subjects
from bardo_fitness.standard.traffic import Mix, Record
from bardo_fitness.standard.warnings import Warnings
from bardo_fitness.standard.watch import Course, next_revision

_SHIFT_SHOWN_TICKS = 5_000
_FATAL = ("whole", "recall", "naive", "objective")
"""The kinds of subject whose warning lowers fitness."""

Excesses = dict[Subject, float | None]


class Judgement:
    def __init__(
        self, parts: Parts, batch: Batch, regimes: list[str] | None, measured: Measured, settings: DeclineSettings
    ) -> None:
        self._parts, self._batch, self._settings, self._overview = parts, batch, settings, parts.overview
        self._subjects = Subjects(parts, batch, regimes, measured)
        self.warnings = Warnings(parts, batch, regimes, self._subjects.moment)
        self.fitness: list[float] = []
        self._forget_withdrawn_objectives()
        if self._overview.revision <= batch.age:
            # A change of task has emptied the memory in mid-life.
            self._overview.revision = batch.age + next_revision(0)
        start, count = 0, len(batch.ticks.tick)
        while start < count:
            start = self._judge(start, min(count, self._overview.revision - batch.age))
            if batch.age + start == self._overview.revision:
                self._revise(start - 1)

    def _judge(self, start: int, end: int) -> int:
        """Judges ticks up to `end`, or to an alarm of the whole golem, and gives the index after the last one."""
        parts, subjects = self._parts, self._subjects
        before: Excesses = {
            it: parts.excess(it) for it in map(Subject.parse, self._overview.warned) if it.kind in _FATAL
        }
        series = subjects.whole.between(start, end)
        whole = parts.watch(WHOLE).run(series, subjects.terms_of_whole(), until_alarm=True)
        if whole.alarms:
            series = subjects.whole.between(start, end := whole.alarms[0].at + 1)
        courses = {WHOLE: whole}
        for subject, part, terms in subjects.others(series, start, end):
            if len(part.at):
                courses[subject] = parts.watch(subject).run(part, terms)
        self._count(series, start, end)
        alarms = sorted((alarm.at, it != WHOLE, it, alarm) for it, course in courses.items() for alarm in course.alarms)
        for at, _, subject, alarm in alarms:
            changes = bisect_right(whole.at, at)
            self.warnings.hear(subject, alarm, whole.excesses[changes - 1] if changes else before.get(WHOLE))
        self.fitness += self._fitness(before, courses, start, end)
        if whole.alarms:
            # A later version is compared with the golem as it is now.
            parts.drop("record")
            if not whole.alarms[0].warned:
                self.warnings.rearm_unannounced()
        return end

    def _count(self, series: Series, start: int, end: int) -> None:
        overview, losses, record = self._overview, self._subjects.losses, self._parts.part("record", Record)
        if ticks := len(series.at):
            if losses.naive_gains is not None:
                overview.edge.new_ticks += ticks
                overview.edge.new_total += ticks - float(np.add.reduce(losses.naive_gains[series.at]))
            values = 1 - series.losses if losses.amounts is None else losses.amounts[series.at]
            record.add(self._subjects.strata.take(series.at), values)
        for factor, every_level in self._subjects.every_tick.factors.items():
            if factor == CLASS or factor.startswith(SEGMENT):
                mix = overview.mixes.get(factor) or Mix()
                mix.count(every_level.take(slice(start, end)))
                if mix.lately:
                    overview.mixes[factor] = mix

    def _fitness(self, before: Excesses, courses: dict[Subject, Course], start: int, end: int) -> list[float]:
        """Of each tick between two indexes, from the excesses `before` them and their courses since."""
        edge = self._overview.edge
        troubled = {*before, *(it for it, course in courses.items() if course.at and it.kind in _FATAL)}
        if not troubled:
            return [edge.fitness] * (end - start)
        left, lost_recall, ticks = np.ones(end - start), np.zeros(end - start), np.arange(start, end)
        for subject in sorted(troubled):
            course = courses.get(subject) or Course([], [], [])
            excesses = np.fmax(floats([before.get(subject) or 0.0, *course.excesses]), 0.0)
            excess = excesses[np.array(course.at, np.intp).searchsorted(ticks, "right")]
            if subject.kind == "recall":
                lost_recall += excess
            else:
                share = edge.left(self._parts.task, excess) if subject == WHOLE else 0.0
                left = np.where(excess > 0, np.minimum(left, share), left)
        return list(np.minimum(edge.fitness, fitness_of(np.minimum(left, edge.left_of_recalls(lost_recall)))).data)

    def _revise(self, at: int) -> None:
        self._accept_new_levels(at)
        overview, whole, now = self._overview, self._parts.watch(WHOLE), self._subjects.moment(at)
        overview.revision, overview.rival = next_revision(now.age), overview.rival_lately
        overview.runs_a_tick, overview.judged_share = (whole.noise.measured_runs - 1) / now.age, whole.ticks / now.age
        overview.edge.revise(self._parts.task, whole)
        if (units := self._subjects.losses.units) is not None and whole.ticks:
            overview.unit = units.item(at)
        self._subjects.choose_classes()
        self._parts.part("record", Record).fade()
        for factor, mix in sorted(overview.mixes.items()):
            if shift := mix.revise(factor, now, whole.reference):
                overview.shift, overview.shifted_at = shift, now.age
                self.warnings.notices.append(MixShifted(**self._batch.at(at), shift=shift))
        if now.age > overview.shifted_at + _SHIFT_SHOWN_TICKS:
            overview.shift = None
        self.warnings.restate(at)

    def _accept_new_levels(self, at: int) -> None:
        if not (patience := self._settings.accept_after_ticks):
            return
        for subject in map(Subject.parse, sorted(self._overview.warned)):
            waited = self._subjects.moment(at).age - self._parts.watch(subject).alarm().trouble.age
            if subject.kind not in ("objective", "naive") and waited >= patience:
                self.warnings.close(subject, at)
                self._overview.edge = Edge() if subject == WHOLE else self._overview.edge

    def _forget_withdrawn_objectives(self) -> None:
        stated = set(map(str, self._subjects.objectives))
        for name in sorted(key.removeprefix("weights ") for key in self._parts.names() if key.startswith("weights ")):
            if name not in stated:
                self.warnings.close(Subject("objective", name), 0)
                self._parts.drop(f"weights {name}")


def view(parts: Parts, settings: FitnessSettings, age: int, *, profile: bool) -> dict[str, Any]:
    """The standard judge's fields of `Score`."""
    stated, overview = settings.objectives or [], parts.overview
    declines = [it for it in parts.declines() if it.objective in (None, "naive", *stated)]
    measure = "mae" if parts.task == "numbers" else MEASURES[parts.task]
    strata = list(parts.part("record", Record).view()) if profile else []
    return {
        "task": parts.task,
        "declining": [""] if declines else [],
        "declines": declines,
        "shift": overview.shift,
        "beats_naive": overview.edge.beats_naive(parts.task, age),
        "unmeasured": [text for text in stated if age and not parts.watch(Subject("objective", text)).ticks],
        "profile": Profile(measure=measure, strata=strata, inflation=parts.watch(WHOLE).noise.measured_runs)
        if strata
        else None,
    }
