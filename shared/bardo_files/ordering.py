"""Puts a golem's rows in order, with one row for each tick."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_NUMBER
from bardo_contracts.ticks import TICK, Row, merged
from bardo_contracts.values import quoted
from bardo_files.buckets import Bucket, Buckets, Seen, number_of
from bardo_files.chunks import Problem, Rejects
from bardo_files.kinds import Shape
from bardo_files.layout import OUTCOME_LINES, TIME, Layout, is_by_dimension, location
from bardo_files.numbers import as_number
from bardo_files.spool import Record, pages

_PAGE_CELLS = 20_000
_NEVER = float("inf")


class Sorter:
    """Sorts and merges each golem's records. A record is a tuple that starts with its tick and its line."""

    def __init__(
        self,
        buckets: Buckets,
        layouts: list[Layout],
        rejects: Rejects,
        tick_names: Callable[[list[Any]], list[Any]],
    ) -> None:
        self.folded = [0, 0]
        """Rows of the log and of the outcomes that went into another row."""
        self.dropped = 0
        self._buckets = buckets
        self._layouts = layouts
        self._rejects = rejects
        self._tick_names = tick_names
        self._time = buckets.position.get(TIME)
        self._predicted = [index for index, column in enumerate(buckets.columns) if column[0] == "predicted"]
        self._rejected: set[int] = set()

    def finished(self, golem: str, bucket: Bucket, shape: Shape) -> Bucket:
        buckets, width = self._buckets, len(self._buckets.columns)
        suspect = Seen.FAULT | (Seen.WORD | Seen.UNFIT if shape.kind == "numbers" else 0)
        doubtful = [
            buckets.position[column]
            for column in shape.columns
            # Beside a score or a profit, a column with a dimension is an understudy's, and was read as labels.
            if buckets.seen(bucket, column) & suspect or (is_by_dimension(column) and not shape.dimensions)
        ]
        if bucket.ordered and not doubtful:
            return bucket
        records = buckets.records(bucket)
        if doubtful:
            records = (record for record in records if self._is_good(record, doubtful, shape))
        if not bucket.ordered:
            by_tick = buckets.spool.sorted(records, _by_number if bucket.numbered else _by_text, width)
            if bucket.numbered:
                records = map(itemgetter(1), self._ticks(golem, by_tick, shape))
            else:
                timed = ((*record, time) for time, record in self._ticks(golem, by_tick, shape))
                records = (record[:-1] for record in buckets.spool.sorted(timed, itemgetter(-1, 1), width))
        result = Bucket(width)
        for page in pages(records, _PAGE_CELLS // width):
            buckets.put(result, list(zip(*page, strict=True)))
        result.first_line, result.seen = bucket.first_line, bucket.seen
        return result

    def _is_good(self, record: Record, doubtful: list[int], shape: Shape) -> bool:
        """Which cells must be good, and whether they must be numbers, depends on the golem's kind."""
        for index in doubtful:
            cell = record[index]
            if shape.kind != "labels" and cell and isinstance(cell, str):
                number, share = as_number(cell), shape.kind == "score"
                if number is None or (share and not 0 <= number <= 1):
                    bounds = "from 0 to 1" if share else f"up to {MAX_NUMBER:g}"
                    fault = f"{quoted(cell)} is not a number {bounds}, as this golem's values must be"
                    cell = (f"{fault}; leave the cell empty if there is none", True)
            if isinstance(cell, tuple):
                file, line = divmod(record[1], OUTCOME_LINES)
                # One outcome may serve many golems, but it is one bad row.
                if record[1] not in self._rejected:
                    layout = self._layouts[file]
                    column = layout.name(self._buckets.columns[index])
                    self._rejects.add(layout.table.file, Problem(line, column, *cell))
                    self.dropped += 1
                if file:
                    self._rejected.add(record[1])
                return False
        return True

    def _ticks(self, golem: str, records: Iterable[Record], shape: Shape) -> Iterator[tuple[float, Record]]:
        """Each tick as one record, with the time at which it was predicted."""
        for _, group in groupby(records, itemgetter(0)):
            first, second = next(group), next(group, None)  # noqa: B031
            if second is None:
                yield self._time_of(first), first
            else:
                yield self._folded(golem, first, second, group, shape)  # noqa: B031

    def _folded(
        self, golem: str, first: Record, second: Record, others: Iterator[Record], shape: Shape
    ) -> tuple[float, Record]:
        # Time order makes the result the same whichever way round the file is sorted.
        group = self._buckets.spool.sorted(chain((first, second), others), self._by_time, len(first))
        known: Row = {}
        sources: list[tuple[int, Row]] = []
        start = (True, _NEVER, 0)
        for record in group:
            row = {c: cell for c in shape.columns if (cell := record[self._buckets.position[c]]) is not None}
            try:
                grown = row | merged(known, row) if known else row
            except Refused:
                raise self._conflict(golem, sources, record[1], row) from None
            if grown != known:
                sources.append((record[1], row))
            known = grown
            self.folded[record[1] >= OUTCOME_LINES] += 1
            predicts = any(record[index] for index in self._predicted)
            rank = (not predicts, self._time_of(record), record[1])
            start = min(start, rank) if start[2] else rank
        self.folded[start[2] >= OUTCOME_LINES] -= 1
        return start[1], (first[0], start[2], *map(known.get, self._buckets.columns[2:]))

    def _conflict(self, golem: str, sources: list[tuple[int, Row]], line: int, row: Row) -> Refused:
        row = row | {TICK: self._tick_names([row[TICK]])[0]}
        for earlier, before in sources:
            try:
                merged(before | {TICK: row[TICK]}, row)
            except Refused as error:
                advice = "Remove one of the rows, or give each prediction its own tick"
                if self._layouts[0].identity == TIME:
                    advice = "Without a tick column the timestamp identifies a row, so add one"
                where = f"{location(self._layouts, earlier)} and {location(self._layouts, line)}"
                return Refused(f"{where}: for golem {quoted(golem)}, {error}. {advice}", error.code)
        raise AssertionError("every merged cell comes from one of the rows")

    def _time_of(self, record: Record) -> float:
        time = None if self._time is None else record[self._time]
        return _NEVER if time is None else float(time)

    def _by_time(self, record: Record) -> tuple[float, int]:
        return self._time_of(record), record[1]


def _by_number(record: Record) -> tuple[int | float, str]:
    """7 and "007" sort together, but are two ticks."""
    tick = record[0]
    return (number_of(tick), tick) if isinstance(tick, str) else (tick, "")


def _by_text(record: Record) -> str:
    return str(record[0])
