"""Langfuse's scores, as its table, its blob storage export and its API give them."""

import csv
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, Any

from bardo_contracts.errors import Refused
from bardo_files.decoding import StoredFile
from bardo_files.exports.files import MAX_DOCUMENT_BYTES, Evaluation, document, field_key, opened, start_of_json
from bardo_files.exports.origins import Origin
from bardo_files.limits import MAX_TITLE_ROWS

TITLE = "Langfuse scores"
_NEEDED = {"id", "name", "timestamp", "source", "datatype"}
_OF_A_LOG = {"score", "predicted", "actual", "pnl"}
_SEPARATORS = ",;\t"
_FREE_TEXT = ("TEXT", "CORRECTION")

Records = Iterator[tuple[str, Any]]


def recognises(head: str) -> bool:
    if not head.startswith(("{", "[")):
        return _separator(head) is not None
    first = next(iter(_scores(start_of_json(head))), None)
    return isinstance(first, dict) and _are_its_fields(first)


def read(file: StoredFile, head: str) -> Iterator[Evaluation]:
    with opened(file) as text:
        separator = _separator(head)
        for place, record in _rows(text, separator, file.name) if separator else _objects(text, head, file.name):
            fields = {field_key(name): it for name, it in record.items()} if isinstance(record, dict) else {}
            if not fields.get("id"):
                raise Refused(f"{file.name}, {place}: this is not a score with an id")
            yield _evaluation(place, fields)


def _evaluation(place: str, fields: dict[str, Any]) -> Evaluation:
    kind, value, label = fields.get("datatype"), fields.get("value"), None
    if kind == "CATEGORICAL":
        # A category's number is 0 unless a score config maps it. The newest API has the category in `value`.
        value, label = None, fields.get("stringvalue", value)
    elif kind in _FREE_TEXT:
        value = None
    elif isinstance(value, str):
        value = value.replace(",", ".")  # A spreadsheet may have saved it with a decimal comma.
    trace, span = fields.get("traceid"), fields.get("observationid")
    match fields.get("subject"):
        case {"kind": "trace", "id": trace}:
            pass
        case {"kind": "observation", "id": span, **subject}:
            trace = subject.get("traceId", subject.get("trace_id"))
    origin, agent = Origin(str(trace or ""), str(span or "")), str(fields.get("tracename") or "") or None
    return Evaluation(
        place, agent, origin, str(fields["id"]), fields.get("timestamp"), fields.get("name"), value, label, None, fields
    )


def _are_its_fields(names: Iterable[str]) -> bool:
    keys = set(map(field_key, names))
    return keys >= _NEEDED and not keys & _OF_A_LOG


def _separator(head: str) -> str | None:
    lines = head.replace('"', "").splitlines()[: MAX_TITLE_ROWS + 1]
    return next((it for line in lines for it in _SEPARATORS if _are_its_fields(line.split(it))), None)


def _scores(value: Any) -> list[Any]:
    """Those of an array, of a page of the API, of an array of pages, or of one object."""
    items = value if isinstance(value, list) else [value]
    pages = (it["data"] if isinstance(it, dict) and isinstance(it.get("data"), list) else [it] for it in items)
    return [score for page in pages for score in page]


def _objects(text: IO[str], head: str, file: str) -> Records:
    first_line = head.partition("\n")[0].rstrip()
    if not (first_line.startswith("{") and first_line.endswith("}")) and "\n" in head:
        whole = document(text.read(MAX_DOCUMENT_BYTES + 1), file)
        yield from ((f"score {number}", score) for number, score in enumerate(_scores(whole), 1))
        return
    for number, line in enumerate(iter(lambda: text.readline(MAX_DOCUMENT_BYTES + 1), ""), 1):
        if line.strip():
            yield from ((f"line {number}", score) for score in _scores(document(line, f"{file}, line {number}")))


def _rows(text: IO[str], separator: str, file: str) -> Records:
    rows = csv.reader(iter(lambda: text.readline(MAX_DOCUMENT_BYTES), ""), delimiter=separator)
    # An evaluator's comment may be longer than the csv module allows a cell by default.
    usual_limit = csv.field_size_limit(MAX_DOCUMENT_BYTES)
    try:
        filled = (row for row in rows if any(cell.strip() for cell in row))
        names = next(filter(_are_its_fields, filled), [])
        for row in filled:
            if len(row) < len(names) or any(row[len(names) :]):
                raise Refused(f"{file}, line {rows.line_num}: it has {len(row)} cells under {len(names)} columns")
            yield f"line {rows.line_num}", dict(zip(names, map(_cell, row), strict=False))
    except csv.Error as error:
        raise Refused(f"{file}, line {rows.line_num}: {error}") from None
    finally:
        csv.field_size_limit(usual_limit)


def _cell(text: str) -> Any:
    """Langfuse writes metadata as JSON, and some releases every text. Its blob storage has `\\N` for null."""
    text = text.strip()
    if text.startswith(('"', "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return None if text in ("", "null", "\\N") else text
