"""Opens a file that may be an export, and says what each format's reader gives."""

import codecs
import gzip
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from pydantic_core import from_json

from bardo_contracts.errors import Refused
from bardo_files.decoding import StoredFile
from bardo_files.exports.origins import Origin

MAX_DOCUMENT_BYTES = 500_000_000
"""Of one JSON document once it is unpacked, since that is held in memory whole."""
_HEAD_BYTES = 100_000


class Evaluation(NamedTuple):
    place: str
    """Where it is in its file, for messages."""
    agent: str | None
    origin: Origin
    id: object
    """Tells it from other evaluations of the same response."""
    time: object
    name: object
    value: object
    label: object = None
    cost: float | None = None
    fields: Mapping[str, Any] = {}
    """What options such as `--segment` may name."""


def field_key(name: str) -> str:
    """`traceId` and `trace_id` are one field."""
    return name.strip().replace("_", "").lower()


@contextmanager
def opened(file: StoredFile) -> Iterator[IO[str]]:
    """As a stream, since a JSON document may be one line that is longer than a log's may be."""
    try:
        with file.path.open(encoding="utf-8-sig" if file.encoding == "UTF-8" else file.encoding, newline="") as text:
            yield text
    except UnicodeError:
        raise Refused(f"{file.name} is not {file.encoding} text; name its encoding with --encoding") from None


def head(path: Path) -> str:
    """Enough to find the names of fields, which are ASCII. Empty if it cannot be read, as the reader will explain."""
    try:
        with path.open("rb") as raw:
            start = (gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw).read(_HEAD_BYTES)
    except (OSError, EOFError, zlib.error):
        return ""
    wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return start.decode("utf-16" if wide else "utf-8-sig", "replace").lstrip()


def start_of_json(text: str) -> Any:
    """As much of the first value as `text` holds, or None."""
    try:
        return from_json(text, allow_partial=True) if text.startswith(("{", "[")) else None
    except ValueError:
        return None


def document(data: str | bytes, where: str) -> Any:
    """`data` is read with one to spare, so that a document over the limit shows."""
    if len(data) > MAX_DOCUMENT_BYTES:
        raise Refused(f"{where} holds more than the limit of {MAX_DOCUMENT_BYTES:,} bytes of JSON in one piece")
    try:
        return from_json(data)
    except ValueError as error:
        raise Refused(f"{where} is not whole JSON: {error}") from None
