"""The losses of some of a batch's ticks."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress
from typing import NamedTuple, TypeVar

K = TypeVar("K", bound=Hashable)

SEGMENT = "segment "
"""With a column's name after it, a factor."""
COARSE = 2.0**36
"""Adding this and taking it away again rounds to a multiple of 2⁻¹⁶. Sums of such losses are exact, and so do not
depend on where a batch was cut."""


def rounded(values: Iterable[float]) -> list[float]:
    return [value + COARSE - COARSE for value in values]


class Series(NamedTuple):
    at: Sequence[int]
    """Each one's index in the batch."""
    losses: list[float]
    """From 0 to 1, so that no outlier weighs more than one miss."""
    factors: dict[str, Sequence[str | None]]
    """Each one's class, regime, segments, weekday and hour, as far as they are stated."""
    binary: bool = False
    uncapped: list[float] | None = None
    """The same losses before they were held within 0 and 1, for saying how large a breach is."""

    def part(self, start: int, stop: int) -> "Series":
        if start == 0 and stop >= len(self.losses):
            return self
        cut = slice(start, stop)
        factors = {name: levels[cut] for name, levels in self.factors.items()}
        return Series(self.at[cut], self.losses[cut], factors, self.binary, self.uncapped and self.uncapped[cut])

    def between(self, first: int, end: int) -> "Series":
        """By index in the batch."""
        return self.part(bisect_left(self.at, first), bisect_left(self.at, end))

    def rows(self, rows: Sequence[int], without: str = "") -> "Series":
        factors = {name: [levels[i] for i in rows] for name, levels in self.factors.items() if name != without}
        return Series([self.at[i] for i in rows], [self.losses[i] for i in rows], dict(factors), self.binary)

    def where(self, keep: Iterable[object], without: str = "") -> "Series":
        return self.rows(list(compress(range(len(self.losses)), keep)), without)

    def split(self, factor: str) -> dict[str, "Series"]:
        rows: dict[str, list[int]] = {}
        for i, level in enumerate(self.factors[factor]):
            if level:
                rows.setdefault(level, []).append(i)
        return {level: self.rows(own, factor) for level, own in rows.items()}

    def tallies(self, keys: Sequence[K]) -> dict[K, tuple[int, float]]:
        """For each key, its ticks and their total loss."""
        if keys and keys[0] == keys[-1] and keys.count(keys[0]) == len(keys):
            return {keys[0]: (len(keys), sum(self.losses))}
        counts = Counter(keys)
        totals: dict[K, float] = dict.fromkeys(counts, 0.0)
        if self.binary:
            totals |= Counter(compress(keys, self.losses))
        else:
            for key, loss in zip(keys, self.losses, strict=True):
                totals[key] += loss
        return {key: (count, totals[key]) for key, count in counts.items()}
