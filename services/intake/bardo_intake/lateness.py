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


def apart(ticks: Sequence[Any]) -> tuple[Sequence[int], Sequence[str]]:
    """The whole numbers and the text ids. Each test of all of them is one quick call."""
    with suppress(TypeError):
        sum(ticks)
        return ticks, ()
    with suppress(TypeError):
        "".join(ticks)
        return (), ticks
    return [tick for tick in ticks if isinstance(tick, int)], [tick for tick in ticks if isinstance(tick, str)]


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

    def leads_to(self, ticks: Sequence[TickId], times: Sequence[float | None] | None) -> bool:
        """Whether they are rising numbers, or text ids whose times never fall, and none is behind the newest."""
        (numbers, texts), newest = apart(ticks), self.newest
        if numbers:
            ahead = not texts and (newest.tick is None or newest.tick < numbers[0])
            return ahead and all(map(lt, numbers, islice(numbers, 1, None)))
        if times is None:
            return True
        moments: list[Any] = [*times] if newest.time is None else [newest.time, *times]
        with suppress(TypeError):  # Some state no time.
            return moments[0] is not None and sorted(moments) == moments
        return False

    def after(self, ticks: Sequence[TickId], times: Sequence[float | None] | None, limit: int) -> "Frontier":
        newest, marks, floor = self
        if not self.leads_to(ticks, times):
            ticks, times = _advancing(newest, ticks, times)
        step, start = limit // 10, 0
        while start < len(ticks):
            # Marks from more than `limit` ticks before the end would be forgotten again, so they are not made.
            steps = max(1, (len(ticks) - start - limit) // step - 1)
            stop = min(len(ticks), start + steps * step - newest.scored % step)
            numbers, moments = apart(ticks[start:stop])[0], (times or ())[start:stop]
            newest = Mark(newest.scored + stop - start, _highest(newest.tick, numbers), _highest(newest.time, moments))
            if newest.scored % step == 0:
                marks += (newest,)
                while marks[0].scored <= newest.scored - limit:
                    floor, marks = marks[0], marks[1:]
            start = stop
        return Frontier(newest, marks, floor)


def _highest(so_far: Any, values: Sequence[Any]) -> Any:
    known = [value for value in values if value is not None] if None in values else values
    return max(known if so_far is None else (so_far, *known), default=None)


def _advancing(
    newest: Mark, ticks: Sequence[Any], times: Sequence[float | None] | None
) -> tuple[Sequence[TickId], Sequence[float | None] | None]:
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
