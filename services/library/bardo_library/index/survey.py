"""Measures which new entries resemble others. `curation` decides what to do about them."""

from sqlite3 import Connection
from typing import TYPE_CHECKING

from bardo_contracts.library_requests import Curate, Pair
from bardo_library.index.holdings import AMONG, listed

if TYPE_CHECKING:
    from bardo_library.index.vectors import Vectors

SIMILAR = 0.90
MAX_NEW = 5_000
NEIGHBOURS = 3
MAX_PAIRS = 10_000
"""More would not fit in one message."""


def survey(db: Connection, vectors: "Vectors | None") -> Curate:
    (surveyed,) = db.execute("SELECT surveyed FROM progress").fetchone()
    close: dict[tuple[int, int], float] = {}
    if vectors and len(vectors.ns):
        rows = db.execute(
            "SELECT n FROM entries WHERE n > ? AND n <= ? AND status = 'active' ORDER BY n LIMIT ?",
            (surveyed, int(vectors.ns[-1]), MAX_NEW),
        )
        for surveyed, neighbours in vectors.neighbours([n for (n,) in rows], SIMILAR, NEIGHBOURS):
            close |= {(min(surveyed, n), max(surveyed, n)): cosine for n, cosine in neighbours.items()}
            if len(close) >= MAX_PAIRS:
                break
    ids = dict(db.execute(f"SELECT n, id FROM entries WHERE n {AMONG}", (listed({n for two in close for n in two}),)))
    (left,) = db.execute("SELECT count(*) FROM entries WHERE n > ? AND status = 'active'", (surveyed,)).fetchone()
    return Curate(
        pairs=[
            Pair(entries=(ids[older], ids[newer]), similarity=close[older, newer]) for older, newer in sorted(close)
        ],
        surveyed=surveyed,
        unsurveyed=left,
        embedding_model=vectors.embedder.name if vectors else None,
    )
