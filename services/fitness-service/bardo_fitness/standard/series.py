"""The losses of some of a batch's ticks."""

from typing import NamedTuple, TypeAlias

from bardo_fitness.arrays import Coded, Flags, Floats, Indexes

SEGMENT = "segment "
"""With a column's name after it, a factor."""
COARSE = 2.0**36
"""Adding this and taking it away again rounds to a multiple of 2⁻¹⁶. Sums of such losses, and of their products, are
exact. So they depend neither on where a batch was cut nor on the order in which a processor adds."""

Factor: TypeAlias = Coded[str | None]


def rounded(values: Floats) -> Floats:
    return values + COARSE - COARSE


class Series(NamedTuple):
    at: Indexes
    """Each one's index in the batch."""
    losses: Floats
    """From 0 to 1, so that no outlier weighs more than one miss."""
    factors: dict[str, Factor]
    """Each one's class, regime, segments, weekday and hour, as far as they are stated."""
    uncapped: "Floats | None" = None
    """The same losses before they were held within 0 and 1, for saying how large a breach is."""

    def part(self, start: int, stop: int) -> "Series":
        return self if start == 0 and stop >= len(self.at) else self._rows(slice(start, stop))

    def between(self, first: int, end: int) -> "Series":
        """By index in the batch."""
        if len(self.at) and self.at.item(-1) == len(self.at) - 1:
            return self.part(first, end)
        return self.part(*self.at.searchsorted((first, end)).tolist())

    def where(self, keep: Flags, without: str = "") -> "Series":
        return self._rows(keep.nonzero()[0], without)

    def split(self, factor: str) -> dict[str, "Series"]:
        levels = self.factors[factor]
        order, start, parts = levels.codes.argsort(kind="stable"), 0, {}
        for level, ticks, _ in levels.tallies():
            if level:
                parts[level] = self._rows(order[start : start + ticks], factor)
            start += ticks
        return parts

    def _rows(self, rows: "slice | Indexes", without: str = "") -> "Series":
        factors = {name: levels.take(rows) for name, levels in self.factors.items() if name != without}
        return Series(self.at[rows], self.losses[rows], factors, None if self.uncapped is None else self.uncapped[rows])
