"""Reads and checks the whole of a file or folder of lessons, whatever its format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import polars as pl

from bardo_contracts.errors import Refused
from bardo_contracts.library_requests import Arrival
from bardo_contracts.values import is_missing, quoted
from bardo_files.chunks import listed
from bardo_files.decoding import StoredFile
from bardo_files.lessons import json_rows, markdown, signing
from bardo_files.lessons.exporting import unguarded
from bardo_files.lessons.fields import DATES, KNOWN, Row, arrival, field_name
from bardo_files.numbers import Decimals, Numbers
from bardo_files.spool import Spool, scratch
from bardo_files.table import Table
from bardo_files.times import DateOrder, Times, iso

MAX_LESSONS = 200_000
MAX_CHARS = 200_000_000
_PAGES = (".md", ".markdown")


@dataclass
class LessonFile:
    arrivals: list[Arrival] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    bundle: signing.Contents | None = None
    signer: str | None = None


def read(
    path: Path, trust: str | None = None, date_order: DateOrder | None = None, encoding: str | None = None
) -> LessonFile:
    delivery, unknown = LessonFile(), dict[str, None]()
    with scratch() as (folder, spool):
        reader = _Reader(folder, spool, delivery.notes, date_order, encoding)
        rows = reader.folder(path) if path.is_dir() and str(path) != "-" else reader.file(path)
        first = next(rows, None)
        if first is None:
            raise Refused(f"{path} holds no lessons")
        fields = dict(first.fields)
        if "content" not in fields and fields.keys() & {"payload", "signature"}:
            if extra := next(rows, None):
                raise Refused(f"{extra.file}, line {extra.line}: something was added after the signed bundle")
            bundle, signer = signing.verify(first.file, fields, trust)
            return LessonFile(bundle.arrivals, [], bundle, signer)
        if trust is not None:
            raise Refused(f"--trust asks for a signed bundle, and {path} is not one", "untrusted")
        for row in chain([first], rows):
            if len(delivery.arrivals) == MAX_LESSONS:
                raise Refused(f"{path} holds more than the limit of {MAX_LESSONS:,} lessons; split it")
            delivery.arrivals.append(arrival(row, unknown))
    if unknown:
        delivery.notes.append(f"ignored fields that a lesson does not have: {listed([*unknown])}")
    return delivery


class _Reader:
    def __init__(
        self, folder: Path, spool: Spool, notes: list[str], date_order: DateOrder | None, encoding: str | None
    ) -> None:
        self._date_order = date_order
        self._encoding = encoding
        self._scratch = folder
        self._spool = spool
        self._notes = notes
        self._chars = 0

    def file(self, path: Path) -> Iterator[Row]:
        source = StoredFile(path, self._scratch, self._encoding)
        text = self._text(source)
        if not text.strip():
            return
        if markdown.has_front_matter(text):
            yield markdown.row(source.name, text)
        elif json_rows.is_json(text):
            yield from json_rows.rows(source.name, text)
        else:
            yield from self._other(source, text, path.suffix.lower())

    def folder(self, path: Path) -> Iterator[Row]:
        plain = []
        for page in sorted(path.rglob("*")):
            hidden = any(part.startswith(".") for part in page.relative_to(path).parts)
            if page.suffix.lower() in _PAGES and page.is_file() and not hidden:
                source = StoredFile(page, self._scratch, self._encoding)
                if markdown.has_front_matter(text := self._text(source)):
                    yield markdown.row(source.name, text)
                else:
                    plain.append(str(page.relative_to(path)))
        if plain:
            self._notes.append(f"skipped pages without front matter: {listed(plain)}")

    def _other(self, source: StoredFile, text: str, suffix: str) -> Iterator[Row]:
        """Reads a table. A file that is none goes to the reader for its suffix, which says what is wrong with it."""
        if suffix in _PAGES:
            yield markdown.row(source.name, text)
            return
        named_json = suffix in (".json", ".jsonl", ".ndjson")
        table = None if named_json else Table(source, (self._scratch, self._spool), KNOWN.__contains__)
        if table is None or table.separator is None:
            yield from json_rows.rows(source.name, text)
        else:
            yield from self._table(table)

    def _table(self, table: Table) -> Iterator[Row]:
        table.require("content")
        # Spreadsheets rewrite dates, and only the whole column can tell days from months.
        dates = {
            index: Times(table, index, self._date_order, Numbers(Decimals(table, None, [index]), [index]))
            for index, name in enumerate(table.names)
            if field_name(name) in DATES
        }
        for chunk in table.chunks():
            for line, column, problem, _ in chunk.problems:
                raise Refused(f"{table.file}, line {line}{f', field {quoted(column)}' if column else ''}: {problem}")
            parsed = {
                index: times.parsed(pl.Series(chunk.columns[index], dtype=pl.String)).to_list()
                for index, times in dates.items()
            }
            for row, (line, *cells) in enumerate(zip(chunk.lines, *chunk.columns, strict=True)):
                for index, times in dates.items():
                    try:
                        seconds = parsed[index][row]
                        if seconds is None and not is_missing(cells[index]):
                            seconds = times.counted(cells[index])
                        cells[index] = "" if seconds is None else iso(seconds)
                    except Refused as error:
                        raise Refused(
                            f"{table.file}, line {line}, field {quoted(table.names[index])}: {error}"
                        ) from None
                named = zip(table.names, table.keys, cells, strict=True)
                yield Row(table.file, line, [(name, unguarded(cell)) for name, key, cell in named if key])
        self._notes += [note for note in table.notes() if note not in self._notes]
        self._notes += [note for times in dates.values() for note in times.notes()]

    def _text(self, source: StoredFile) -> str:
        blocks = []
        for block in source.blocks():
            self._chars += len(block.text)
            if self._chars > MAX_CHARS:
                raise Refused(f"{source.name} takes the import past its limit of {MAX_CHARS:,} characters; split it")
            blocks.append(block.text)
        self._notes += source.notes()
        return "".join(blocks)
