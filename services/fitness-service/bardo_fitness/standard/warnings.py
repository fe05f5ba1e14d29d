"""Turns alarms into the notices that owners get, and keeps track of which warnings are open."""

from collections.abc import Callable
from typing import Literal

from bardo_contracts.findings import Decline
from bardo_contracts.fitness import DeclineCleared, DeclineWarned, Notice, Span
from bardo_fitness.measuring import Batch
from bardo_fitness.standard.falls import Moment
from bardo_fitness.standard.memory import NAIVE, Parts, Subject, stands_out
from bardo_fitness.standard.watch import Alarm

_SHARES = ("accuracy", "recall", "precision", "f1", "auc", "score", "win_rate")


class Warnings:
    def __init__(self, parts: Parts, batch: Batch, regimes: list[str] | None, moment: Callable[[int], Moment]) -> None:
        self.notices: list[Notice] = []
        self.gravest: list[tuple[int, Decline | None]] = [(0, it)] if (it := parts.overview.gravest) else []
        """From each age on."""
        self._parts, self._batch, self._regimes, self._moment = parts, batch, regimes, moment
        self._warned = parts.overview.warned

    def hear(self, subject: Subject, alarm: Alarm, of_whole: float | None) -> None:
        """`of_whole` is the whole golem's excess loss, if it has a warning. What only falls with it is not told."""
        if not alarm.warned:
            announced = self._warned.pop(str(subject))
        elif subject == NAIVE:
            announced = self._warned[str(subject)] = of_whole is None
        else:
            own = subject.kind in ("whole", "objective")
            announced = self._warned[str(subject)] = own or stands_out(alarm.trouble.excess, of_whole)
        if not announced:
            return
        decline = self._parts.decline(subject, alarm)
        self.notices.append(
            self._warning(alarm, decline) if alarm.warned else self._end(alarm.at, decline, "recovered")
        )
        if alarm.warned and not self._parts.overview.gravest:
            self._set_gravest(alarm.at, decline)
        elif not any(self._warned.values()):
            self._set_gravest(alarm.at, None)

    def rearm_unannounced(self) -> None:
        """What fell with the whole starts afresh when that recovers, and warns for itself if it is still bad."""
        for subject in [it for it, announced in self._warned.items() if not announced]:
            self._parts.watch(Subject.parse(subject)).rearm()
            del self._warned[subject]

    def close(self, subject: Subject, at: int) -> None:
        """Ends a watch that has not recovered, because its owner accepts the level or withdraws the objective."""
        if self._warned.pop(str(subject), False):
            decline = self._parts.decline(subject, self._parts.watch(subject).alarm())
            self.notices.append(self._end(at, decline, "new_level"))
            self.restate(at)
        self._parts.drop(subject)

    def restate(self, at: int) -> None:
        if self._warned or self._parts.overview.gravest:
            self._set_gravest(at, next(iter(self._parts.declines()), None))

    def _set_gravest(self, at: int, decline: Decline | None) -> None:
        self._parts.overview.gravest = decline
        self.gravest.append((self._batch.age + at + 1, decline))

    def _warning(self, alarm: Alarm, decline: Decline) -> DeclineWarned:
        first, last, trouble = alarm.since, self._moment(alarm.at), alarm.trouble
        if first.time is not None and last.time is not None:
            span = Span(axis="time", start=first.time, end=last.time)
        elif isinstance(first.tick, int) and isinstance(last.tick, int):
            span = Span(axis="tick", start=first.tick, end=last.tick)
        else:
            span = Span(axis="tick", start=first.age, end=last.age)
        shares = decline.measure in _SHARES
        return DeclineWarned(
            **self._batch.at(alarm.at),
            regime=self._regimes[alarm.at] if self._regimes else "",
            usual_accuracy=decline.was if shares else 1 - trouble.was,
            recent_accuracy=decline.now if shares else max(0.0, 1 - trouble.was - trouble.excess),
            recent_ticks=alarm.ticks,
            span=span,
            decline=decline,
        )

    def _end(self, at: int, decline: Decline, why: Literal["recovered", "new_level"]) -> DeclineCleared:
        regime = self._regimes[at] if self._regimes else ""
        return DeclineCleared(**self._batch.at(at), regime=regime, why=why, decline=decline)
