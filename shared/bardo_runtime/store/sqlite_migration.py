"""Migrates a home's SQLite files, after copying each to `backups/format-N` in the same home."""

import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from bardo_contracts.errors import Damaged, Refused
from bardo_runtime.store.base import SQLITE_NOW
from bardo_runtime.store.migrations import FORMAT, Migrated, check_not_newer, statements, still_served

_LOCK_TIMEOUT_S = 600
"""Another process may be migrating the same home."""


def migrate(folder: Path, services: Sequence[str], *, even_if_served: bool) -> Migrated | None:
    behind: dict[Path, tuple[sqlite3.Connection, int]] = {}
    path = folder
    try:
        with ExitStack() as stack:
            # Locks are taken in one order, so that two migrations cannot wait for each other.
            for path in sorted(filter(Path.exists, {folder / f"{service}.db" for service in services})):
                database = stack.enter_context(closing(sqlite3.connect(path, _LOCK_TIMEOUT_S, isolation_level=None)))
                database.execute("BEGIN IMMEDIATE")
                if (stored_format := _format(database, path)) < FORMAT:
                    behind[path] = database, stored_format
                    if not even_if_served and _is_served(database):
                        raise still_served(path.stem)
            if not behind:
                return None
            backup = folder / "backups" / f"format-{min(number for _, number in behind.values())}"
            for path in behind:
                _copy(path, backup / path.name)
            for path in behind:
                database, stored_format = behind[path]
                tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
                for statement in (*statements(stored_format, tables), "COMMIT"):
                    database.execute(statement)
            return Migrated([path.stem for path in behind], str(backup))
    except (OSError, sqlite3.OperationalError) as error:
        raise Refused(f"cannot migrate {path}: {error}; mend that and run `bardo migrate`") from None
    except sqlite3.DatabaseError as error:
        raise Damaged(f"{path} cannot be read: {error}") from None


def _format(database: sqlite3.Connection, path: Path) -> int:
    """A file whose first start was cut short has no tables, and gets today's when it is opened."""
    if not database.execute("SELECT 1 FROM sqlite_master WHERE name GLOB 'events_*'").fetchone():
        return FORMAT
    number: int = (database.execute("SELECT format FROM meta").fetchone() or (FORMAT,))[0]
    check_not_newer(path.stem, number)
    return number


def _is_served(database: sqlite3.Connection) -> bool:
    return bool(database.execute(f"SELECT 1 FROM leases WHERE holder <> '' AND until > {SQLITE_NOW}").fetchone())


def _copy(path: Path, target: Path) -> None:
    """The copy appears whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_suffix(".partial")
    for leftover in target.parent.glob(f"{draft.name}*"):
        leftover.unlink()
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(draft)) as copy:
        draft.chmod(path.stat().st_mode)
        source.backup(copy)
    draft.replace(target)
