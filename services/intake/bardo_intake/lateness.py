"""A tick is too late when, on its first arrival, it sorts before what was scored `limit` ticks ago.

Tick ids may be sparse, so lateness counts scored ticks. To keep the state small, the high-water mark is
remembered ten times in each `limit` ticks, at counts that do not depend on how ticks were batched.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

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

    @property
    def scored(self) -> int:
        return self.newest.scored

    def is_late(self, tick: TickId, time: float | None) -> bool:
        if isinstance(tick, int):
            return self.floor.tick is not None and tick < self.floor.tick
        return time is not None and self.floor.time is not None and time < self.floor.time

    def after(self, ticks: Sequence[TickId], times: Sequence[float | None] | None, limit: int) -> "Frontier":
        newest, marks, floor = self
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
