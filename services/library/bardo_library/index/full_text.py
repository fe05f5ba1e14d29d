"""The FTS5 table of the entries' terms. No character of a query reaches FTS5's own syntax.

A row's id holds the entry's `n` and its length in terms, so a term's list of rows is all that BM25 needs.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from sqlite3 import Connection

from bardo_contracts.knowledge import Lesson
from bardo_library.index import holdings
from bardo_models.terms import MOST_WANTED, terms, wanted

LENGTHS = 4_096
"""A row's id is `n * LENGTHS + length`."""
_SYMBOL = re.compile(r"[^\w\s]|_")
_MOST_COMPARED = 2_000


def add(db: Connection, n: int, lesson: Lesson) -> None:
    row, text = _row(n, lesson)
    db.execute("INSERT INTO terms (rowid, text) VALUES (?, ?)", (row, text))
    db.execute("UPDATE progress SET length = length + ?", (row % LENGTHS,))


def remove(db: Connection, n: int, lesson: Lesson) -> None:
    row, text = _row(n, lesson)
    db.execute("INSERT INTO terms (terms, rowid, text) VALUES ('delete', ?, ?)", (row, text))
    db.execute("UPDATE progress SET length = length - ?", (row % LENGTHS,))


def quoting(db: Connection, query: str) -> Iterator[int]:
    """The entries that hold a query of several words, or with symbols, letter for letter."""
    symbols, text = _symbols(query)[:MOST_WANTED], _folded(query)
    words = [*wanted(query), *((symbol,) for symbol in symbols)]
    if not (symbols or len(words) > 1):
        return
    match = " AND ".join("(" + " OR ".join(f'"{form}"' for form in forms) + ")" for forms in words)
    sql = (
        f"SELECT n, body FROM terms CROSS JOIN entries ON n = terms.rowid / {LENGTHS} "
        "CROSS JOIN holdings USING (position) WHERE terms MATCH ? ORDER BY terms.rowid DESC LIMIT ?"
    )
    with closing(db.execute(sql, (match, _MOST_COMPARED))) as rows:
        yield from (n for n, body in rows if text in _folded(holdings.content(body)))


def _row(n: int, lesson: Lesson) -> tuple[int, str]:
    labels = [lesson.domain, *lesson.tags, lesson.claim.subject if lesson.claim else ""]
    found = [*terms(lesson.content), *terms(" ".join(labels))]
    return n * LENGTHS + min(len(found), LENGTHS - 1), " ".join([*found, *_symbols(lesson.content)])


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _symbols(text: str) -> list[str]:
    """As terms that no word can equal, so that `=1+1` is found without reading every entry."""
    return [f"§{ord(symbol)}" for symbol in dict.fromkeys(_SYMBOL.findall(unicodedata.normalize("NFKC", text)))]
