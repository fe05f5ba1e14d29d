"""Holds any number of rows and sorts them. Polars sorts only in memory, so many rows are first parted on disk."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

from bardo_files.spool import no_room

HELD_ROWS = 1_100_000
HELD_BYTES = 120_000_000
_RANGES_PER_HOLD = 4
_SAMPLES_PER_RANGE = 100
_CUT = "cut"


class Frames:
    """Rows in the order in which they were added. A column that a frame lacks is null in it."""

    def __init__(self, folder: Path, *, large: bool = False) -> None:
        self.folder = folder
        self.large = large
        """Whether the rows are on disk."""
        self.rows = 0
        self._empty = pl.DataFrame()
        self._pages: list[pl.DataFrame | Path] = []
        """Each is in memory, or in a file."""
        self._starts: list[int] = []
        self._load = 0.0

    def another(self) -> "Frames":
        """Room for about as many rows."""
        return Frames(self.folder, large=self.large)

    def add(self, frame: pl.DataFrame) -> None:
        self._empty = together([self._empty, frame.clear()])
        # Polars leaves the 16 bytes that point to each text out of its estimate.
        filled = (cells for cells in frame if cells.null_count() < len(cells))
        size = sum(cells.estimated_size() + 16 * len(cells) * (cells.dtype == pl.String) for cells in filled)
        self._load += max(size / HELD_BYTES, frame.height / HELD_ROWS)
        if self._load > 1 and not self.large:
            self.large, self._pages = True, [self._saved(page) for page in self]
        if frame.height:
            self._pages.append(self._saved(frame) if self.large else frame)
            self._starts.append(self.rows)
            self.rows += frame.height

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self._opened, self._pages)

    def holding(self, row: int) -> tuple[int, pl.DataFrame]:
        """The frame that holds a row, after the number of its own first row."""
        page = bisect_right(self._starts, row) - 1
        return self._starts[page], self._opened(self._pages[page])

    def drained(self) -> Iterator[pl.DataFrame]:
        """The rows, for the last time: their memory is free as soon as the caller lets go of them."""
        self._pages.reverse()
        while self._pages:
            yield self._taken(self._pages.pop())

    def _saved(self, frame: pl.DataFrame) -> Path:
        path = self.folder / f"{uuid4()}.arrow"
        filled = [cells for cells in frame if cells.null_count() < len(cells)]
        try:
            pl.DataFrame(filled or frame).write_ipc(path, compat_level=pl.CompatLevel.newest())
        except (OSError, pl.exceptions.ComputeError) as error:
            raise no_room(error) from None
        return path

    def _taken(self, page: pl.DataFrame | Path) -> pl.DataFrame:
        frame = self._opened(page)
        if isinstance(page, Path):
            page.unlink()
        return frame

    def _opened(self, page: pl.DataFrame | Path) -> pl.DataFrame:
        frame = pl.read_ipc(page, memory_map=False) if isinstance(page, Path) else page
        return frame if frame.columns == self._empty.columns else together([self._empty, frame])

    def apart(self, keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Drains the rows as frames of rising ranges of the keys. Rows with equal keys stay together and in order."""
        if self._load <= 1:
            if self._pages:
                yield together([*self.drained()])
            return
        ranges = int(self._load * _RANGES_PER_HOLD) + 1
        step = max(1, self.rows // (ranges * _SAMPLES_PER_RANGE))
        # Going through lists copies the texts, which would otherwise keep each whole page in memory.
        drawn = [row for frame in self for row in frame.select(keys).gather_every(step).rows()]
        sample = ordered(pl.DataFrame(drawn, self._empty.select(keys).schema, orient="row"), keys)
        cuts = sample.gather_every(sample.height // ranges + 1).with_columns(pl.lit(True).alias(_CUT))
        places: list[list[Path]] = [[] for _ in range(cuts.height + 1)]
        pages, at_once = self.drained(), len(self._pages) // ranges + 1
        while some := list(islice(pages, at_once)):
            frame = ordered(together([cuts, *some]), keys)
            ends = [-1, *frame[_CUT].is_not_null().arg_true(), frame.height]
            for found, (cut, end) in zip(places, pairwise(ends), strict=True):
                if end > cut + 1:
                    found.append(self._saved(frame.slice(cut + 1, end - cut - 1).drop(_CUT)))
        for found in filter(None, places):
            yield together([*map(self._taken, found)])

    def sorted(self, keys: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Drains the rows in order. The sort is stable."""
        return map(partial(ordered, keys=keys), self.apart(keys))


def together(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames, how="diagonal", rechunk=False)


def ordered(frame: pl.DataFrame, keys: Sequence[str], dropping: Sequence[str] = ()) -> pl.DataFrame:
    """A stable sort, which empties `frame` as it goes so that the rows are never held twice.

    One key at a time is quicker than all at once, and most logs are nearly in order already.
    """
    keys = [key for key in keys if frame[key].null_count() < frame.height]
    in_order = frame.height < 2 or (_is_rising(frame.head(100), keys) and _is_rising(frame, keys))
    order = None
    for key in () if in_order else reversed(keys):
        cells = frame[key].rechunk() if order is None else frame[key].rechunk().gather(order)
        if not cells.is_sorted():
            step = _order_of(cells)
            order = step if order is None else order.gather(step)
    kept = (cells for cells in map(frame.drop_in_place, frame.columns) if cells.name not in dropping)
    if order is None:
        return pl.DataFrame([*kept])
    # Gathering is slow from a column that is in pieces, and needless for one that is empty.
    return pl.DataFrame(
        [it.clear(len(it)) if it.null_count() == len(it) else it.rechunk().gather(order) for it in kept]
    )


def _is_rising(frame: pl.DataFrame, keys: Sequence[str]) -> bool:
    rising = pl.Series([True])
    for cells in (frame[key] for key in reversed(keys)):
        before, after = cells.head(-1), cells.tail(-1)
        rising = (after > before) | (after.eq_missing(before) & rising)
    return rising.all() and not rising.has_nulls()


def _order_of(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_integer() and not cells.has_nulls():
        numbers = cells.to_numpy()
        if int(numbers.max()) - int(numbers.min()) < 1 << 32:
            # With each row's place in its low bits, the quickest sort of plain numbers is a stable one.
            packed = (numbers - numbers.min()).astype(np.uint64) << np.uint64(32)
            packed |= np.arange(len(numbers), dtype=np.uint64)
            packed.sort()
            return pl.Series(packed.astype(np.uint32))
    return cells.to_frame("key").with_row_index().sort("key", maintain_order=True)["index"]
