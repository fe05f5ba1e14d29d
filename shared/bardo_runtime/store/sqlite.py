"""One SQLite file for each service."""

import json
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from eventsourcing.persistence import StoredEvent
from eventsourcing.sqlite import SQLiteCursor, SQLiteDatastore, SQLiteProcessRecorder

from bardo_contracts.errors import Damaged, Refused, Unavailable
from bardo_runtime.store.base import FORMAT, LEASES, Conflict, Database, Fenced, Store, faults

_LOCK_TIMEOUT_S = 30
_OPEN_TRIES = 20


class _Recorder(SQLiteProcessRecorder):
    def __init__(self, datastore: SQLiteDatastore, partition: int) -> None:
        super().__init__(datastore, events_table_name=f"events_{partition}")
        self._insert_tag = f"INSERT OR IGNORE INTO tags_{partition} VALUES (?, ?)"
        events, refuse = self.events_table_name, "BEGIN SELECT RAISE(ABORT, 'events are immutable'); END"
        self.create_table_statements += [
            f"CREATE INDEX IF NOT EXISTS {events}_topic ON {events} (originator_id, topic, originator_version)",
            f"CREATE TRIGGER IF NOT EXISTS {events}_no_update BEFORE UPDATE ON {events} {refuse}",
            f"CREATE TRIGGER IF NOT EXISTS {events}_no_delete BEFORE DELETE ON {events} {refuse}",
            # INSERT OR REPLACE deletes without firing the delete trigger.
            f"CREATE TRIGGER IF NOT EXISTS {events}_no_replace BEFORE INSERT ON {events} WHEN EXISTS ("
            f"SELECT 1 FROM {events} WHERE originator_id = NEW.originator_id "
            f"AND originator_version = NEW.originator_version) {refuse}",
        ]

    def _insert_events(
        self, c: SQLiteCursor, stored_events: Sequence[StoredEvent], **kwargs: Any
    ) -> Sequence[int] | None:
        c.executemany(self._insert_tag, kwargs["tags"])
        if lease := kwargs["lease"]:
            c.execute("UPDATE leases SET epoch = epoch WHERE name = ? AND epoch = ? RETURNING 1", lease)
            if not c.fetchall():
                raise Fenced
        return super()._insert_events(c, stored_events, **kwargs)


class SQLiteStore(Store):
    IN_LIST = "IN (SELECT value FROM json_each(?))"
    NOW = "(julianday('now') * 86400)"

    def __init__(self, service: str, partition: int, datastore: SQLiteDatastore) -> None:
        self._datastore = datastore
        recorder = _Recorder(datastore, partition)
        super().__init__(service, partition, recorder)
        if not self.select("SELECT 1 FROM sqlite_master WHERE name = ?", self._events):
            recorder.create_table()
        with datastore.transaction(commit=True) as cursor:
            cursor.execute(
                f"CREATE TABLE IF NOT EXISTS {self._tags} "
                "(tag TEXT, position INTEGER, PRIMARY KEY (tag, position)) WITHOUT ROWID"
            )
        with datastore.transaction(commit=True) as cursor:
            cursor.execute(
                f"CREATE TABLE IF NOT EXISTS {self._notes} (name TEXT PRIMARY KEY, position INTEGER, body BLOB)"
            )

    def evict(self, holder: str) -> None:
        """SQLite cannot: a process that stalls in a transaction holds the file until it goes on or dies."""

    def select(self, sql: str, *params: object) -> list[tuple[Any, ...]]:
        values = [json.dumps(value) if isinstance(value, list) else value for value in params]
        with faults(self.log), self._datastore.transaction(commit=False) as cursor:
            cursor.execute(sql, values)
            return [tuple(row) for row in cursor.fetchall()]

    def write(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        with faults(self.log), self._datastore.transaction(commit=True) as cursor:
            cursor.executemany(sql, rows)


def _create(path: Path) -> None:
    """Batches are large, and writing them in the default pages of 4 KiB takes twice as long."""
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")


class SQLiteDatabase(Database):
    def __init__(self, folder: Path, partitions: int | None = None) -> None:
        super().__init__(partitions)
        self._folder = folder
        self._datastores: list[SQLiteDatastore] = []

    def open(self, service: str, *, partitioned: bool) -> list[Store]:
        path = self._folder / f"{service}.db"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise Refused(f"cannot use {self._folder} as a home: {error.strerror}") from None
        datastore = SQLiteDatastore(path.resolve().as_uri(), lock_timeout=_LOCK_TIMEOUT_S, originator_id_type="text")
        self._datastores.append(datastore)
        # When two processes create a file at once, SQLite fails one of them instead of making it wait.
        for _ in range(_OPEN_TRIES):
            try:
                if not path.exists():
                    _create(path)
                with faults(service):
                    self._adopt(service, *self._meta(datastore))
                    count = self.partitions if partitioned else 1
                    return [SQLiteStore(service, partition, datastore) for partition in range(count)]
            except (Conflict, Unavailable, sqlite3.OperationalError) as error:
                problem = error
                time.sleep(0.05)
            except sqlite3.DatabaseError as error:
                raise Damaged(f"{path} cannot be read: {error}") from None
        raise Unavailable(f"cannot open {path}: {problem}")

    def _meta(self, datastore: SQLiteDatastore) -> tuple[int, int]:
        with datastore.transaction(commit=True) as cursor:
            cursor.execute(
                f"CREATE TABLE IF NOT EXISTS meta AS SELECT {FORMAT} AS format, {self.partitions} AS partitions"
            )
            cursor.execute(f"CREATE TABLE IF NOT EXISTS leases {LEASES}")
            cursor.execute("SELECT format, partitions FROM meta")
            rows = cursor.fetchall()
        if not rows:
            raise sqlite3.DatabaseError("its table meta is empty")
        return rows[0][0], rows[0][1]

    def close(self) -> None:
        for datastore in self._datastores:
            datastore.close()
