"""Reads the rows of a user's query from PostgreSQL or SQLite. Nothing can be written, and no password is shown."""

import json
import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from bardo_contracts.errors import Refused, Unavailable

_ROWS_AT_ONCE = 10_000
_PATIENCE_S = 10
_POSTGRES = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)
_BAD_URL = "the database's URL cannot be read; write @, / and % in a password as %40, %2F and %25, or set PGPASSWORD"


class Since(NamedTuple):
    """Asks for rows in the order of a column: those where it is `floor` or more, one of `also`, or null."""

    column: str
    floor: Any
    """None asks for all."""
    also: Sequence[Any]


class Page(NamedTuple):
    names: list[str]
    rows: list[tuple[Any, ...]]
    """With `Since`, each ends in two more cells: the column's value, and whether that is the floor or more."""


class Database(ABC):
    name: str
    identity: str
    """What tells it from other databases."""

    @abstractmethod
    def pages(self, query: str, since: Since | None = None) -> Iterator[Page]:
        """All from one snapshot of the database."""


def database_at(place: str) -> Database:
    if _POSTGRES.match(place):
        return _Postgres(_POSTGRES.sub("postgresql://", place, count=1))
    path = place.removeprefix("sqlite:///")
    if "://" in path or "password=" in path:
        raise Refused("--query reads a URL that starts with postgresql://, or a SQLite file")
    return _SQLite(Path(path).expanduser())


def _select(query: str, column: str | None, beyond: str | None, also: str) -> str:
    """The query stands on lines of its own, since it may end in a comment."""
    inner = f"(\n{query.strip().rstrip(';')}\n) AS q"
    if column is None:
        return f"SELECT * FROM {inner}"
    where = f"WHERE {column} {beyond} OR {column} {also} OR {column} IS NULL" if beyond else ""
    return f"SELECT *, {column}, {column} {beyond or 'IS NOT NULL'} FROM {inner} {where} ORDER BY {column}"


def _column(since: Since | None) -> str | None:
    return since and 'q."' + since.column.replace('"', '""') + '"'


def _pages(cursor: Any, since: Since | None) -> Iterator[Page]:
    names = [column[0] for column in cursor.description]
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        yield Page(names[:-2] if since else names, rows)


class _SQLite(Database):
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise Refused(f"there is no SQLite file {path}")
        self.name, self.identity = path.name, path.resolve().as_uri()

    def pages(self, query: str, since: Since | None = None) -> Iterator[Page]:
        values = {"floor": since.floor, "also": json.dumps(since.also)} if since else {}
        beyond = ">= :floor" if since and since.floor is not None else None
        select = _select(query, _column(since), beyond, "IN (SELECT value FROM json_each(:also))")
        try:
            with closing(sqlite3.connect(f"{self.identity}?mode=ro", _PATIENCE_S, uri=True)) as database:
                yield from _pages(database.execute(select, values), since)
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
                raise Unavailable(f"another program keeps {self.name} locked") from None
            raise Refused(f"{self.name} cannot answer the query, which must be one SELECT: {error}") from None


class _Postgres(Database):
    def __init__(self, url: str) -> None:
        import psycopg

        try:
            self._parts: dict[str, Any] = {"connect_timeout": _PATIENCE_S, **psycopg.conninfo.conninfo_to_dict(url)}
        except (psycopg.Error, ValueError):
            # The driver's message would quote the URL.
            raise Refused(_BAD_URL) from None
        shown = {name: str(self._parts.get(name, "")) for name in ("host", "port", "dbname")}
        # A bare @ or / in a password moves the rest of it into these, which messages name.
        if any("@" in part for part in shown.values()):
            raise Refused(_BAD_URL)
        self.name = shown["dbname"] or "postgres"
        self.identity = json.dumps([shown, self._parts.get("user"), self._parts.get("options")])

    def pages(self, query: str, since: Since | None = None) -> Iterator[Page]:
        import psycopg
        from psycopg.sql import quote

        # Values go in as quoted text, which takes the column's type. Parameters would clash with a % in the query.
        beyond = f">= {quote(str(since.floor))}" if since and since.floor is not None else None
        also = ", ".join(quote(str(value)) for value in since.also) if since else ""
        select = _select(query, _column(since), beyond, f"IN ({also or 'NULL'})")
        try:
            with psycopg.connect(**self._parts) as connection:
                connection.read_only = True
                # A named cursor keeps the rows on the server until they are asked for.
                with connection.cursor("bardo") as cursor:
                    yield from _pages(cursor.execute(select), since)
        except psycopg.Error as error:
            said = " ".join((error.diag.message_primary or str(error)).split())
            if isinstance(error, psycopg.OperationalError):
                raise Unavailable(f"cannot read the database {self.name}: {said}") from None
            raise Refused(f"{self.name} cannot answer the query, which must be one SELECT: {said}") from None
