"""A sequential test of one series of losses: is it worse than like ticks were, or than a limit?

Four CUSUMs run side by side, each adding up the log-likelihood ratio for a fall of one size. Steps are divided by
the measured noise, so that runs of errors count for less and graded losses for more. After a warning, a CUSUM in
the other direction waits for the old level.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from math import exp, expm1, log, log1p, sqrt
from operator import sub
from typing import Any, NamedTuple

from bardo_fitness.standard.falls import FAST_TICKS, NEAR_ENOUGH, SLOW_TICKS, Moment, Stretch, Trouble
from bardo_fitness.standard.noise import Noise
from bardo_fitness.standard.reference import Reference, logit
from bardo_fitness.standard.series import Series, rounded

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
    excesses: list[tuple[int, float | None]]
    """By index in the batch, the discounted excess while there is a warning, and None where it ends."""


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
        course, start = Course([], []), 0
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
        usual: Any = self.reference.expected(part)
        judged, was_warned, found = part, self.trouble is not None, None
        if None in usual:
            judged, usual = part.where(it is not None for it in usual), [it for it in usual if it is not None]
        if usual:
            expected = usual if terms.limit is None else rounded([min(0.9999, max(0.0001, terms.limit))]) * len(usual)
            if was_warned:
                found = self._look_for_recovery(judged, expected, terms, course)
            else:
                found = self._look_for_fall(judged, expected, terms)
                losses = judged.losses if found is None else judged.losses[: found + 1]
                self.noise.add(losses, list(map(sub, losses, usual)), binary=judged.binary)
            if found is not None:
                part = part.between(0, judged.at[found] + 1)
        self.reference.hold(part)
        if found is not None:
            course.alarms.append(self.alarm(part.at[-1], warned=not was_warned))
            course.excesses.append((part.at[-1], None if was_warned else course.alarms[-1].trouble.discounted))
            if was_warned:
                self.rearm()
        return len(part.losses)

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
            age = terms.moment(latest.at[-1]).age if terms.wary else None
            self.noise.allow(1 + terms.runs_a_tick * self.ticks, age)
        levels = {factor: levels[-1] for factor, levels in latest.factors.items()}
        self.reference.learn(levels, self.inflation, in_doubt=in_doubt)
        self.revision = next_revision(self.ticks)

    def _is_in_doubt(self) -> bool:
        """A young golem's evidence is discounted for runs that it may not have. That must not hide a collapse."""
        fresh = self.stretch is not None and self.stretch.ticks < SLOW_TICKS
        evidence = self.sums[1] * (self.noise.runs / self.noise.measured_runs if fresh else 1)
        return self.trouble is not None or evidence > _IN_DOUBT

    def _steps(
        self, falls: Sequence[float], dispersion: float, expected: list[float], terms: Terms
    ) -> tuple[list[float], Iterator[list[float]]]:
        """For falls of these sizes: the evidence of a whole loss, and what each tick takes away from it."""
        usual, sizes = self.reference.usual, [fall * terms.reach * sqrt(dispersion) for fall in falls]
        caution = exp(min(3, _CAUTION * self.error / (usual * (1 - usual)))) if terms.limit is None else 1.0
        pairs = [(min(1 / (dispersion * self.noise.runs), _LARGEST_STEP / size), size) for size in sizes]
        drifts = {}
        for loss in set(expected):
            allowed = loss * caution / (1 - loss + loss * caution)
            drifts[loss] = [gain * log1p(allowed * expm1(size)) for gain, size in pairs]
        each = repeat(drifts[expected[0]]) if len(drifts) == 1 else map(drifts.__getitem__, expected)
        return [gain * size for gain, size in pairs], each

    def _look_for_fall(self, series: Series, expected: list[float], terms: Terms) -> int | None:
        (gain_a, gain_b, gain_c, gain_d), drifts = self._steps(_FALLS, self.noise.dispersion, expected, terms)
        threshold = _THRESHOLD + terms.stricter + 1.2 * log(max(1, self.revision / _LONG_LIFE_TICKS))
        (a, b, c, d), zero, found = self.sums, -1, None
        # This loop is most of the judge's cost, which is why the four sums are spelled out.
        for i, (loss, (drift_a, drift_b, drift_c, drift_d)) in enumerate(zip(series.losses, drifts, strict=False)):
            if loss:
                a, b = a + (gain_a * loss - drift_a), b + (gain_b * loss - drift_b)
                c, d = c + (gain_c * loss - drift_c), d + (gain_d * loss - drift_d)
                found = i if a > threshold or b > threshold or c > threshold or d > threshold else None
            else:
                a, b = a - drift_a, b - drift_b
                c, d = c - drift_c, d - drift_d
            if a < 0.0:
                a = 0.0
            if b <= 0.0:
                b = 0.0
                zero = zero if found is not None else i
            if c < 0.0:
                c = 0.0
            if d < 0.0:
                d = 0.0
            if found is not None:
                break
        self.sums, self.stretch = [a, b, c, d], self.stretch if zero < 0 else None
        end = len(expected) if found is None else found + 1
        self._extend(series.part(zero + 1, end), expected[zero + 1 : end], terms)
        if found is not None and (stretch := self.stretch):
            excess, age = stretch.excess / stretch.ticks, terms.moment(series.at[found]).age
            self.trouble = Trouble(
                stretch.expected / stretch.ticks, excess, excess, min(stretch.ticks, SLOW_TICKS), age
            )
            # Until it is measured, the fall is taken to have made the losses vary more.
            self.trouble.dispersion = min(1.0, 4 * self.noise.dispersion)
            self.trouble.variance = 2 * self.noise.variance
        return found

    def _look_for_recovery(self, series: Series, expected: list[float], terms: Terms, course: Course) -> int | None:
        trouble, found = self.trouble, None
        assert trouble
        dispersion = max(trouble.dispersion, self.noise.dispersion)
        (gain,), drifts = self._steps([trouble.near], dispersion, expected, terms)
        rebound = _REBOUND * sqrt(dispersion * self.noise.runs / (2 * FAST_TICKS))
        rows = zip(series.at, series.losses, series.uncapped or series.losses, drifts, expected, strict=False)
        for i, (at, loss, value, (drift,), usual) in enumerate(rows):
            trouble.follow(loss - usual, value - usual, rebound)
            trouble.recovery = max(0.0, trouble.recovery + (drift - gain * loss))
            if trouble.recovery > _RECOVERY_THRESHOLD:
                found = i
                break
            course.excesses.append((at, trouble.discounted))
        end = len(expected) if found is None else found + 1
        self._extend(series.part(0, end), expected[:end], terms)
        return found

    def _extend(self, series: Series, expected: list[float], terms: Terms) -> None:
        if expected:
            self.stretch = self.stretch or Stretch(terms.moment(series.at[0]))
            self.stretch.extend(series, expected)
