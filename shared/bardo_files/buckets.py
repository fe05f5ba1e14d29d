"""Groups the rows of a log by golem, in one bucket on disk for each."""

import re
from array import array
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter, lt
from typing import Any

from bardo_contracts.ticks import EXTRAS, TICK, Column
from bardo_files.layout import BALANCE, GOLEM, LINE, TIME, VERSION, is_by_dimension, is_scored
from bardo_files.log_rows import Columns
from bardo_files.numbers import MISSING, PLAIN, as_number
from bardo_files.spool import Record, Spool

# A small buffer fits the processor's cache. With many golems it grows, so that each write has enough rows.
BUFFERED_CHUNKS = 8
_MOST_CHUNKS = 32
_ROWS_WORTH_A_WRITE = 100

_NUMBER_LINES = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,90}+)(?:\.[0-9]++)?+\n)*+")
_PADDED = re.compile(r"[0-9]{1,200}")


class Seen:
    """What a golem's cells in one column hold, as bits."""

    NUMBER = 1
    FRACTION = 2
    WORD = 4
    UNFIT = 8
    """Such as `n/a`: among numbers it is a bad value, and does not make them labels."""
    FAULT = 16


class Bucket:
    """One golem's rows as pages of columns, and what was seen in them."""

    def __init__(self, width: int) -> None:
        self.offsets = array("q")
        self.rows = 0
        self.seen = [0] * width
        self.numbered = True
        """Whether the ticks are numbers, which then give the order."""
        self.ordered = True
        """Whether those numbers rise strictly, which leaves nothing to sort or merge."""
        self.last_tick: Any = None
        self.lowest_tick = float("inf")
        self.first_line = 0
        self.first_time: float | None = None
        self.last_time: float | None = None
        self.first_balance: float | None = None


class Buckets:
    def __init__(self, spool: Spool, columns: Sequence[Column]) -> None:
        self.spool = spool
        self.columns = [TICK, LINE, *(c for c in columns if c not in (TICK, GOLEM, VERSION))]
        self.position = {column: index for index, column in enumerate(self.columns)}
        self.by_golem: dict[str, Bucket] = {}
        self._watched = [index for index, c in enumerate(self.columns) if is_scored(c) or c[0] in EXTRAS]
        self._buffer: list[list[Any]] = [[] for _ in self.columns]
        self._rows_of: defaultdict[str, list[int]] = defaultdict(list)
        self._chunks = 0

    def add(self, golems: list[str], columns: Columns) -> None:
        start = len(self._buffer[0])
        rows = range(start, start + len(golems))
        if golems[0] == golems[-1] and golems.count(golems[0]) == len(golems):
            self._rows_of[golems[0]] += rows
        else:
            deque(map(list.append, itemgetter(*golems)(self._rows_of), rows), maxlen=0)
        for column, buffered in zip(self.columns, self._buffer, strict=True):
            buffered += columns.get(column) or [None] * len(golems)
        self._chunks += 1
        worthwhile = rows.stop >= _ROWS_WORTH_A_WRITE * len(self._rows_of)
        if self._chunks >= (BUFFERED_CHUNKS if worthwhile else _MOST_CHUNKS):
            self.flush()

    def flush(self) -> None:
        for golem, rows in self._rows_of.items():
            if golem not in self.by_golem:
                self.by_golem[golem] = Bucket(len(self.columns))
            if rows[-1] - rows[0] == len(rows) - 1:
                page = [cells[rows[0] : rows[-1] + 1] for cells in self._buffer]
            else:
                page = list(map(itemgetter(*rows), self._buffer))
            self.put(self.by_golem[golem], page)
        self._buffer = [[] for _ in self.columns]
        self._rows_of.clear()
        self._chunks = 0

    def put(self, bucket: Bucket, page: Sequence[Sequence[Any]]) -> None:
        ticks = page[0]
        if bucket.numbered:
            _watch_order(bucket, ticks)
        for index in self._watched:
            bucket.seen[index] |= _seen(page[index], labels=is_by_dimension(self.columns[index]))
        if TIME in self.position and (times := [t for t in page[self.position[TIME]] if t is not None]):
            times += [t for t in (bucket.first_time, bucket.last_time) if t is not None]
            bucket.first_time, bucket.last_time = min(times), max(times)
        if BALANCE in self.position and bucket.first_balance is None:
            bucket.first_balance = next((b for b in page[self.position[BALANCE]] if b is not None), None)
        bucket.first_line = bucket.first_line or page[1][0]
        bucket.rows += len(ticks)
        bucket.offsets.append(self.spool.put(page))

    def seen(self, bucket: Bucket, column: Column) -> int:
        """The `Seen` bits of one golem's cells in one column."""
        return bucket.seen[self.position[column]]

    def records(self, bucket: Bucket) -> Iterator[Record]:
        for offset in bucket.offsets:
            yield from zip(*self.spool.get(offset), strict=True)


def number_of(tick: int | float | str) -> int | float:
    return int(tick) if isinstance(tick, str) else tick


def _watch_order(bucket: Bucket, ticks: Sequence[Any]) -> None:
    try:
        sum(ticks)  # The quickest test that none is text.
    except TypeError:
        if not all(_PADDED.fullmatch(tick) for tick in ticks if isinstance(tick, str)):
            bucket.numbered = bucket.ordered = False
            return
        ticks = list(map(number_of, ticks))
    if bucket.ordered:
        follows = bucket.last_tick is None or bucket.last_tick < ticks[0]
        bucket.ordered = follows and all(map(lt, ticks, islice(ticks, 1, None)))
    bucket.lowest_tick = min(bucket.lowest_tick, ticks[0] if bucket.ordered else min(ticks))
    bucket.last_tick = ticks[-1]


def _seen(cells: Sequence[Any], *, labels: bool) -> int:
    distinct = set(cells).difference((None, ""))
    seen = 0
    if tuple in set(map(type, distinct)):
        distinct = {cell for cell in distinct if not isinstance(cell, tuple)}
        seen = Seen.FAULT
    if not distinct or not labels:
        return seen | bool(distinct) * Seen.NUMBER
    text = "\n".join(distinct) + "\n"
    if _NUMBER_LINES.fullmatch(text) and text.count("\n") == len(distinct):
        return seen | Seen.NUMBER | ("." in text) * Seen.FRACTION
    for cell in distinct:
        seen |= seen_in(cell)
    return seen


def seen_in(cell: str) -> int:
    if not PLAIN.fullmatch(cell):
        return Seen.UNFIT if cell in MISSING else Seen.WORD
    if cell.isdigit() and cell.startswith("0") and cell != "0":
        return Seen.WORD
    number = as_number(cell)
    if number is None:
        return Seen.UNFIT
    return Seen.NUMBER | (not number.is_integer()) * Seen.FRACTION
