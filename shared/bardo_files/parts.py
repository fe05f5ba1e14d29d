"""Rows as Polars columns, a part of a file at a time."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import polars as pl

from bardo_files.chunks import Problem
from bardo_files.decoding import Progress

A = TypeVar("A")
B = TypeVar("B")


class Part(NamedTuple):
    lines: pl.Series
    """The line on which each row starts."""
    columns: dict[int, pl.Series]
    """Text without outer spaces, or numbers and times where the format has them."""
    problems: Sequence[Problem] = ()
    """Rows that could not be split into cells. They are not in `columns`."""


class Rows:
    """What a format gives to a `Table`."""

    names: list[str]
    form: str
    unit = "line"
    separator: str | None = None
    nested: frozenset[int] | set[int] = frozenset()
    numeric: frozenset[int] = frozenset()
    """The columns that the format itself stores as numbers."""
    sparse = False
    """Whether a null cell means that the row lacks the key."""

    def parts(self, indexes: Sequence[int], progress: Progress | None) -> Iterator[Part]:
        raise NotImplementedError

    def notes(self) -> list[str]:
        return []


def ahead(work: Callable[[A], B], items: Iterable[A]) -> Iterator[tuple[A, B]]:
    """Each item with its result. Another thread works on the next item while the caller uses this one."""
    waiting: deque[tuple[A, Future[B]]] = deque()
    with ThreadPoolExecutor(2) as pool:
        for item in items:
            waiting.append((item, pool.submit(work, item)))
            if len(waiting) > 1:
                yield waiting[0][0], waiting.popleft()[1].result()
        for item, result in waiting:
            yield item, result.result()


def matches(lines: str, pattern: str) -> bool:
    """Whether every line matches. False too for a pattern that is too large to compile."""
    try:
        return bool(pl.Series([lines]).str.contains(rf"\A(?:{pattern}\n)*\z").item())
    except pl.exceptions.ComputeError:
        return False


def counting(start: int, count: int) -> pl.Series:
    return pl.int_range(start, start + count, eager=True)


def as_text(cells: pl.Series) -> pl.Series:
    """Cells of any type as a CSV file would hold them."""
    if cells.dtype.is_nested() or cells.dtype == pl.Object:
        texts = [
            json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else cell
            for cell in cells.to_list()
        ]
        cells = pl.Series([None if text is None else str(text) for text in texts], dtype=pl.String)
    elif cells.dtype == pl.Datetime:
        # As the client spells a time that is an id or a label, so that both name the same tick.
        written = cells.dt.epoch("us").cast(pl.Datetime("us")).dt.to_string("iso:strict")
        cells = written.str.strip_suffix(".000000").str.strip_suffix("T00:00:00")
    elif cells.dtype == pl.Duration:
        cells = cells.dt.to_string("iso")
    cells = cells.cast(pl.String)
    return cells.fill_null("") if cells.has_nulls() else cells


def only(cells: pl.Series, kept: pl.Series) -> pl.Series:
    """The cells, with null where `kept` is not true."""
    if kept.all() and not kept.has_nulls():
        return cells
    return pl.select(pl.when(kept).then(cells)).to_series()
