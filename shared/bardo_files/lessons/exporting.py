"""Entries as files that a person can read, and that an import reads back."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from bardo.words import inert
from bardo_contracts.errors import Refused
from bardo_contracts.knowledge import Lesson
from bardo_contracts.library import LibraryEntry
from bardo_files.lessons import markdown

_COLUMNS = ("id", *Lesson.model_fields, "origin", "validations", "contradictions", "status", "channel", "added_at")
# These go last, so that the other columns keep the places that they were released with.
_LATER = ("subject_keys", "scope", "source", "learned_at", "disputed_by")
_COLUMNS = (*(name for name in _COLUMNS if name not in _LATER), *_LATER)
# JSON allows these unescaped, but a terminal acts on them or a line reader drops them.
_UNSAFE = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff]")
# A leading apostrophe is guarded too, so that on import the added one can be told from the author's own.
_FORMULA = re.compile(r"'*\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def _fields(entry: LibraryEntry) -> dict[str, Any]:
    every = entry.model_dump(mode="json", include=set(_COLUMNS), exclude_none=True)
    return {name: every[name] for name in _COLUMNS if every.get(name) not in (None, [], {})}


def _json(value: object) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def json_lines(entries: Iterable[LibraryEntry]) -> Iterator[bytes]:
    return (f"{_json(_fields(entry))}\n".encode() for entry in entries)


def csv_lines(entries: Iterable[LibraryEntry]) -> Iterator[bytes]:
    # Excel reads a file as UTF-8 only if it starts with a byte-order mark.
    yield f"\ufeff{','.join(_COLUMNS)}\r\n".encode()
    for entry in entries:
        fields, line = _fields(entry), io.StringIO()
        # Every cell is quoted, so a spreadsheet that splits at semicolons finds no formula in mid-text.
        csv.writer(line, quoting=csv.QUOTE_ALL).writerow(_cell(fields.get(name, "")) for name in _COLUMNS)
        yield line.getvalue().encode()


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return _json(value)
    text = "\n".join(map(inert, value.split("\n")))
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from taking the cell for a formula."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def write_pages(entries: Iterable[LibraryEntry], folder: Path) -> None:
    # Pages of an earlier export would keep entries that have been deleted since.
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refused(f"Markdown is one page for each entry, so {folder} must be a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    for number, entry in enumerate(entries, 1):
        (folder / f"{number:06}-{entry.id}.md").write_bytes(markdown.page(_fields(entry)).encode())
