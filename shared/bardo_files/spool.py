"""Keeps rows on disk and sorts them there, so that memory does not grow with the file."""

import heapq
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeAlias

from bardo_contracts.errors import Refused

Record: TypeAlias = tuple[Any, ...]

RUN_CELLS = 120_000
MERGE_WAYS = 64


class Spool:
    """A file of pickled values, each fetched by its offset. It unpickles only what this process wrote."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._end = 0
        self._at_end = True

    def put(self, value: Any) -> int:
        data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        offset = self._end
        try:
            if not self._at_end:
                self._file.seek(offset)
                self._at_end = True
            self._end += self._file.write(len(data).to_bytes(8) + data)
            self._file.flush()
        except OSError as error:
            raise no_room(error) from None
        return offset

    def get(self, offset: int) -> Any:
        self._at_end = False
        self._file.seek(offset)
        return pickle.loads(self._file.read(int.from_bytes(self._file.read(8))))

    def sorted(self, records: Iterable[Record], key: Callable[[Record], Any], width: int) -> Iterator[Record]:
        """A stable merge sort of records with `width` cells each."""
        size = max(MERGE_WAYS, RUN_CELLS // width)
        records = iter(records)
        runs: list[list[int]] = []
        while run := sorted(islice(records, size), key=key):
            if not runs and len(run) < size:
                return iter(run)
            runs.append(self.put_all(run, size // MERGE_WAYS))
            del run
        while len(runs) > MERGE_WAYS:
            groups = [runs[start : start + MERGE_WAYS] for start in range(0, len(runs), MERGE_WAYS)]
            runs = [self.put_all(self._merged(group, key), size // MERGE_WAYS) for group in groups]
        return self._merged(runs, key)

    def put_all(self, records: Iterable[Record], per_page: int) -> list[int]:
        return [self.put(page) for page in pages(records, per_page)]

    def get_all(self, offsets: Iterable[int]) -> Iterator[Record]:
        return chain.from_iterable(map(self.get, offsets))

    def _merged(self, runs: list[list[int]], key: Callable[[Record], Any]) -> Iterator[Record]:
        return iter(heapq.merge(*map(self.get_all, runs), key=key))


def pages(records: Iterable[Record], size: int) -> Iterator[list[Record]]:
    records = iter(records)
    while page := list(islice(records, size)):
        yield page


def no_room(error: Exception) -> Refused:
    return Refused(f"cannot write temporary files ({error}); free some space, or set TMPDIR to a larger disk")


@contextmanager
def scratch() -> Iterator[tuple[Path, Spool]]:
    """A private folder and a spool in it, both gone afterwards."""
    with (
        tempfile.TemporaryDirectory(prefix="bardo-") as folder,
        tempfile.TemporaryFile(dir=folder) as file,
    ):
        yield Path(folder), Spool(file)
