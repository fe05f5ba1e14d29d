"""Checks of the databases. They are read directly, since opening a store would create what is missing."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Identifier

from bardo.services import CORE
from bardo_contracts.errors import Refused, Unavailable
from bardo_operations.doctor.check import Check, judged, some
from bardo_runtime.store.migrations import FORMAT

_WAIT_S = 5
_CONNECTIONS_PER_REPLICA = 3
_SQLITE_TRIGGERS = ("no_update", "no_delete", "no_replace")
_FREE_CONNECTIONS = """
    SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
        - (SELECT count(*) FROM pg_stat_activity WHERE datname IS NOT NULL)"""
_UNGUARDED = """
    SELECT relname FROM pg_class c
    WHERE relnamespace = to_regnamespace(quote_ident(%s)) AND relkind = 'r' AND relname ~ '^events_[0-9]+$'
    AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname = 'immutable' AND tgenabled IN ('O', 'A'))
"""


class _Found(NamedTuple):
    format: int
    partitions: int
    unguarded: list[str]


def postgres(url: str, clade: str, services: list[str]) -> Iterator[Check]:
    try:
        options = {"connect_timeout": _WAIT_S} | conninfo_to_dict(url)
    except psycopg.Error:
        raise Refused("the database must be a URL such as postgresql://user@host:5432/name") from None
    try:
        with psycopg.connect(psycopg.conninfo.make_conninfo(**options), autocommit=True) as database:  # type: ignore[arg-type]
            database.execute(f"SET statement_timeout = '{_WAIT_S}s'")
            yield from _settings(database)
            yield from _stores({name: _schema(database, f"bardo_{clade}_{name}") for name in services})
    except psycopg.OperationalError as error:
        raise Unavailable(f"cannot reach PostgreSQL: {str(error).splitlines()[0]}") from None
    except psycopg.Error as error:
        yield judged("store.format", False, str(error).splitlines()[0], "Connect as the role that the services use.")


def _settings(database: psycopg.Connection) -> Iterator[Check]:
    major = database.info.server_version // 10_000
    yield judged("postgres.version", major >= 15, f"PostgreSQL {major}", "Upgrade to 15 or later.")
    for name in ("fsync", "synchronous_commit", "full_page_writes"):
        ((value,),) = database.execute("SELECT current_setting(%s)", [name])
        advice = f"Set {name} = on. A crash can now lose or damage acknowledged reports."
        yield judged(f"postgres.{name}", value != "off", f"{name} is {value}", advice)
    ((free,),) = database.execute(_FREE_CONNECTIONS)
    wanted = _CONNECTIONS_PER_REPLICA * len(CORE)
    advice = f"Raise max_connections. One more replica of every service, as in an upgrade, takes up to {wanted}."
    severe = free < _CONNECTIONS_PER_REPLICA
    yield judged("postgres.connections", free >= wanted, f"{free} are free", advice, "failed" if severe else "warning")


def _schema(database: psycopg.Connection, schema: str) -> _Found | None:
    try:
        meta = database.execute(SQL("SELECT format, partitions FROM {}.meta").format(Identifier(schema))).fetchone()
    except psycopg.errors.UndefinedTable:
        return None
    return _Found(meta[0], meta[1], [name for (name,) in database.execute(_UNGUARDED, [schema])]) if meta else None


def sqlite(folder: Path, services: list[str]) -> Iterator[Check]:
    yield from _stores({name: _file(folder / f"{name}.db") for name in services})


def _file(path: Path) -> _Found | None:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True)) as database:
            meta = database.execute("SELECT format, partitions FROM meta").fetchone()
            kinds = dict(database.execute("SELECT name, type FROM sqlite_master"))
    except sqlite3.Error:
        return None
    tables = [name for name, kind in kinds.items() if kind == "table" and name.startswith("events_")]
    unguarded = [table for table in tables if any(f"{table}_{trigger}" not in kinds for trigger in _SQLITE_TRIGGERS)]
    return _Found(meta[0], meta[1], unguarded) if meta else None


def _stores(looked: dict[str, _Found | None]) -> Iterator[Check]:
    found = {name: store for name, store in looked.items() if store}
    missing = [name for name in CORE if name not in found]
    detail = f"missing or unreadable: {some(missing)}" if missing else f"{len(found)} stores"
    yield judged("store.present", not missing, detail, "For a new clade, run `bardo migrate`. Otherwise restore them.")
    if not found:
        return
    formats, counts = sorted({it.format for it in found.values()}), sorted({it.partitions for it in found.values()})
    advice = "Upgrade Bardo." if formats[-1] > FORMAT else "Run `bardo migrate`."
    detail = f"format {some(list(map(str, formats)))}; this release writes {FORMAT}"
    yield judged("store.format", formats == [FORMAT], detail, advice)
    advice = "These stores were not created together. Restore them from one backup."
    yield judged("store.partitions", len(counts) == 1, f"partitions: {some(list(map(str, counts)))}", advice)
    bare = [f"{name}.{table}" for name, store in found.items() for table in store.unguarded]
    detail = f"can be changed: {some(bare)}" if bare else "triggers guard every table of events"
    advice = "Run `bardo audit verify`, then enable the triggers, or copy their definitions from a new clade."
    yield judged("store.immutable", not bare, detail, advice)
