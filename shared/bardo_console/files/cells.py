"""Converts cells that are held in lists. `bardo_files.cells` now does so for Polars columns."""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import compress
from typing import Any, TypeVar

from bardo_files import cells as current
from bardo_files.cells import amounts, ids, labels, refuse_broken, settled_label, tick_ids
from bardo_files.chunks import Chunk, Problem, Rejects
from bardo_files.numbers import DECIMAL
from bardo_files.table import Table
from bardo_files.times import Times

__all__ = [
    "Converter",
    "amounts",
    "are_decimals",
    "convert",
    "drop_bad_rows",
    "ids",
    "instants",
    "labels",
    "refuse_broken",
    "settled_label",
    "tick_ids",
]

K = TypeVar("K")


class Converter(current.Converter):
    """`many` was only a quicker way to the values of `one`, and is not used."""

    def __init__(self, index: int, one: Callable[[str], Any], many: Callable[[list[str]], Any] | None = None) -> None:
        super().__init__(index, one)


def instants(index: int, times: Times, *, required: bool) -> Converter:
    blank = current.instants(index, times, required=required).one
    return Converter(index, lambda cell: times.seconds(cell) if cell else blank(cell))


def are_decimals(cells: list[str]) -> bool:
    """Whether all cells are blank or like -12.50."""
    return all(re.fullmatch(DECIMAL, cell) for cell in cells if cell)


def convert(
    table: Table, chunk: Chunk, converters: Mapping[K, current.Converter], postponed: Collection[K] = ()
) -> tuple[dict[K, list[Any]], dict[int, Problem]]:
    """The values, and each bad row's first fault. In `postponed` columns, faults stay among the values."""
    found: dict[K, list[Any]] = {}
    faults: dict[int, Problem] = {}
    for name, converter in converters.items():
        found[name], bad = converter(chunk.columns[converter.index])
        if bad and name not in postponed:
            for row, value in enumerate(found[name]):
                if isinstance(value, tuple):
                    faults.setdefault(row, Problem(chunk.lines[row], table.names[converter.index], *value))
    return found, faults


def drop_bad_rows(
    table: Table, chunk: Chunk, columns: dict[K, list[Any]], faults: dict[int, Problem], rejects: Rejects
) -> dict[K, list[Any]]:
    for problem in sorted([*chunk.problems, *faults.values()], key=lambda problem: problem.line):
        rejects.add(table.file, problem)
    if not faults:
        return columns
    good = [row not in faults for row in range(len(chunk.lines))]
    return {name: list(compress(cells, good)) for name, cells in columns.items()}
