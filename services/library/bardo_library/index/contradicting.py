"""Checks new entries against those of other golems that are closest in words. `curation` records the disputes."""

from collections import Counter
from collections.abc import Iterator
from sqlite3 import Connection
from time import monotonic

from bardo_contracts.disputes import MOST_COMPARED, asserts, may_disagree
from bardo_contracts.library import LibraryEntry
from bardo_contracts.library_requests import Contradiction, Curate
from bardo_library import scopes
from bardo_library.disputes import stated_at
from bardo_library.index import holdings, search
from bardo_library.index.database import Database
from bardo_library.index.full_text import LENGTHS
from bardo_models.contradictions import contradicted
from bardo_models.ranking import rarity
from bardo_models.terms import MOST_WANTED, terms

_ROUND_S = 3
"""A round must answer before its caller gives up, however slow the model is."""
_MOST_NEW = 1_000
_LATEST_USES = 200


def add_to(survey: Curate, database: Database) -> Curate:
    with database.transaction() as db:
        (start,) = db.execute("SELECT checked FROM progress").fetchone()
        sql = "SELECT n, id FROM entries WHERE n > ? AND status = 'active' ORDER BY n LIMIT ?"
        waiting = db.execute(sql, (start, _MOST_NEW)).fetchall()
    found, checked, deadline = list[Contradiction](), None, monotonic() + _ROUND_S
    for checked, key in waiting:
        with database.transaction() as db:
            compared = [(new, _closest(db, checked, new)) for new in holdings.entries(db, [key])]
        # No transaction is open while a model runs.
        found += (one for new, others in compared if others for one in _contradictions(new, others))
        if monotonic() > deadline:
            break
    with database.transaction() as db:
        sql = "SELECT count(*) FROM entries WHERE n > ? AND status = 'active'"
        (left,) = db.execute(sql, (checked or start,)).fetchone()
    return survey.model_copy(
        update={"contradictions": found or None, "checked_through": checked, "unchecked": left or None}
    )


def _contradictions(new: LibraryEntry, others: list[LibraryEntry]) -> Iterator[Contradiction]:
    finding = contradicted(new.content, [other.content for other in others])
    for index in finding.indexes:
        # What came to the Library later may have been learned earlier.
        older, newer = sorted((others[index], new), key=stated_at)
        yield Contradiction(older=older.id, newer=newer.id, found_by=finding.by)


def _closest(db: Connection, n: int, new: LibraryEntry) -> list[LibraryEntry]:
    """Among those that came before it. Only a term's latest uses count, so the cost does not grow with the Library."""
    if not asserts(new):
        return []
    closeness = Counter[int]()
    sql = f"SELECT rowid / {LENGTHS} FROM terms WHERE terms MATCH ? AND rowid < ? ORDER BY rowid DESC LIMIT ?"
    for term in list(dict.fromkeys(terms(new.content)))[:MOST_WANTED]:
        uses = [other for (other,) in db.execute(sql, (f'"{term}"', n * LENGTHS, _LATEST_USES))]
        closeness.update(dict.fromkeys(uses, rarity(len(uses), 10 * _LATEST_USES)))
    ids = search.ids_of(db, (other for other, _ in closeness.most_common(4 * MOST_COMPARED)), search.ACTIVE)
    return [other for other in holdings.entries(db, list(ids.values())) if _comparable(new, other)][:MOST_COMPARED]


def _comparable(new: LibraryEntry, other: LibraryEntry) -> bool:
    """A golem has compared its own lessons already."""
    same_golem = new.origin.golem and new.origin.golem == other.origin.golem
    return not same_golem and may_disagree(new, other) and scopes.overlap(new, other)
