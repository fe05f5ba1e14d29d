"""Finds entries by filter, by their words and by their meaning."""

from collections.abc import Iterable
from sqlite3 import Connection
from typing import TYPE_CHECKING

from bardo_contracts.library_requests import Filter, Find, Found
from bardo_library.index import holdings, terms
from bardo_library.index.holdings import AMONG, listed
from bardo_models.embeddings import why_no_embedder

if TYPE_CHECKING:
    from bardo_library.index.vectors import Vectors

RELATED = 0.3
"""Under this cosine, an entry is found only if it shares a word with the query."""
_DEPTH = 200
_ORDERS = {
    "confidence": "confidence DESC, n DESC",
    "validations": "validations DESC, confidence DESC, n DESC",
    "added": "added DESC, n DESC",
}


class Where:
    """A filter as SQL over `entries`."""

    def __init__(self, where: Filter) -> None:
        tests = {
            f"id {AMONG}": None if where.ids is None else listed(where.ids),
            "category = ?": where.category,
            "domain = ?": where.domain,
            "channel = ?": where.channel,
            "golem = ?": where.golem,
            "archetypes IS NOT NULL AND ? IN (SELECT value FROM json_each(archetypes))": where.archetype,
            "tags IS NOT NULL AND ? IN (SELECT value FROM json_each(tags))": where.tag,
            "confidence >= ?": where.min_confidence,
            "confidence <= ?": where.max_confidence,
            "added >= ?": where.since and where.since.timestamp(),
            "added <= ?": where.until and where.until.timestamp(),
        }
        used = {test: value for test, value in tests.items() if value is not None}
        self.only_status = not used
        self.sql = " AND ".join([f"status {AMONG}", *used])
        self.values = (listed(where.statuses), *used.values())


def in_order(db: Connection, request: Find) -> Found:
    where = Where(request.where)
    (total,) = db.execute(f"SELECT count(*) FROM entries WHERE {where.sql}", where.values).fetchone()
    rows = db.execute(
        f"SELECT id FROM entries WHERE {where.sql} ORDER BY {_ORDERS[request.order]} LIMIT ? OFFSET ?",
        (*where.values, request.limit, request.offset),
    )
    return Found(entries=holdings.entries(db, [key for (key,) in rows]), total=total)


def by_relevance(db: Connection, vectors: "Vectors | None", request: Find) -> Found:
    where, end = Where(request.where), min(request.offset + request.limit, 2**31)
    # Pages of one depth are cut from one ranking, so they neither overlap nor skip.
    depth = -(-end // _DEPTH) * _DEPTH
    scores = by_words(db, request.query, where, depth)
    literal = _exact_matches(db, request.query, where, depth)
    if vectors:
        scan = vectors.scan(request.query)
        if where.only_status:
            allowed = vectors.having(request.where.statuses)
        else:
            allowed = vectors.among(n for (n,) in db.execute(f"SELECT n FROM entries WHERE {where.sql}", where.values))
        scores = blend(scores, scan.of({*scores, *literal, *scan.best(allowed, RELATED, depth)}))
    if literal:
        # What holds the very text comes before all that merely resembles it.
        scores = {n: (scores.get(n, 0) + (n in literal)) / 2 for n in {*scores, *literal}}
    page = sorted(scores, key=lambda n: (-scores[n], n not in literal, -n))[request.offset : end]
    ids = ids_of(db, page, where)
    return Found(
        entries=holdings.entries(db, list(ids.values())),
        scores=[round(scores[n], 4) for n in ids],
        embedding_model=vectors.embedder.name if vectors else None,
        note=None if vectors else f"Only the full text was searched. {why_no_embedder()}",
    )


def by_words(db: Connection, query: str, where: Where, depth: int) -> dict[int, float]:
    """FTS5's BM25 scores, each as a share of the best one, best first."""
    if not (match := terms.any_word(query)):
        return {}
    # Most matches pass most filters, so it pays to rank first and look up only the best.
    sql = "SELECT rowid, bm25(terms) AS score FROM terms WHERE terms MATCH ? ORDER BY score, rowid LIMIT ?"
    top = dict(db.execute(sql, (match, 2 * depth)))
    rows = [(n, top[n]) for n in ids_of(db, top, where)][:depth]
    if len(rows) < depth and len(top) == 2 * depth:
        rows = db.execute(
            "SELECT n, bm25(terms) AS score FROM terms CROSS JOIN entries ON n = terms.rowid "
            f"WHERE terms MATCH ? AND {where.sql} ORDER BY score, n LIMIT ?",
            (match, *where.values, depth),
        ).fetchall()
    return {n: score / rows[0][1] for n, score in rows}


def blend(by_text: dict[int, float], by_meaning: dict[int, float]) -> dict[int, float]:
    """Either kind of match raises a score. Words count half, as the best of them may be a poor match."""
    return {n: 1 - (1 - by_meaning.get(n, 0)) * (1 - by_text.get(n, 0) / 2) for n in {*by_text, *by_meaning}}


def ids_of(db: Connection, ns: Iterable[int], where: Where) -> dict[int, str]:
    """Those that pass the filter, in the order given."""
    ns = list(ns)
    ids = dict(db.execute(f"SELECT n, id FROM entries WHERE n {AMONG} AND {where.sql}", (listed(ns), *where.values)))
    return {n: ids[n] for n in ns if n in ids}


def _exact_matches(db: Connection, query: str, where: Where, depth: int) -> set[int]:
    found: set[int] = set()
    if match := terms.whole(query):
        wanted = terms.folded(query)
        rows = db.execute(
            "SELECT n, body FROM terms CROSS JOIN entries ON n = terms.rowid CROSS JOIN holdings USING (position) "
            f"WHERE terms MATCH ? AND {where.sql}",
            (match, *where.values),
        )
        for n, body in rows:
            if wanted in terms.folded(holdings.content(body)):
                found.add(n)
            if len(found) == depth:
                break
        rows.close()
    return found
