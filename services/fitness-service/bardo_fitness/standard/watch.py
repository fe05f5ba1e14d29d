"""A sequential test of one series of losses: is it worse than like ticks were, or than a limit?

Four CUSUMs run side by side, each adding up the log-likelihood ratio for a fall of one size. Steps are divided by
the measured noise, so that runs of errors count for less and graded losses for more. After a warning, a CUSUM in
the other direction waits for the old level.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import exp, expm1, log, log1p, sqrt
from typing import NamedTuple

from bardo_fitness.arrays import Coded, Flags, Floats, np
from bardo_fitness.standard.falls import FAST_TICKS, NEAR_ENOUGH, SLOW_TICKS, Moment, Stretch, Trouble
from bardo_fitness.standard.noise import Noise
from bardo_fitness.standard.reference import Reference, logit
from bardo_fitness.standard.series import COARSE, Series

_FALLS = (0.47, 0.92, 1.6, 2.5)
"""Log odds ratios: of 1.6, 2.5, 5 and 12."""
_THRESHOLD = 12.0
_LONG_LIFE_TICKS = 6_000
"""Past this the threshold rises slowly, or a golem that lives long enough would be warned by chance."""
_IN_DOUBT = 4.0
"""With this much evidence, new ticks are not learned from."""
_LARGEST_STEP = 3.5
_CAUTION = 1.0
"""Standard errors of the reference that are added to what is expected."""
_RECOVERY_THRESHOLD = 4.0
_REBOUND = 3.5
"""By how many standard errors the latest losses must lie under a fall's mean for that mean to start again."""
_GAIN_GRID, _DRIFT_GRID = 2.0**32, 2.0**16
"""Adding one and taking it away again rounds to a multiple of 2⁻²⁰, or of 2⁻³⁶. Evidence then adds up exactly."""


def next_revision(ticks: int) -> int:
    """Soon in a young golem, where each tick teaches much, and seldom in an old one, since revising takes time."""
    return ticks + max(10, min(400, ticks // 4), min(1_000, ticks // 25))


class Terms(NamedTuple):
    """What a watch is told from outside."""

    moment: Callable[[int], Moment]
    limit: float | None = None
    """The loss to test against, in place of the watch's own past."""
    reach: float = 1.0
    """Under 1, it looks for smaller falls."""
    stricter: float = 0.0
    """Added to the threshold."""
    wary: bool = False
    """Whether runs of errors are assumed until they are disproved."""
    runs_a_tick: float = 0.0
    """For a watch on a part of the ticks: how much each tick that it has seen adds to its allowance for runs."""


class Alarm(NamedTuple):
    at: int
    warned: bool
    """False for a recovery."""
    trouble: Trouble
    since: Moment
    ticks: int
    mostly_in: str | None


class Course(NamedTuple):
    alarms: list[Alarm]
    at: list[int]
    excesses: list[float | None]
    """From each of those indexes in the batch on: the discounted excess during a warning, and None where it ends."""


@dataclass(slots=True)
class Watch:
    reference: Reference = field(default_factory=Reference)
    noise: Noise = field(default_factory=Noise)
    ticks: int = 0
    revision: int = 10
    sums: list[float] = field(default_factory=lambda: [0.0] * len(_FALLS))
    stretch: Stretch | None = None
    trouble: Trouble | None = None

    @property
    def inflation(self) -> float:
        return self.noise.dispersion * self.noise.runs

    @property
    def error(self) -> float:
        """The standard error of the usual loss."""
        usual = self.reference.usual
        return sqrt(self.inflation * usual * (1 - usual) / (self.reference.ticks + 1))

    def run(self, series: Series, terms: Terms, *, until_alarm: bool = False) -> Course:
        course, start = Course([], [], []), 0
        while start < len(series.losses) and not (until_alarm and course.alarms):
            part = series.part(start, start + self.revision - self.ticks)
            count = self._take(part, terms, course)
            self.ticks, start = self.ticks + count, start + count
            if self.ticks == self.revision:
                self._revise(part, terms)
        return course

    def alarm(self, at: int = -1, *, warned: bool = True) -> Alarm:
        """How the open warning stands."""
        assert self.trouble
        assert self.stretch
        return Alarm(
            at,
            warned,
            replace(self.trouble),
            self.stretch.since,
            self.stretch.ticks,
            self.stretch.mostly_in(self.noise.dispersion),
        )

    def rearm(self) -> None:
        self.sums, self.stretch, self.trouble = [0.0] * len(_FALLS), None, None
        self.reference.forget_fault()

    def _take(self, part: Series, terms: Terms, course: Course) -> int:
        """Takes ticks up to the first alarm, and says how many."""
        was_warned = self.trouble is not None
        found = self._test(part, terms, course) if self.reference.ticks else None
        if found is not None:
            part = part.between(0, found + 1)
        self.reference.hold(part)
        if found is not None:
            course.alarms.append(alarm := self.alarm(part.at.item(-1), warned=not was_warned))
            course.at.append(alarm.at)
            course.excesses.append(None if was_warned else alarm.trouble.discounted)
            if was_warned:
                self.rearm()
        return len(part.losses)

    def _test(self, series: Series, terms: Terms, course: Course) -> int | None:
        """The index in the batch of the first alarm, among the ticks of which a loss is expected."""
        losses, codes = self.reference.expected(series)
        if None in losses:
            met = np.array([loss is not None for loss in losses])[codes]
            series, codes = series.where(met), codes[met]
            if not len(codes):
                return None
        expected = Coded([loss or 0.5 for loss in losses], codes)
        each = usual = np.array(expected.values)[codes]
        if terms.limit is not None:
            limit = min(0.9999, max(0.0001, terms.limit)) + COARSE - COARSE
            expected, each = Coded([limit], codes), np.full(len(codes), limit)
        if self.trouble:
            found = self._look_for_recovery(series, expected, each, terms, course)
        else:
            found = self._look_for_fall(series, expected, each, terms)
            taken = series.losses if found is None else series.losses[: found + 1]
            self.noise.add(taken, taken - usual[: len(taken)])
        return None if found is None else series.at.item(found)

    def _revise(self, latest: Series, terms: Terms) -> None:
        in_doubt = terms.limit is None and self._is_in_doubt()
        if (trouble := self.trouble) and self.stretch:
            # Losses may vary more than before the fall, and a small fall must not pass for its own recovery.
            level = min(0.99, max(0.01, trouble.was + self.stretch.excess / self.stretch.ticks))
            trouble.dispersion = min(1.0, trouble.variance / (level * (1 - level)))
            fall = (logit(level) - logit(trouble.was)) / sqrt(max(trouble.dispersion, self.noise.dispersion))
            trouble.near = min(NEAR_ENOUGH, max(NEAR_ENOUGH / 3, 0.6 * fall / terms.reach))
        else:
            if not in_doubt:
                self.noise.measure()
            age = terms.moment(latest.at.item(-1)).age if terms.wary else None
            self.noise.allow(1 + terms.runs_a_tick * self.ticks, age)
        levels = {factor: levels.values[levels.codes[-1]] for factor, levels in latest.factors.items()}
        self.reference.learn(levels, self.inflation, in_doubt=in_doubt)
        self.revision = next_revision(self.ticks)

    def _is_in_doubt(self) -> bool:
        """A young golem's evidence is discounted for runs that it may not have. That must not hide a collapse."""
        fresh = self.stretch is not None and self.stretch.ticks < SLOW_TICKS
        evidence = self.sums[1] * (self.noise.runs / self.noise.measured_runs if fresh else 1)
        return self.trouble is not None or evidence > _IN_DOUBT

    def _steps(
        self, falls: Sequence[float], dispersion: float, losses: Floats, expected: Coded[float], terms: Terms
    ) -> Floats:
        """For a fall of each of these sizes, a row of the evidence of each tick."""
        usual, unit, rows = self.reference.usual, sqrt(dispersion), []
        caution = exp(min(3, _CAUTION * self.error / (usual * (1 - usual)))) if terms.limit is None else 1.0
        allowed = [loss * caution / (1 - loss + loss * caution) for loss in expected.values]
        for fall in falls:
            size = fall * terms.reach * unit
            gain, rise = min(1 / (dispersion * self.noise.runs), _LARGEST_STEP / size), expm1(size)
            rows.append(row := [gain * size + _GAIN_GRID - _GAIN_GRID])
            for loss in allowed:
                row.append(gain * log1p(loss * rise) + _DRIFT_GRID - _DRIFT_GRID)
        table = np.array(rows)
        steps: Floats = table[:, :1] * losses
        steps -= table[:, 1:] if len(allowed) == 1 else table[:, 1:].take(expected.codes, axis=1)
        return steps

    def _look_for_fall(self, series: Series, expected: Coded[float], each: Floats, terms: Terms) -> int | None:
        sums = _cusums(self.sums, self._steps(_FALLS, self.noise.dispersion, series.losses, expected, terms))
        threshold = _THRESHOLD + terms.stricter + 1.2 * log(max(1, self.revision / _LONG_LIFE_TICKS))
        over = sums > threshold
        found = _first(over.any(axis=0) & (series.losses > 0)) if np.count_nonzero(over) else None
        end = len(each) if found is None else found + 1
        start = (sums[1, :found] == 0.0).tobytes().rfind(1) + 1
        self.sums, self.stretch = sums[:, end - 1].tolist(), None if start else self.stretch
        if start < end:
            self._extend(series.part(start, end), each[start:end], terms)
        if found is not None and (stretch := self.stretch):
            excess, age = stretch.excess / stretch.ticks, terms.moment(series.at.item(found)).age
            self.trouble = Trouble(
                stretch.expected / stretch.ticks, excess, excess, min(stretch.ticks, SLOW_TICKS), age
            )
            # Until it is measured, the fall is taken to have made the losses vary more.
            self.trouble.dispersion = min(1.0, 4 * self.noise.dispersion)
            self.trouble.variance = 2 * self.noise.variance
        return found

    def _look_for_recovery(
        self, series: Series, expected: Coded[float], each: Floats, terms: Terms, course: Course
    ) -> int | None:
        trouble = self.trouble
        assert trouble
        dispersion = max(trouble.dispersion, self.noise.dispersion)
        recovery = _cusums(
            [trouble.recovery], -self._steps([trouble.near], dispersion, series.losses, expected, terms)
        )[0]
        if (found := _first(recovery > _RECOVERY_THRESHOLD)) is not None:
            series, each = series.part(0, found + 1), each[: found + 1]
        trouble.recovery = recovery.item(len(each) - 1)
        rebound = _REBOUND * sqrt(dispersion * self.noise.runs / (2 * FAST_TICKS))
        capped = series.losses - each
        excesses = trouble.follow(capped, capped if series.uncapped is None else series.uncapped - each, rebound)
        course.at.extend(series.at[:found].tolist())
        course.excesses.extend(excesses[:found])
        self._extend(series, each, terms)
        return found

    def _extend(self, series: Series, expected: Floats, terms: Terms) -> None:
        self.stretch = self.stretch or Stretch(terms.moment(series.at.item(0)))
        self.stretch.extend(series, expected)


def _cusums(before: list[float], steps: Floats) -> Floats:
    """Each row's running sum, floored at 0 after every step. That is the plain sum, less its lowest point below 0."""
    first = steps[:, 0]
    first += before
    sums: Floats = np.add.accumulate(steps, 1, out=steps)
    lowest = np.minimum.accumulate(sums, 1)
    sums -= np.minimum(lowest, 0.0, out=lowest)
    return sums


def _first(flags: Flags) -> int | None:
    at = flags.tobytes().find(1)
    return None if at < 0 else at
