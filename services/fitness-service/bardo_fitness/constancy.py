"""Notices a prediction that has stuck, as a crashed feature pipeline or a default answer makes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
        value, run, misses, longest, stuck = self.value, self.run, self.misses, self.longest, self.stuck
        for i, guess in enumerate(predicted):
            if guess != value:
                if stuck:
                    stuck = False
                    yield i, 0
                elif run > longest:
                    longest = run
                value, run, misses = guess, 1, 0
                continue
            run += 1
            if actual[i] != guess and actual[i] is not None:
                misses += 1
            if run >= ticks and not stuck and misses >= _MISSES and run >= _TIMES_LONGEST_RUN * longest:
                stuck = True
                yield i, run
        self.value, self.run, self.misses, self.longest, self.stuck = value, run, misses, longest, stuck
