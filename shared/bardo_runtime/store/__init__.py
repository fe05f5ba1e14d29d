"""Where logs are kept: a SQLite file or a PostgreSQL schema for each service."""

from pathlib import Path

from bardo_runtime.store.base import Conflict, Database, Fenced, Note, Store

__all__ = ["Conflict", "Database", "Fenced", "Note", "Store", "open_database"]


def open_database(folder: Path, url: str | None, clade: str, partitions: int | None = None) -> Database:
    """PostgreSQL at `url`, or else SQLite files in `folder`."""
    if url:
        from bardo_runtime.store.postgres import PostgresDatabase

        return PostgresDatabase(url, clade, partitions)
    from bardo_runtime.store.sqlite import SQLiteDatabase

    return SQLiteDatabase(folder, partitions)
