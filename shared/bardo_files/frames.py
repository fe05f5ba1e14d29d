"""Holds any number of rows and sorts them. Polars sorts only in memory, so many rows are first parted on disk."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise

import polars as pl

from bardo_files.spool import Spool

HELD_ROWS = 1_100_000
HELD_BYTES = 120_000_000
_PAGES_PER_HOLD = 4
_SAMPLES_PER_PAGE = 100
_CUT = "cut"


class Frames:
    """Rows in the order in which they were added. A column that a frame lacks is null in it."""

    def __init__(self, spool: Spool, *, large: bool = False) -> None:
        self.spool = spool
        self.large = large
        """Whether the rows are on disk."""
        self.rows = 0
        self._empty = pl.DataFrame()
        self._places: list[int] = []
        self._starts = [0]
        self._held: list[pl.DataFrame] = []
        self._load = self._held_load = 0.0

    def another(self) -> "Frames":
        """Room for about as many rows."""
        return Frames(self.spool, large=self.large)

    def add(self, frame: pl.DataFrame) -> None:
        self._empty = together([self._empty, frame.clear()])
        self._held.append(frame)
        self.rows += frame.height
        # Polars leaves the 16 bytes that point to each text out of its estimate.
        size = frame.estimated_size() + 16 * frame.height * frame.dtypes.count(pl.String())
        load = max(size / HELD_BYTES, frame.height / HELD_ROWS)
        self._load, self._held_load = self._load + load, self._held_load + load
        if self._held_load > (1 / _PAGES_PER_HOLD if self.large else 1):
            for page in [together(self._held)] if self.large else self._held:
                self._places.append(self.spool.put(page))
                self._starts.append(self._starts[-1] + page.height)
            self.large, self._held, self._held_load = True, [], 0

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self._page, range(len(self._places) + bool(self._held)))

    def holding(self, row: int) -> tuple[int, pl.DataFrame]:
        """The frame that holds a row, after the number of its own first row."""
        page = bisect_right(self._starts, row) - 1
        return self._starts[page], self._page(page)

    def _page(self, page: int) -> pl.DataFrame:
        return together(
            [self._empty, *(self._held if page == len(self._places) else [self.spool.get(self._places[page])])]
        )

    def drained(self) -> Iterator[pl.DataFrame]:
        """The rows, for the last time: their memory is free as soon as the caller lets go of them."""
        for page in range(len(self._places)):
            yield self._page(page)
        if self._held:
            last = [self._page(len(self._places))]
            self._held = []
            yield last.pop()

    def apart(self, keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Drains the rows as frames of rising ranges of the keys. Rows with equal keys stay together and in order."""
        if not self._places:
            yield from self.drained()
            return
        ranges = int(self._load * _PAGES_PER_HOLD) + 1
        step = max(1, self.rows // (ranges * _SAMPLES_PER_PAGE))
        # Going through lists copies the texts, which would otherwise keep each whole page in memory.
        drawn = [row for frame in self for row in frame.select(keys).gather_every(step).rows()]
        sample = ordered(pl.DataFrame(drawn, self._empty.select(keys).schema, orient="row"), keys)
        cuts = sample.gather_every(sample.height // ranges + 1).with_columns(pl.lit(True).alias(_CUT))
        places: list[list[int]] = [[] for _ in range(cuts.height + 1)]
        for frame in self.drained():
            frame = ordered(together([cuts, frame]), keys)
            ends = [-1, *frame[_CUT].is_not_null().arg_true(), frame.height]
            for found, (cut, end) in zip(places, pairwise(ends), strict=True):
                if end > cut + 1:
                    found.append(self.spool.put(frame.slice(cut + 1, end - cut - 1).drop(_CUT)))
        for found in filter(None, places):
            yield together([self._empty, *map(self.spool.get, found)])

    def sorted(self, keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Drains the rows in order. The sort is stable."""
        return map(partial(ordered, keys=keys), self.apart(keys))


def together(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal", rechunk=False)


def ordered(frame: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """A stable sort. One key at a time is quicker than all at once, and most logs are nearly in order already."""
    rising = reduce(
        lambda later, key: (pl.col(key) > pl.col(key).shift()) | (pl.col(key).eq_missing(pl.col(key).shift()) & later),
        reversed(keys),
        pl.lit(True),
    )
    if all(it.select(rising.fill_null(False).slice(1).all()).item() for it in (frame.head(100), frame)):
        return frame
    order = frame.select(keys).with_row_index(_CUT)
    for key in reversed(keys):
        if not order[key].is_sorted():
            order = order.sort(key, maintain_order=True)
        order = order.drop(key)
    return frame[order[_CUT]]
