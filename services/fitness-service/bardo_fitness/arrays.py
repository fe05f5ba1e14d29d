"""Columns as NumPy arrays. A missing number is NaN, and text is held as codes.

An audit on another machine must get the same bits. So the scorer uses only those of NumPy's operations that round in
one way everywhere: arithmetic, comparisons, running sums, and whole sums of values that add up exactly. Logarithms
and powers are left to `math`, since NumPy's depend on the processor.
"""

import struct
from collections.abc import Hashable, Sequence
from importlib import import_module
from math import inf, nan
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar

__all__ = ["Codebook", "Coded", "Flags", "Floats", "Indexes", "coded", "floats", "listed", "np", "together"]

if TYPE_CHECKING:
    import numpy as np
else:

    class _NumPy:
        """Imports NumPy at its first use. Reading a golem's status loads this service, and scores nothing."""

        def __getattr__(self, name):
            setattr(self, name, found := getattr(import_module("numpy"), name))
            return found

    np = _NumPy()

Floats: TypeAlias = "np.ndarray[Any, np.dtype[np.floating[Any]]]"
Indexes: TypeAlias = "np.ndarray[Any, np.dtype[np.signedinteger[Any]]]"
Flags: TypeAlias = "np.ndarray[Any, np.dtype[np.bool_]]"
T = TypeVar("T")

_MOST_BINS = 10_000


def floats(cells: Sequence[Any]) -> Floats:
    """A null or blank cell becomes NaN."""
    try:
        # This takes a third of the time of `np.array`.
        return np.frombuffer(struct.Struct(f"{len(cells)}d").pack(*cells))
    except struct.error:
        return np.array([nan if cell is None or cell == "" else cell for cell in cells], float)


def listed(values: Floats) -> list[float | None]:
    cells: list[float | None] = np.where(np.isnan(values), np.array(None), values).tolist()
    return cells


class Codebook(dict[Any, int]):
    """Numbers values in the order in which they come."""

    def __missing__(self, value: Hashable) -> int:
        code = self[value] = len(self)
        return code

    def encode(self, cells: Sequence[Hashable]) -> Indexes:
        return np.fromiter(map(self.__getitem__, cells), np.intp, len(cells))


class Coded(NamedTuple, Generic[T]):
    """A column with few distinct values."""

    values: Sequence[T]
    codes: Indexes
    """For each tick, an index into `values`."""

    def take(self, rows: "slice | Indexes") -> "Coded[T]":
        return Coded(self.values, self.codes[rows])

    def tallies(self, amounts: "Floats | None" = None, room: float = inf) -> list[tuple[T, int, float]]:
        """Each value that occurs, with its ticks and their total amount.

        If there are more than the caller has `room` for, they are in the order in which they first occur.
        """
        if len(self.codes) == 1:
            return [(self.values[self.codes.item()], 1, 1 if amounts is None else amounts.item())]
        counts = np.bincount(self.codes).tolist()
        totals = counts if amounts is None else np.bincount(self.codes, amounts).tolist()
        present = [code for code, count in enumerate(counts) if count]
        order = dict.fromkeys(self.codes.tolist()) if len(present) > max(1, room) else present
        return [(self.values[code], counts[code], totals[code]) for code in order]


def coded(cells: Sequence[T]) -> Coded[T]:
    codes = (book := Codebook()).encode(cells)
    return Coded(list(book), codes)


def together(columns: Sequence[Coded[T]], count: int) -> Coded[tuple[T, ...]]:
    """The combinations that occur, of a value from each column."""
    rows: list[tuple[T, ...]] = [()]
    codes: Indexes = np.zeros(count, np.intp)
    if count == 1:
        return Coded([tuple([values[own.item()] for values, own in columns])], codes)
    for values, own in columns:
        width = len(values)
        keys = codes * width + own if len(rows) > 1 else own
        present = np.bincount(keys).nonzero()[0] if len(rows) * width <= _MOST_BINS else np.unique(keys)
        rows = [(*rows[key // width], values[key % width]) for key in present.tolist()]
        codes = present.searchsorted(keys)
    return Coded(rows, codes)
