"""Judges a batch: one watch on the whole golem, and one on each rare class, named score, segment and objective.

Fitness is 1 while a proven edge over the naive forecaster holds. It falls only while a warning is open, to the share of
that edge which is left. All that is learned is revised at fixed ages, so batches may be cut anywhere.
"""

from collections import defaultdict
from collections.abc import Iterator
from math import log, sqrt
from typing import Any

from bardo_contracts.findings import Decline, Profile
from bardo_contracts.fitness import DeclineCleared, DeclineWarned, MixShifted, Notice, Span
from bardo_contracts.limits import MAX_NAMED_SCORES
from bardo_contracts.objectives import Objective
from bardo_contracts.settings import DeclineSettings, FitnessSettings
from bardo_fitness.measuring import Batch, Measured
from bardo_fitness.standard import objectives
from bardo_fitness.standard.edge import RARE, TOLERANCE, Edge, fitness_of
from bardo_fitness.standard.losses import MEASURES, Column, Scales
from bardo_fitness.standard.memory import NAIVE, WHOLE, Parts, Subject
from bardo_fitness.standard.reference import CLASS, OTHER, logistic, logit
from bardo_fitness.standard.series import Series, rounded
from bardo_fitness.standard.traffic import Mix, Record, Segments
from bardo_fitness.standard.watch import SEGMENT, Alarm, Course, Moment, Terms, next_revision

_MAX_WATCHED_CLASSES = 8
_SHIFT_SHOWN_TICKS = 5_000
_FATAL = ("whole", "recall", "naive", "objective")
"""The kinds of warning that lower fitness."""


class Judgement:
    def __init__(
        self, parts: Parts, batch: Batch, regimes: list[str] | None, measured: Measured, settings: DeclineSettings
    ) -> None:
        self.fitness: list[float] = []
        self.notices: list[Notice] = []
        self.declines: list[tuple[int, Decline | None]] = [(0, it)] if (it := parts.overview.gravest) else []
        self._parts, self._batch, self._regimes, self._settings = parts, batch, regimes, settings
        self._task, self._overview, self._whole = parts.task, parts.overview, parts.watch(WHOLE)
        self._losses = parts.part("scales", Scales).losses(self._task, batch, measured)
        classes = self._task == "labels" and len(batch.dimensions) == 1
        factors = parts.part("segments", Segments).factors(batch, regimes, classes=classes)
        count = len(batch.ticks.tick)
        self._all = Series(range(count), [0.0] * count, factors)
        self._series = self._of(self._losses.own)._replace(binary=classes)
        self._objectives = {
            it: objectives.series_of(it, parts.weights(it), self._task, batch, self._losses)
            for it in map(Objective.parse, batch.settings.objectives or ())
        }
        self._withdraw_objectives()
        start = 0
        while start < count:
            end = min(count, self._overview.revision - batch.age)
            start = self._judge(start, end)
            if batch.age + start == self._overview.revision:
                self._revise(start - 1)

    def _of(self, losses: Column) -> Series:
        series = self._all._replace(losses=losses)  # type: ignore[arg-type]
        return series.where([loss is not None for loss in losses]) if None in losses else series

    def _judge(self, start: int, end: int) -> int:
        """Judges ticks up to `end`, or to the first alarm of the whole golem, and gives the index after the last."""
        excesses = {it: self._excess(it) for it in map(Subject.parse, self._overview.warned) if it.kind in _FATAL}
        before, series = self._excess(WHOLE), self._series.between(start, end)
        courses = {
            WHOLE: self._whole.run(
                series,
                Terms(self._moment, stricter=_easing(self._overview.judged_share), wary=self._task != "probabilities"),
                until_alarm=True,
            )
        }
        if courses[WHOLE].alarms:
            end = courses[WHOLE].alarms[0].at + 1
            series = series.between(start, end)
        for subject, part, terms in self._subjects(series, start, end):
            if part.losses:
                courses[subject] = self._parts.watch(subject).run(part, terms)
        self._count(series, start, end)
        of_whole = dict(courses[WHOLE].excesses)
        alarms = sorted((alarm.at, it != WHOLE, it, alarm) for it, course in courses.items() for alarm in course.alarms)
        for at, _, subject, alarm in alarms:
            earlier = (of_whole[i] for i in range(at, start - 1, -1) if i in of_whole)
            self._announce(subject, alarm, next(earlier, before))
        self._set_fitness(excesses, {it: course for it, course in courses.items() if it.kind in _FATAL}, start, end)
        if courses[WHOLE].alarms:
            self._end_or_begin_episode()
        return end

    def _subjects(self, series: Series, start: int, end: int) -> Iterator[tuple[Subject, Series, Terms]]:
        batch, overview = self._batch, self._overview
        terms = Terms(self._moment, runs_a_tick=overview.runs_a_tick)
        for name, share in overview.classes.items():
            sparse = terms._replace(stricter=_easing(share))
            for kind, side in (("recall", "actual"), ("precision", "predicted"))[: 1 + (share < RARE)]:
                labels = batch.cells(side, batch.dimensions[0])[start:end]
                yield Subject(kind, name), series.where([it == name for it in labels], CLASS), sparse
        for name, scores in self._named_scores(start, end):
            yield Subject("score", name), scores, terms
        for factor in (factor for factor in series.factors if factor.startswith(SEGMENT)):
            for name, part in series.split(factor).items():
                yield Subject("segment", name), part, terms._replace(stricter=1.0)
        terms = terms._replace(reach=objectives.REACH, stricter=objectives.STRICTER)
        for objective, part in self._objectives.items():
            limited = terms._replace(limit=objectives.limit_of(objective))
            yield Subject("objective", str(objective)), part.between(start, end), limited
        if self._task in TOLERANCE and (overview.edge.fitness < 1 or str(NAIVE) in overview.warned):
            yield NAIVE, self._against_naive(series), terms._replace(limit=(1 + TOLERANCE[self._task]) / 2, wary=True)

    def _named_scores(self, start: int, end: int) -> Iterator[tuple[str, Series]]:
        known, columns = self._overview.scores, self._batch.ticks.scores or {}
        found = {name: [it is not None for it in scores[start:end]] for name, scores in columns.items()}
        for _, name in sorted((given.index(True), name) for name, given in found.items() if any(given)):
            if name not in known and len(known) < MAX_NAMED_SCORES:
                known.append(name)
            if name in known:
                losses = rounded(1 - score for score in columns[name][start:end] if score is not None)
                yield name, self._all.part(start, end).where(found[name])._replace(losses=losses)

    def _against_naive(self, series: Series) -> Series:
        """A model that tells classes apart may lose to repeating the last outcome. It need only beat chance."""
        edge, baselines = self._overview.edge, (self._batch.ticks.baseline or {}).values()
        least, gains = self._losses.least, self._losses.naive_gains
        strict = (
            self._task == "numbers" or len(self._batch.dimensions) > 1 or (edge.guessing and edge.naive < edge.chance)
        )
        rivals: list[Any] = [edge.chance] * len(series.at)
        for n, i in enumerate(series.at) if gains else ():
            if gains and (strict or any(cells[i] is not None for cells in baselines)):
                rivals[n] = least[i] if least else 1 - (gains[i] or 0.0)
        for rival in rivals:
            self._overview.rival_lately += 0.02 * (rival - self._overview.rival_lately)
        gaps = rounded((1 + own - rival) / 2 for own, rival in zip(series.losses, rivals, strict=True))
        return Series(series.at, gaps, {})

    def _count(self, series: Series, start: int, end: int) -> None:
        overview, naive, amounts = self._overview, self._losses.naive_gains, self._losses.amounts
        if naive:
            overview.edge.new_ticks += len(series.at)
            overview.edge.new_total += len(series.at) - sum(filter(None, naive[start:end]))
        self._parts.part("record", Record).add(series, [amounts[i] or 0.0 for i in series.at] if amounts else None)
        for factor, levels in self._all.factors.items():
            if (factor == CLASS or factor.startswith(SEGMENT)) and any(levels[start:end]):
                overview.mixes.setdefault(factor, Mix()).count(levels[start:end])

    def _announce(self, subject: Subject, alarm: Alarm, of_whole: float | None) -> None:
        warned = self._overview.warned
        if alarm.warned:
            own = subject.kind in ("whole", "objective")
            announced = warned[str(subject)] = own or (
                of_whole is None if subject == NAIVE else self._parts.stands_out(alarm.trouble.excess, of_whole)
            )
        else:
            announced = warned.pop(str(subject))
        if not announced:
            return
        decline = self._parts.decline(subject, alarm)
        self.notices.append(
            self._warning(alarm, decline) if alarm.warned else self._cleared(alarm.at, decline, "recovered")
        )
        if alarm.warned and not self._overview.gravest:
            self._note_gravest(alarm.at, decline)
        elif not any(warned.values()):
            self._note_gravest(alarm.at, None)

    def _end_or_begin_episode(self) -> None:
        """What fell with the whole starts afresh when that recovers, and warns for itself if it is still bad."""
        self._parts.drop("record")
        warned = self._overview.warned
        for subject in [] if self._whole.trouble else [it for it, announced in warned.items() if not announced]:
            self._parts.watch(Subject.parse(subject)).rearm()
            del warned[subject]

    def _set_fitness(
        self, excesses: dict[Subject, float | None], courses: dict[Subject, Course], start: int, end: int
    ) -> None:
        changes = defaultdict(list)
        for subject, course in courses.items():
            for at, excess in course.excesses:
                changes[at].append((subject, excess))
        for at in sorted(changes):
            self.fitness += [self._fitness(excesses)] * (at - start) if at > start else []
            excesses.update(changes[at])
            start = at
        self.fitness += [self._fitness(excesses)] * (end - start)

    def _fitness(self, excesses: dict[Subject, float | None]) -> float:
        edge, left, lost_recall = self._overview.edge, 1.0, 0.0
        for (kind, _), excess in sorted(excesses.items()) if len(excesses) > 1 else excesses.items():
            if excess is None or excess <= 0:
                continue
            if kind == "recall":
                lost_recall += excess
            else:
                left = min(left, edge.left(self._task, excess) if kind == "whole" else 0.0)
        return min(edge.fitness, fitness_of(min(left, edge.left_of_recalls(lost_recall))))

    def _revise(self, at: int) -> None:
        overview, now = self._overview, self._moment(at)
        self._accept_new_levels(at)
        overview.revision = next_revision(now.age)
        overview.edge.revise(self._task, whole := self._whole)
        overview.runs_a_tick = (whole.noise.measured_runs - 1) / now.age
        overview.rival = overview.rival_lately
        if self._losses.units and whole.ticks:
            overview.unit = self._losses.units[at]
        overview.judged_share = whole.ticks / now.age
        overview.classes = self._classes_to_watch()
        self._parts.part("record", Record).fade()
        usual = logit(whole.reference.usual)
        losses = {
            name: logistic(usual + it) - logistic(usual) for name, it in whole.reference.effects.get(CLASS, {}).items()
        }
        for factor, mix in sorted(overview.mixes.items()):
            if shift := mix.revise(factor, now, losses):
                overview.shift, overview.shifted_at = shift, now.age
                self.notices.append(MixShifted(**self._batch.at(at), shift=shift))
        if now.age > overview.shifted_at + _SHIFT_SHOWN_TICKS:
            overview.shift = None
        if overview.warned or overview.gravest:
            self._note_gravest(at, next(iter(self._parts.declines()), None))

    def _classes_to_watch(self) -> dict[str, float]:
        """Those whose collapse the whole would hide: clearly rarer than the commonest."""
        known, watched = self._whole.reference.known.get(CLASS, {}), self._overview.classes
        ticks = sum(count for count, _ in known.values())
        shares = {name: count / ticks for name, (count, _) in known.items() if name != OTHER}
        top = max(shares.values(), default=0.0)
        minor = [name for name, it in shares.items() if top - it > max(0.3 * top, 3 * sqrt((top + it) / ticks))]
        warned = [name for kind, name in map(Subject.parse, self._overview.warned) if kind in ("recall", "precision")]
        wanted = sorted(minor, key=lambda name: (name not in watched, -shares[name], name))[:_MAX_WATCHED_CLASSES]
        chosen = {name: shares.get(name, 0.0) for name in sorted({*warned, *(() if OTHER in known else wanted)})}
        self._parts.drop(*(Subject(kind, name) for name in watched.keys() - chosen for kind in ("recall", "precision")))
        return {
            name: min(share, RARE / 2) if name in warned and watched[name] < RARE else share
            for name, share in chosen.items()
        }

    def _accept_new_levels(self, at: int) -> None:
        patience, age = self._settings.accept_after_ticks, self._moment(at).age
        for subject in map(Subject.parse, sorted(self._overview.warned)) if patience else ():
            alarm = self._parts.watch(subject).alarm()
            if patience and subject.kind not in ("objective", "naive") and age - alarm.trouble.age >= patience:
                self._close(subject, at)
                if subject == WHOLE:
                    self._whole, self._overview.edge = self._parts.watch(WHOLE), Edge()

    def _withdraw_objectives(self) -> None:
        """Forgets those that the owner no longer states."""
        stated = {str(objective) for objective in self._objectives}
        for kind, name in (Subject.parse(key) for key in sorted(self._parts.names()) if key.startswith("weights ")):
            if name not in stated:
                self._close(Subject("objective", name), 0)
                self._parts.drop(Subject(kind, name))

    def _close(self, subject: Subject, at: int) -> None:
        if self._overview.warned.pop(str(subject), False):
            decline = self._parts.decline(subject, self._parts.watch(subject).alarm())
            self.notices.append(self._cleared(at, decline, "new_level"))
            self._note_gravest(at, next(iter(self._parts.declines()), None))
        self._parts.drop(subject)

    def _note_gravest(self, at: int, decline: Decline | None) -> None:
        self._overview.gravest = decline
        self.declines.append((self._batch.age + at + 1, decline))

    def _excess(self, subject: Subject) -> float | None:
        trouble = self._parts.watch(subject).trouble
        return trouble.excess if trouble else None

    def _moment(self, at: int) -> Moment:
        ticks = self._batch.ticks
        return Moment(ticks.tick[at], self._batch.age + at + 1, ticks.time[at] if ticks.time else None)

    def _warning(self, alarm: Alarm, decline: Decline) -> DeclineWarned:
        first, last, trouble = alarm.since, self._moment(alarm.at), alarm.trouble
        if first.time is not None and last.time is not None:
            span = Span(axis="time", start=first.time, end=last.time)
        elif isinstance(first.tick, int) and isinstance(last.tick, int):
            span = Span(axis="tick", start=first.tick, end=last.tick)
        else:
            span = Span(axis="tick", start=first.age, end=last.age)
        shares = decline.measure in ("accuracy", "recall", "precision", "f1", "auc", "score", "win_rate")
        return DeclineWarned(
            **self._batch.at(alarm.at),
            regime=self._regimes[alarm.at] if self._regimes else "",
            usual_accuracy=decline.was if shares else 1 - trouble.was,
            recent_accuracy=decline.now if shares else max(0.0, 1 - trouble.was - trouble.excess),
            recent_ticks=alarm.ticks,
            span=span,
            decline=decline,
        )

    def _cleared(self, at: int, decline: Decline, why: Any) -> DeclineCleared:
        regime = self._regimes[at] if self._regimes else ""
        return DeclineCleared(**self._batch.at(at), regime=regime, why=why, decline=decline)


def _easing(share: float) -> float:
    """A watch that sees few of the ticks has few chances to warn falsely, and so needs less evidence."""
    return 0.4 * log(max(0.01, share)) if share < 0.5 else 0.0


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
