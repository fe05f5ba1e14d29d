"""Which of many events hold a value, in 8 bytes for each value."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

_EVENT_BITS = 16
_EVENT = np.uint64(2**_EVENT_BITS - 1)
_MAX_RUN = 2_000_000
"""Merging takes as much memory again as the result has."""


@lru_cache(maxsize=1)
def hashes_of(values: tuple[str, ...]) -> bytes:
    """In order, with their low bits clear. Values that were looked for and not found are often added next."""
    hashes = np.fromiter(map(xxh3_64_intdigest, map(str.encode, values)), np.uint64, len(values)) & ~_EVENT
    return np.sort(hashes).astype("<u8").tobytes()


class _Run(NamedTuple):
    entries: NDArray[np.uint64]
    """In order. Each is a hash, whose low bits say which of the positions holds it."""
    positions: list[int]


class HashedValues:
    """Sorted runs. Those of like size are merged, so that a search has few to look at."""

    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self.count = self.through = 0

    def add(self, position: int, hashes: bytes) -> None:
        run = _Run(np.frombuffer(hashes, "<u8"), [position])
        self.count, self.through = self.count + len(run.entries), position
        while self._runs and _can_merge(self._runs[-1], run):
            older = self._runs.pop()
            entries = np.concatenate([older.entries, run.entries + np.uint64(len(older.positions))])
            entries.sort(kind="stable")
            run = _Run(entries, older.positions + run.positions)
        self._runs.append(run)

    def find(self, values: Iterable[str]) -> set[int]:
        wanted, found = np.frombuffer(hashes_of(tuple(values)), "<u8"), set[int]()
        for entries, positions in self._runs:
            at, left = entries.searchsorted(wanted), wanted
            # A value may be in several events, whose entries then follow one another.
            while len(at := at[inside := at < len(entries)]):
                left = left[inside]
                same = entries[at] & ~_EVENT == left
                found.update(positions[event] for event in np.unique(entries[at[same]] & _EVENT).tolist())
                at, left = at[same] + 1, left[same]
        return found


def _can_merge(older: _Run, newer: _Run) -> bool:
    fits = len(older.positions) + len(newer.positions) <= 2**_EVENT_BITS
    return fits and len(older.entries) <= min(2 * len(newer.entries), _MAX_RUN - len(newer.entries))
