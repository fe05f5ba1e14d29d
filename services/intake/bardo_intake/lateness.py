"""A tick is too late when, on its first arrival, it sorts before what was scored `limit` ticks ago.

Tick ids may be sparse, so lateness counts the scored ticks that moved the mark: a backfill does not make its own
later rows late. To keep the state small, the mark is remembered ten times in each `limit` ticks, at counts that
do not depend on how ticks were batched.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from operator import lt
from typing import Any, NamedTuple

from bardo_contracts.values import TickId


def highest(so_far: int | None, ticks: Sequence[TickId]) -> int | None:
    """The highest whole-number tick, if there is one."""
    with suppress(TypeError):  # Numbers mixed with text do not compare.
        ticks = [max(ticks)]
    return max((tick for tick in (so_far, *ticks) if type(tick) is int), default=None)


class Mark(NamedTuple):
    scored: int = 0
    tick: int | None = None
    time: float | None = None


class Frontier(NamedTuple):
    newest: Mark = Mark()
    marks: tuple[Mark, ...] = ()
    floor: Mark = Mark()

    def is_late(self, tick: TickId, time: float | None) -> bool:
        if isinstance(tick, int):
            return self.floor.tick is not None and tick < self.floor.tick
        return time is not None and self.floor.time is not None and time < self.floor.time

    def after(self, ticks: Sequence[TickId], times: Sequence[float | None] | None, limit: int) -> "Frontier":
        newest, marks, floor = self
        ticks, times = _advancing(newest, ticks, times)
        step, start = limit // 10, 0
        while start < len(ticks):
            stop = min(len(ticks), start + step - newest.scored % step)
            moments = [time for time in (newest.time, *(times or ())[start:stop]) if time is not None]
            newest = Mark(
                newest.scored + stop - start, highest(newest.tick, ticks[start:stop]), max(moments, default=None)
            )
            if newest.scored % step == 0:
                marks += (newest,)
                while marks[0].scored <= newest.scored - limit:
                    floor, marks = marks[0], marks[1:]
            start = stop
        return Frontier(newest, marks, floor)


def _advancing(
    newest: Mark, ticks: Sequence[Any], times: Sequence[float | None] | None
) -> tuple[Sequence[TickId], Sequence[float | None] | None]:
    with suppress(TypeError):
        rising = type(ticks[0]) is int and (newest.tick is None or newest.tick < ticks[0])
        if rising and all(map(lt, ticks, islice(ticks, 1, None))):
            return ticks, times
    kept, number, moment = [], newest.tick, newest.time
    for tick, time in zip(ticks, times or [None] * len(ticks), strict=True):
        if isinstance(tick, int):
            behind = number is not None and tick < number
            number = number if behind else tick
        else:
            behind = time is not None and moment is not None and time < moment
        if not behind:
            kept.append((tick, time))
            moment = moment if time is None else max(time, moment or time)
    return [tick for tick, _ in kept], [time for _, time in kept]
