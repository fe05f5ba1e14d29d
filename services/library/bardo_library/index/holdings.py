"""Reads holdings (entries, bundles, conflicts and testaments) back out of the index."""

import json
from collections.abc import Iterable
from sqlite3 import Connection

from bardo_contracts.library import Holding, LibraryEntry

AMONG = "IN (SELECT value FROM json_each(?))"
"""One parameter holds the whole list, however long."""


def listed(values: Iterable[str | int]) -> str:
    return json.dumps(list(values))


def holding(db: Connection, key: str) -> Holding | None:
    row = db.execute("SELECT body FROM holdings WHERE key = ?", (key,)).fetchone()
    return Holding.model_validate_json(row[0]) if row else None


def by_key(db: Connection, keys: Iterable[str]) -> dict[str, Holding]:
    rows = db.execute(f"SELECT key, body FROM holdings WHERE key {AMONG}", (listed(keys),))
    return {key: Holding.model_validate_json(body) for key, body in rows}


def of_kind(db: Connection, kind: str) -> list[Holding]:
    """In the order of their names. `0` is the character after `/`."""
    rows = db.execute("SELECT body FROM holdings WHERE key > ? AND key < ? ORDER BY key", (f"{kind}/", f"{kind}0"))
    return [Holding.model_validate_json(body) for (body,) in rows]


def entries(db: Connection, ids: list[str]) -> list[LibraryEntry]:
    """In the order given. Unknown ids are left out."""
    found = by_key(db, ids)
    return [entry for key in ids if key in found and (entry := found[key].entry)]


def disputes(db: Connection, ids: Iterable[str], where: str, *values: object) -> list[tuple[str, str]]:
    """Pairs of newer and older, from these entries on to all that dispute them and pass `where`, oldest first."""
    found, seen, older = list[tuple[str, str]](), set[str](), set(ids)
    sql = (
        "SELECT newer, iif(newer = first, second, first) FROM (SELECT newer, first, second FROM open_conflicts WHERE "
        f"(first {AMONG} AND newer = second) OR (second {AMONG} AND newer = first)) "
        f"CROSS JOIN entries ON id = newer WHERE {where} ORDER BY n"
    )
    while older:
        seen |= older
        found += db.execute(sql, (listed(older), listed(older), *values))
        older = {newer for newer, _ in found} - seen
    return found


def content(body: bytes) -> str:
    return str(json.loads(body)["entry"]["content"])
