"""Puts an import in place among SQLite files."""

import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bardo_contracts.errors import Refused
from bardo_runtime.store import Database
from bardo_runtime.store.sqlite import SQLiteDatabase

_STOPPER = b"An import into this home was interrupted. Repeat it.\n"


class Home:
    """Several files cannot be moved at once, so each place first gets a file that no service can open."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._partial, self._whole = folder / ".importing", folder / ".imported"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        # SQLite's lock works on every system, and ends with the process that holds it.
        with closing(sqlite3.connect(self._folder / ".import-lock", timeout=0)) as lock:
            try:
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                raise Refused(f"another import is at work in {self._folder} ({error})", "in_use") from None
            self._tidy()
            try:
                yield
            finally:
                self._tidy()

    def holds(self, service: str) -> bool:
        return (self._folder / f"{service}.db").exists()

    def aside(self, partitions: int) -> Database:
        return SQLiteDatabase(self._partial, partitions)

    def put_in_place(self, services: Collection[str]) -> None:
        for path in self._partial.glob("*.db"):
            with closing(sqlite3.connect(path)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        places = [self._folder / f"{service}.db" for service in services]
        if any(path.with_suffix(".db-wal").exists() or _has_events(path) for path in places):
            raise Refused(f"another process is using {self._folder}; stop it and import again", "in_use")
        for path in places:
            stopper = self._partial / "stopper"
            stopper.write_bytes(_STOPPER)
            stopper.replace(path)
        self._partial.rename(self._whole)

    def _tidy(self) -> None:
        """Finishes an import that was whole, and takes back one that was not."""
        for path in list(self._folder.glob("*.db")):
            if path.stat().st_size == len(_STOPPER) and path.read_bytes() == _STOPPER:
                built = self._whole / path.name
                built.replace(path) if built.exists() else path.unlink()
        for folder in (self._partial, self._whole):
            shutil.rmtree(folder, ignore_errors=True)


def _has_events(path: Path) -> bool:
    if not path.exists():
        return False
    with closing(sqlite3.connect(path)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'events_*'")
        return any(database.execute(f"SELECT 1 FROM {name} LIMIT 1").fetchall() for (name,) in tables.fetchall())
