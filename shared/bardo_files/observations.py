"""Reads the features and outcomes that `bardo run` and `bardo evaluate` learn from."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from bardo_contracts.errors import Refused
from bardo_contracts.values import MISSING, is_missing, quoted
from bardo_files import cells
from bardo_files.chunks import Rejects
from bardo_files.frames import Frames
from bardo_files.header import key
from bardo_files.numbers import Decimals, Mark, Numbers, is_broken, is_number, not_decimals
from bardo_files.parts import as_text
from bardo_files.spool import scratch
from bardo_files.table import Table, open_table
from bardo_files.times import DateOrder, Times

_BLANK_ANSWERS = frozenset({"", "?"})
_BLANK_NUMBERS = MISSING | {""}
# Other words, such as "None" and "-", may be classes, so they are missing only among numbers.
_BLANK_LABELS = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
_TIME = "time"


@dataclass
class Observations:
    rows: int
    skipped: int
    notes: list[str]
    features: list[str]
    _names: list[str] = field(repr=False)
    _frames: Frames = field(repr=False)

    def __iter__(self) -> Iterator[tuple[float | None, dict[str, str | float | None]]]:
        for frame in self._frames:
            for time, *values in frame.iter_rows():
                yield time, dict(zip(self._names, values, strict=True))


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
    encoding: str | None = None,
) -> Iterator[Observations]:
    """Checks the whole file before it yields. Rows come in time order if `time` names a column."""
    required = [*required, *(name for name in numeric if name not in (*required, *(features or ())))]
    expected = {key(name) for name in (*required, *(features or ()), time) if name}
    with open_table(source, expected.__contains__, encoding=encoding) as table, scratch() as (folder, _):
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
                make = cells.amounts if name in numeric else cells.labels
                converters[name] = make(index, numbers, blanks=_BLANK_ANSWERS)
            elif index in words:
                converters[name] = cells.labels(index, numbers, blanks=_BLANK_LABELS)
            else:
                converters[name] = cells.amounts(index, numbers, blanks=_BLANK_NUMBERS)
        times = None
        if clock is not None:
            times = Times(table, clock, date_order, Numbers(decimals, [clock]))
            converters[None] = cells.instants(clock, times, required=True)

        rejects, rows = Rejects(skip_bad_rows), Frames(folder)
        for part in table.parts([converter.index for converter in converters.values()]):
            read = cells.converted(part, converters)
            good = cells.reject(
                table, part, [(it.index, read[name].faults) for name, it in converters.items()], rejects
            )
            instants = read.pop(None).values if times else part.lines.clear(len(part.lines))
            frame = pl.DataFrame({_TIME: instants} | {str(at): it.values for at, it in enumerate(read.values())})
            rows.add(frame if good is None else frame.filter(good))
        if times:
            unsorted, rows = rows, rows.another()
            for frame in unsorted.sorted([_TIME]):
                rows.add(frame)
        if not rows.rows:
            raise rejects.nothing_left(table.file)
        notes = [*table.notes(), *notes, *(times.notes() if times else ()), *rejects.notes()]
        yield Observations(rows.rows, rejects.count, notes, list(inputs), list(indexes), rows)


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
    for part in table.parts(indexes) if indexes else ():
        for index in (index for index in indexes if index not in words):
            column = as_text(part.columns[index])
            if odd := [it for it in not_decimals(column) if not (is_missing(it) or is_broken(it) or is_number(it))]:
                words.add(index)
                blank = sum(is_missing(it) or is_broken(it) for it in not_decimals(column))
                if len(odd) < (column.n_unique() - blank) / 2:
                    notes.append(
                        f"{table.file}: the column {quoted(table.names[index])} is read as labels, not numbers, "
                        f"because {table.unit} {part.lines.filter(column == odd[0])[0]} holds {quoted(odd[0])}"
                    )
    return words, notes
