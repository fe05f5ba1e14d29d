"""One SQLite file for each service."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteDatastore

from bardo_contracts.errors import Damaged, Refused, Unavailable
from bardo_runtime.record import Record
from bardo_runtime.retries import retried
from bardo_runtime.store import sqlite_migration
from bardo_runtime.store.base import INPUTS, LEASES, SQLITE_NOW, Conflict, Database, Fenced, Store, Tags, faults
from bardo_runtime.store.migrations import FORMAT, Migrated, check_not_newer

_LOCK_TIMEOUT_S = 30
_OPEN_TIMEOUT_S = 1
_HOLD_LEASE = "UPDATE leases SET epoch = epoch WHERE name = ? AND epoch = ? RETURNING 1"
_ADVANCE_INPUT = """
    INSERT INTO inputs VALUES (?, ?) ON CONFLICT (application_name) DO UPDATE
    SET notification_id = excluded.notification_id WHERE notification_id < excluded.notification_id RETURNING 1"""


class SQLiteStore(Store):
    IN_LIST = "IN (SELECT value FROM json_each(?))"
    NOW = SQLITE_NOW

    def __init__(self, service: str, partition: int, datastore: SQLiteDatastore) -> None:
        self._datastore = datastore
        super().__init__(service, partition)
        recorder = SQLiteApplicationRecorder(datastore, self._events)
        self._insert_event = recorder.insert_events_statement
        if not self.select("SELECT 1 FROM sqlite_master WHERE name = ?", self._events):
            events, refuse = self._events, "BEGIN SELECT RAISE(ABORT, 'events are immutable'); END"
            recorder.create_table_statements += [
                f"CREATE INDEX IF NOT EXISTS {events}_topic ON {events} (originator_id, topic, originator_version)",
                f"CREATE TRIGGER IF NOT EXISTS {events}_no_update BEFORE UPDATE ON {events} {refuse}",
                f"CREATE TRIGGER IF NOT EXISTS {events}_no_delete BEFORE DELETE ON {events} {refuse}",
                # INSERT OR REPLACE deletes without firing the delete trigger.
                f"CREATE TRIGGER IF NOT EXISTS {events}_no_replace BEFORE INSERT ON {events} WHEN EXISTS ("
                f"SELECT 1 FROM {events} WHERE originator_id = NEW.originator_id "
                f"AND originator_version = NEW.originator_version) {refuse}",
                f"CREATE TABLE IF NOT EXISTS inputs {INPUTS}",
            ]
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

    def append(self, records: Sequence[Record], tags: Tags = (), read: tuple[str, int] | None = None) -> None:
        with faults(self.log), self._datastore.transaction(commit=True) as cursor:
            # The writes come first: SQLite fails a transaction that reads and then has to wait for the write lock.
            cursor.executemany(f"INSERT OR IGNORE INTO {self._tags} VALUES (?, ?)", tags)
            if self.epoch is not None:
                cursor.execute(_HOLD_LEASE, (str(self._partition), self.epoch))
                if not cursor.fetchall():
                    raise Fenced
            cursor.executemany(self._insert_event, [(self.log, it.position, it.type, it.stored) for it in records])
            if read:
                cursor.execute(_ADVANCE_INPUT, (self._reader + read[0], read[1]))
                if not cursor.fetchall():
                    raise Conflict("that input has been read already")
            cursor.execute("SELECT format FROM meta")
            check_not_newer(self.log, cursor.fetchone()[0])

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

        def attempt() -> list[Store]:
            try:
                if not path.exists():
                    _create(path)
                with faults(service):
                    self._adopt(service, *self._meta(datastore))
                    count = self.partitions if partitioned else 1
                    return [SQLiteStore(service, partition, datastore) for partition in range(count)]
            except (Conflict, Unavailable, sqlite3.OperationalError) as error:
                raise Unavailable(f"cannot open {path}: {error}") from None
            except sqlite3.DatabaseError as error:
                raise Damaged(f"{path} cannot be read: {error}") from None

        # When two processes create a file at once, SQLite fails one of them instead of making it wait.
        return retried(attempt, _OPEN_TIMEOUT_S)

    def migrate(self, services: Sequence[str], *, even_if_served: bool) -> Migrated | None:
        return sqlite_migration.migrate(self._folder, services, even_if_served=even_if_served)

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
