"""Takes the rows of a query as a log: all of them, or those that are new since the last time."""

import hashlib
import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import polars as pl
from pydantic_core import to_json

from bardo.ingesting import Ingested
from bardo_contracts.errors import Refused
from bardo_contracts.runtime import Head
from bardo_contracts.values import MISSING, quoted
from bardo_files.header import key
from bardo_files.sources import Frame
from bardo_operations.feeds.bookmark import ROW, Bookmark, Progress
from bardo_operations.feeds.databases import Database, Page, Since
from bardo_operations.feeds.parts import Destination
from bardo_operations.frames import texts
from bardo_operations.log_file import LogFile

PAGES_IN_A_PART = 10
_OUTCOMES = ("actual", "score", "pnl")


class Query:
    """As the data of a `Frame`, it gives all its rows, as text."""

    def __init__(self, database: Database, text: str) -> None:
        self.database, self.text = database, text
        self.name = Path(database.name).stem

    def __iter__(self) -> Iterator[pl.DataFrame]:
        pages = self.database.pages(self.text)
        if (first := next(pages, None)) is None:
            raise Refused(f"the query finds no rows in {self.database.name}")
        return map(_as_text, chain([first], pages))

    def log(self, like: LogFile) -> LogFile:
        """A database writes numbers with a point, so 1.234 is never a thousand."""
        options = replace(like.options, decimal=like.options.decimal or ".")
        return like._replace(path=Frame(self.name, self), options=options)


def catch_up(query: Query, cursor: str, to: Destination) -> Iterator[Ingested]:
    """Ingests what is new or changed, in parts. The bookmark moves only when a part has been stored."""
    path = _bookmark_of(query, cursor, to)
    start = Bookmark.load(path, _heads(to))
    progress, seen = Progress(start), pl.Series(start.seen, dtype=pl.UInt64).implode()
    with tempfile.TemporaryDirectory() as folder:
        # All is fetched first, so that the user's database is not held while the rows are scored.
        pages = query.database.pages(query.text, Since(cursor, start.floor, start.waiting))
        files = [_put_aside(page, to, Path(folder, str(number))) for number, page in enumerate(pages)]
        left = iter(files)
        while part := list(islice(left, PAGES_IN_A_PART)):
            rows, noted = (pl.concat(pl.read_parquet(file / name) for file in part) for name in ("rows", "noted"))
            new = rows.filter(~noted["digest"].is_in(seen))
            result = None if new.is_empty() else _ingested(query, new, to)
            progress.add(noted)
            reached = progress.bookmark(_heads(to) if result else start.heads, finished=part[-1] == files[-1])
            if reached and reached != start:
                reached.model_copy(update={"heads": _heads(to)}).save(path)
            if result:
                yield result


def _ingested(query: Query, rows: pl.DataFrame, to: Destination) -> Ingested:
    ticks = next(column for column in rows if key(column.name) == key(to.tick_column()))

    def by_tick(found: re.Match[str]) -> str:
        return f", tick {quoted(ticks[int(found[1]) - 1])}" if 0 < int(found[1]) <= len(ticks) else found[0]

    return to.take(Frame(query.name, rows), len(rows), partial(re.sub, r", row ([0-9]+)", by_tick))


def _as_text(page: Page) -> pl.DataFrame:
    if twice := next((name for name in page.names if page.names.count(name) > 1), None):
        raise Refused(f"the query gives two columns called {quoted(twice)}; rename one with AS")
    columns = zip(*page.rows, strict=True)
    return pl.DataFrame([texts(name, cells) for name, cells in zip(page.names, columns, strict=False)])


def _put_aside(page: Page, to: Destination, folder: Path) -> Path:
    to.require_ticks(page.names)
    rows = _as_text(page)
    cursors = [None if row[-2] is None else to_json(row[-2], bytes_mode="hex").decode() for row in page.rows]
    beyond = [bool(row[-1]) for row in page.rows]
    waits = rows.with_columns(pl.any_horizontal(False, *_lacking(page.names, to.file.options.columns)).alias(""))[""]
    folder.mkdir()
    rows.write_parquet(folder / "rows")
    # Another release of Polars may hash otherwise. Rows are then sent again, which changes nothing.
    pl.DataFrame([cursors, beyond, waits, rows.hash_rows()], ROW, orient="col").write_parquet(folder / "noted")
    return folder


def _lacking(names: list[str], mapping: Mapping[str, str]) -> Iterator[pl.Expr]:
    """For each column that may hold an outcome, whether it has none. One too many only costs a second look."""
    theirs = (key(theirs) for ours, theirs in mapping.items() if theirs and key(ours).startswith(_OUTCOMES))
    starts = (*_OUTCOMES, *theirs)
    for place, name in enumerate(names):
        if key(name).startswith(starts):
            yield pl.nth(place).fill_null("").str.strip_chars().str.to_lowercase().is_in(["", *MISSING])


def _heads(to: Destination) -> list[int]:
    return [to.link.transport.request(log, Head()).position for log in to.link.topology.logs("intake")]


def _bookmark_of(query: Query, cursor: str, to: Destination) -> Path:
    """Another query, or another way to read it, starts from the beginning."""
    options = to.file.options
    reading = [options.golem, sorted(options.columns.items()), sorted(options.labels.items())]
    asked = to_json([query.database.identity, query.text.strip(), cursor, reading, _without_user(to)])
    return to.place.folder / "bookmarks" / f"{hashlib.sha256(asked).hexdigest()[:32]}.json"


def _without_user(to: Destination) -> str:
    """Where the clade is, without what could hold a password."""
    return (to.place.nats or to.place.database or "").rpartition("@")[2].partition("password=")[0]
