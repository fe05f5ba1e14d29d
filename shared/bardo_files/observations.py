"""Reads the features and outcomes that `bardo run` and `bardo evaluate` learn from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import repeat
from operator import itemgetter
from pathlib import Path

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted
from bardo_files import cells
from bardo_files.chunks import Rejects
from bardo_files.header import key
from bardo_files.numbers import MISSING, Decimals, Mark, Numbers, is_broken, is_number
from bardo_files.spool import Record, Spool, scratch
from bardo_files.table import Table, open_table
from bardo_files.times import DateOrder, Times

_BLANK_ANSWERS = frozenset({"", "?"})
# "None" and "-" may be classes, so they are missing only among numbers.
_BLANK_LABELS = MISSING - {"none", "-"}
_PAGE_CELLS = 20_000


@dataclass
class Observations:
    rows: int
    skipped: int
    notes: list[str]
    features: list[str]
    _names: list[str] = field(repr=False)
    _spool: Spool = field(repr=False)
    _offsets: list[int] = field(repr=False)

    def __iter__(self) -> Iterator[tuple[float | None, dict[str, str | float | None]]]:
        for record in self._spool.get_all(self._offsets):
            yield record[-1], dict(zip(self._names, record, strict=False))


@contextmanager
def read_observations(
    source: Path,
    *,
    required: Sequence[str],
    numeric: Sequence[str] = (),
    features: Sequence[str] | None = None,
    time: str | None = None,
    skip_bad_rows: bool = False,
    date_order: DateOrder | None = None,
    decimal: Mark | None = None,
) -> Iterator[Observations]:
    """Checks the whole file before it yields. Rows come in time order if `time` names a column."""
    required = [*required, *(name for name in numeric if name not in (*required, *(features or ())))]
    expected = {key(name) for name in (*required, *(features or ()), time) if name}
    with open_table(source, expected.__contains__) as table, scratch() as (_, spool):
        answers = {name: table.require(name) for name in required}
        clock = None if time is None else table.require(time)
        inputs = _features(table, features, answers, clock)
        words, notes = _text_columns(table, [index for name, index in inputs.items() if name not in numeric])
        indexes = answers | inputs
        decimals = Decimals(table, decimal, [index for index in indexes.values() if index not in words])

        converters: dict[str | None, cells.Converter] = {}
        for name, index in indexes.items():
            numbers = Numbers(decimals, [index])
            if name in answers:
                read = cells.amounts if name in numeric else cells.labels
                converters[name] = read(index, numbers, blanks=_BLANK_ANSWERS)
            elif index in words:
                converters[name] = cells.labels(index, numbers, blanks=_BLANK_LABELS)
            else:
                converters[name] = cells.amounts(index, numbers, blanks=MISSING)
        times = None
        if clock is not None:
            times = Times(table, clock, date_order, Numbers(decimals, [clock]))
            converters[None] = cells.instants(clock, times, required=True)

        rejects, rows = Rejects(skip_bad_rows), 0

        def in_file_order() -> Iterator[Record]:
            nonlocal rows
            for chunk in table.chunks():
                columns, faults = cells.convert(table, chunk, converters)
                columns = cells.drop_bad_rows(table, chunk, columns, faults, rejects)
                good = len(chunk.lines) - len(faults)
                rows += good
                instants = columns.pop(None, repeat(None, good))
                yield from zip(*columns.values(), instants, strict=True)

        width = len(indexes) + 1
        records = in_file_order() if clock is None else spool.sorted(in_file_order(), itemgetter(-1), width)
        offsets = spool.put_all(records, _PAGE_CELLS // width)
        if not rows:
            raise rejects.nothing_left(table.file)
        notes = [*table.notes(), *notes, *(times.notes() if times else ()), *rejects.notes()]
        yield Observations(rows, rejects.count, notes, list(inputs), list(indexes), spool, offsets)


def _features(table: Table, names: Sequence[str] | None, answers: dict[str, int], clock: int | None) -> dict[str, int]:
    if names is not None:
        chosen = {name: table.require(name) for name in names}
        for name, index in chosen.items():
            if index in answers.values():
                raise Refused(f"the column {quoted(name)} cannot be a feature: it would give the answer away")
        return chosen
    found: dict[str, int] = {}
    for index, name in enumerate(table.keys):
        if not name or index == clock or index in answers.values():
            continue
        if table.keys.count(name) > 1:
            first = table.keys.index(name)
            raise table.repeated(first, table.keys.index(name, first + 1))
        found[name] = index
    return found


def _text_columns(table: Table, indexes: list[int]) -> tuple[set[int], list[str]]:
    """The columns that hold something other than numbers, and notes on those that hold little else."""
    words: set[int] = set()
    notes = []
    for chunk in table.chunks() if indexes else ():
        for index in indexes:
            column = chunk.columns[index]
            if index in words or cells.are_decimals(column):
                continue
            distinct = {cell for cell in set(column) if cell.lower() not in MISSING and not is_broken(cell)}
            odd = {cell for cell in distinct if not is_number(cell)}
            if odd:
                words.add(index)
                row = next(row for row, cell in enumerate(column) if cell in odd)
                if len(odd) < len(distinct) / 2:
                    notes.append(
                        f"{table.file}: the column {quoted(table.names[index])} is read as labels, not "
                        f"numbers, because line {chunk.lines[row]} holds {quoted(column[row])}"
                    )
    return words, notes
