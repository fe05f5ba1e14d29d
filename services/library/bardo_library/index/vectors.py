"""Every entry's vector: float16 on disk, one float32 matrix in memory."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from bardo_contracts.errors import Unavailable
from bardo_contracts.library import Status
from bardo_library.index import holdings
from bardo_library.index.database import Database
from bardo_models.embeddings import Embedder

_STATUS = {status: code for code, status in enumerate(get_args(Status))}
_PAGE = 1_024
_BLOCK = 128
_OUT = np.float32(-2)
"""Below every cosine."""


class Vectors:
    """Rows are in the order in which entries were first added, so a row is found by bisection."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self.comparisons = 0
        self._empty(None)

    def _empty(self, epoch: int | None) -> None:
        self._epoch = epoch
        self._through = 0
        self._store = np.empty((0, 0), np.float32)
        self.ns: NDArray[np.int64] = np.empty(0, np.int64)
        self._statuses: NDArray[np.int8] = np.empty(0, np.int8)

    @property
    def matrix(self) -> NDArray[np.float32]:
        return self._store[: len(self.ns)]

    def catch_up(self, database: Database) -> None:
        with database.transaction() as db:
            tip, epoch = db.execute("SELECT position, epoch FROM progress").fetchone()
            if epoch != self._epoch or tip < self._through:
                self._empty(epoch)
            query = "SELECT n, status, digest FROM entries WHERE position > ?"
            changed = sorted(db.execute(query, (self._through,)))
        if changed:
            self._update(database, changed)
        self._through = tip

    def _update(self, database: Database, changed: list[Any]) -> None:
        ns = np.array([row[0] for row in changed], np.int64)
        every = np.concatenate([self.ns, ns[ns > (self.ns[-1] if len(self.ns) else 0)]])
        rows = np.searchsorted(every, ns)
        for start in range(0, len(changed), _PAGE):
            vectors = self._load(database, changed[start : start + _PAGE])
            if len(every) > len(self._store):
                # Room to spare, so that a few new entries do not copy the whole matrix.
                store = np.empty((len(every) + len(every) // 8 + 64, vectors.shape[1]), np.float32)
                if len(self.ns):
                    store[: len(self.ns)] = self.matrix
                self._store = store
            self._store[rows[start : start + _PAGE]] = vectors
        self.ns, self._statuses = every, np.resize(self._statuses, len(every))
        self._statuses[rows] = [_STATUS[row[1]] for row in changed]

    def _load(self, database: Database, page: list[Any]) -> NDArray[np.float16]:
        """Stores each page as it goes, and holds no transaction while the model runs."""
        model = self.embedder.name
        with database.transaction() as db:
            query = f"SELECT digest, vector FROM vectors WHERE digest {holdings.AMONG} AND model = ?"
            stored = dict(db.execute(query, (holdings.listed(row[2] for row in page), model)))
            query = f"SELECT n, digest, body FROM entries JOIN holdings USING (position) WHERE n {holdings.AMONG}"
            missing = db.execute(query, (holdings.listed(row[0] for row in page if row[2] not in stored),)).fetchall()
        made = {}
        if missing:
            vectors = self.embedder.embed([holdings.content(body) for *_, body in missing]).astype("<f2")
            made = {n: vector.tobytes() for (n, *_), vector in zip(missing, vectors, strict=True)}
            with database.transaction(write=True) as db:
                db.executemany(
                    "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)",
                    [(digest, model, made[n]) for n, digest, _ in missing],
                )
        blobs = [made.get(n) or stored.get(digest) for n, _, digest in page]
        if None in blobs:
            raise Unavailable("the Library's index is being rebuilt; try again")
        return np.frombuffer(b"".join(filter(None, blobs)), "<f2").reshape(len(page), -1)

    def having(self, statuses: Iterable[Status]) -> NDArray[np.bool_]:
        mask = np.zeros(len(self.ns), np.bool_)
        for status in set(statuses):
            mask |= self._statuses == _STATUS[status]
        return mask

    def scan(self, text: str) -> NDArray[np.float32]:
        """Its cosine with each entry."""
        return self.matrix @ self.embedder.embed([text])[0] if len(self.ns) else np.empty(0, np.float32)

    def nearest(self, texts: Sequence[str], allowed: NDArray[np.bool_]) -> list[float]:
        if not allowed.any():
            return [0.0] * len(texts)
        found: list[float] = []
        for start in range(0, len(texts), _BLOCK):
            cosines = self.embedder.embed(texts[start : start + _BLOCK]) @ self.matrix.T
            found += _shares(cosines.max(axis=1, where=allowed, initial=0))
        return found

    def neighbours(self, ns: list[int], above: float, most: int) -> Iterator[tuple[int, dict[int, float]]]:
        """For each of these entries, the active ones that are closest."""
        inactive = ~self.having(["active"])
        for start in range(0, len(ns), _BLOCK):
            rows = np.searchsorted(self.ns, ns[start : start + _BLOCK])
            block = self.matrix[rows] @ self.matrix.T
            self.comparisons += block.size
            block[:, inactive] = block[np.arange(len(rows)), rows] = _OUT
            for row, cosines in zip(rows, block, strict=True):
                close = _top(cosines, np.flatnonzero(cosines > above), most)
                yield int(self.ns[row]), dict(zip(self.ns[close].tolist(), _shares(cosines[close]), strict=True))


def _top(cosines: NDArray[np.float32], rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    if len(rows) > most:
        rows = np.sort(rows[np.argpartition(-cosines[rows], most)[:most]])
    return rows[np.argsort(-cosines[rows], kind="stable")]


def _shares(cosines: NDArray[np.float32]) -> list[float]:
    """Rounded, as float16 holds no more."""
    return list(np.clip(cosines.astype(np.float64), 0, 1).round(4).tolist())
