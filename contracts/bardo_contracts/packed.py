"""Long columns with few distinct values, packed into whole numbers.

Numbers are used, and not base64, because an erasure searches and replaces inside strings.
"""

import struct
from collections.abc import Sequence
from typing import Generic, TypeVar

from bardo_contracts.base import Model

T = TypeVar("T")

_WORD_BITS = 48
"""Any reader of JSON holds a number of this size exactly."""
_MOST_NUMBERS = 256


class Packed(Model, Generic[T]):
    """Each cell is an index into `values`, in as few bits as hold the last. Words are filled from their low end."""

    values: list[T]
    words: list[int]

    def cells(self, count: int) -> list[T]:
        if len(self.values) == 1:
            return self.values * count
        import numpy as np

        bits = _bits(self.values)
        indexes = np.array(self.words, np.int64)[:, None] >> bits * np.arange(_WORD_BITS // bits) & (1 << bits) - 1
        cells: list[T] = np.array(self.values, object).take(indexes.ravel()[:count]).tolist()
        return cells


def pack_numbers(cells: list[float]) -> Packed[float] | list[float]:
    """The list itself, if it has too many distinct values to gain from packing."""
    if cells[0] == cells[-1] and cells.count(cells[0]) == len(cells):
        return Packed[float](values=cells[:1], words=[])
    import numpy as np

    # Adding 0 turns -0 into 0, of which a sort might otherwise keep either.
    numbers = np.frombuffer(struct.Struct(f"{len(cells)}d").pack(*cells)) + 0.0
    if len(distinct := np.unique(numbers)) > _MOST_NUMBERS:
        return cells
    values = distinct.tolist()
    return Packed[float](values=values, words=_words(distinct.searchsorted(numbers).data, _bits(values)))


def pack_names(cells: list[str]) -> Packed[str]:
    indexes = {name: index for index, name in enumerate(dict.fromkeys(cells))}
    values = list(indexes)
    return Packed[str](values=values, words=_words([*map(indexes.__getitem__, cells)], _bits(values)))


def _bits(values: Sequence[object]) -> int:
    return (len(values) - 1).bit_length()


def _words(indexes: Sequence[int], bits: int) -> list[int]:
    if not bits:
        return []
    import numpy as np

    in_a_word = _WORD_BITS // bits
    padded = np.concatenate((np.asarray(indexes, np.int64), np.zeros(-len(indexes) % in_a_word, np.int64)))
    words: list[int] = (padded.reshape(-1, in_a_word) << bits * np.arange(in_a_word)).sum(axis=1).tolist()
    return words
