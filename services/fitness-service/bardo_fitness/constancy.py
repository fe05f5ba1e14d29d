"""Notices a prediction that has stuck, as a crashed feature pipeline or a default answer makes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import ne
from typing import Any

_TIMES_LONGEST_RUN = 5
_MISSES = 10


@dataclass(slots=True)
class Constancy:
    value: Any = None
    run: int = 0
    misses: int = 0
    longest: int = 0
    stuck: bool = False

    def watch(self, predicted: Sequence[Any], actual: Sequence[Any], ticks: int) -> Iterator[tuple[int, int]]:
        """Yields a tick's index with the length of the run where it sticks, and with 0 where it moves again.

        A rare class makes long runs normal, so a run must also dwarf the golem's earlier ones, and be wrong.
        """
        count, start = len(predicted), 0
        ends = bytes(map(ne, predicted, predicted[1:]))
        while start < count:
            stop = ends.find(1, start) + 1 or count
            if not start and predicted[0] != self.value:
                yield from self._end_run(0)
            if start or predicted[0] != self.value:
                self.value, self.run, self.misses, start = predicted[start], 1, 0, start + 1
            for i in range(start, stop):
                self.run += 1
                self.misses += actual[i] != self.value and actual[i] is not None
                long = self.run >= ticks and self.run >= _TIMES_LONGEST_RUN * self.longest
                if long and self.misses >= _MISSES and not self.stuck:
                    self.stuck = True
                    yield i, self.run
            if stop == count:
                return
            yield from self._end_run(stop)
            # A run that is no longer than the longest changes nothing, unless the batch ends in it.
            start = ends.find(bytes(min(self.longest, count)), stop)
            start = start if start >= 0 else ends.rfind(1) + 1

    def _end_run(self, at: int) -> Iterator[tuple[int, int]]:
        if self.stuck:
            self.stuck = False
            yield at, 0
        else:
            self.longest = max(self.longest, self.run)
