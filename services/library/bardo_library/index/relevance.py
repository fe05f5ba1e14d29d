"""Applies the shared ranking to the index. It needs NumPy, so a process that only writes never imports it."""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from bardo_library.index.full_text import LENGTHS
from bardo_library.index.holdings import AMONG, listed
from bardo_library.index.vectors import Vectors
from bardo_models import embeddings, ranking, terms


class Relevance:
    """How well each entry answers one query."""

    def __init__(self, db: Connection, vectors: Vectors | None, query: str) -> None:
        ns, words = _by_words(db, query)
        cosines = None
        if vectors and embeddings.understands(vectors.embedder, query):
            # An entry that was added since the vectors were read is left out.
            known = ns <= (vectors.ns[-1] if len(vectors.ns) else 0)
            rows, every = np.searchsorted(vectors.ns, ns[known]), np.zeros(len(vectors.ns))
            every[rows], cosines = words[known], vectors.scan(query)
            candidates = np.flatnonzero((cosines >= ranking.LEAST_COSINE) | (every > 0))
            ns, words, cosines = vectors.ns[candidates], every[candidates], cosines[candidates]
        scores = ranking.relevance(words, cosines)
        self._ns, self._scores = ns[scores > 0], scores[scores > 0]

    def best_first(self, size: int) -> Iterator[dict[int, float]]:
        """The relevant entries in ever larger pages, for a caller that filters them. Of equals, the newest is first."""
        order, start = np.argsort(self._scores, kind="stable")[::-1], 0
        while len(page := order[start : start + size]):
            yield dict(zip(self._ns[page].tolist(), self._scores[page].tolist(), strict=True))
            start, size = start + size, 4 * size

    def of(self, ns: Iterable[int]) -> dict[int, float]:
        """Leaves out those that are not relevant."""
        found = np.isin(self._ns, np.fromiter(ns, np.int64))
        return dict(zip(self._ns[found].tolist(), self._scores[found].tolist(), strict=True))


def _by_words(db: Connection, query: str) -> tuple[NDArray[np.int64], ranking.Scores]:
    """The entries that share a word with the query, in order, and how fully each matches it."""
    total, length = db.execute("SELECT entries, length FROM progress").fetchone()
    found, scores, rarities = [np.empty(0, np.int64)], [np.empty(0)], []
    for forms in terms.wanted(query):
        # One text for all of a word's uses is many times faster than a row for each.
        (uses,) = db.execute(f"SELECT group_concat(doc) FROM term_uses WHERE term {AMONG}", (listed(forms),)).fetchone()
        rows, counts = np.unique(np.fromstring(uses or "", np.int64, sep=","), return_counts=True)
        rarities.append(ranking.rarity(len(rows), total, forms))
        found.append(rows // LENGTHS)
        scores.append(ranking.bm25(rarities[-1], counts, rows % LENGTHS, max(1, length) / max(1, total)))
    ns, places = np.unique(np.concatenate(found), return_inverse=True)
    return ns, ranking.share(np.bincount(places, np.concatenate(scores), len(ns)), rarities)
