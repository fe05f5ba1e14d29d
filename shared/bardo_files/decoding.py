"""From stored bytes to text."""

import codecs
import gzip
import os
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cached_property, partial
from io import BufferedIOBase, TextIOWrapper
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias

import chardet

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted
from bardo_files.limits import MAX_LINE_CHARS, check_unpacked

Progress: TypeAlias = Callable[[int, int | None], None]
"""Takes the bytes read so far and their total, where that is known."""

BLOCK_CHARS = 1 << 22
_PIECE_BYTES = 1 << 16
_ENCODINGS = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "utf-32-le",
    "utf-32-be",
    "cp1252",
)
_ESCAPES = ("utf-7", "unicode-escape", "raw-unicode-escape", "idna", "punycode")  # They can spell what is not text.
_NAMES = {"ascii": "UTF-8", "utf-8-sig": "UTF-8", "cp1252": "Windows-1252"}
_TABLES = {b"PAR1\x15": "Parquet", b"ARROW1\0": "Arrow", b"\xff\xff\xff\xff": "Arrow stream", b"PK\x03\x04": "xlsx"}
_EXPORT = "save it as CSV or JSON Lines"
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an Excel workbook in the old format, or with a password; save it as xlsx or CSV",
    b"SQLite format 3\x00": f"an SQLite database; `bardo ingest` reads one with --query 'SELECT ...', or {_EXPORT}",
    b"%PDF-": f"a PDF document; {_EXPORT}",
    b"\x1f\x8b": "gzipped twice; unpack it once",
    b"BZh91AY": "packed with bzip2; unpack it, or use gzip",
    b"\xfd7zXZ": "packed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it, or use gzip",
}


class Block(NamedTuple):
    line: int
    """The number of its first line, from 1."""
    text: str
    """With line feeds, whatever line ends the file has."""
    feeds: int
    """How many of those it holds."""


def codec_named(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise Refused(f"--encoding {quoted(encoding)} is not known; try a name such as cp1250") from None
    if (name := codecs.lookup(encoding).name) in _ESCAPES:
        raise Refused(f"--encoding {quoted(encoding)} is not read; save the file as UTF-8")
    return name


class StoredFile:
    """A file that can be read many times. What comes from a pipe or from gzip is first copied to `scratch`."""

    def __init__(self, path: Path, scratch: Path, encoding: str | None = None, name: str | None = None) -> None:
        piped = str(path) == "-"
        name = name or ("standard input" if piped else str(path))
        self.name = name if name.isprintable() else quoted(name)
        self.path, self._scratch, self._given = path, scratch, encoding
        try:
            if path.is_dir() and not piped:
                raise Refused(f"{self.name} is a folder; name a file in it")
            if piped or not path.is_file():
                with nullcontext(sys.stdin.buffer) if piped else path.open("rb") as stream:
                    self._copy(stream, lambda: sys.maxsize)
            self.size = self.path.stat().st_size
            self.gzipped = self._head().startswith(b"\x1f\x8b")
            if self.gzipped:
                with self.path.open("rb") as packed:
                    self._copy(gzip.GzipFile(fileobj=packed), packed.tell)
            head = self._head()
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise Refused(f"{self.name} is a damaged or cut-off gzip file; copy it again") from None
        except OSError as error:
            raise Refused(f"cannot read {self.name}: {error.strerror or error}") from None
        for magic, what in _UNREAD.items():
            if head.startswith(magic):
                raise Refused(f"{self.name} is {what}")
        self.format = next((form for magic, form in _TABLES.items() if head.startswith(magic)), "text")

    @property
    def encoding(self) -> str:
        return _NAMES.get(self._codec, self._codec.upper())

    def notes(self) -> list[str]:
        if self._given or self.encoding == "UTF-8":
            return []
        return [f"{self.name} is not UTF-8, and was read as {self.encoding}; --encoding names another"]

    def blocks(self, progress: Progress | None = None, size: int = 0, *, whole_lines: bool = True) -> Iterator[Block]:
        if self.format != "text":
            raise Refused(f"{self.name} is {self.format}, not text; {_EXPORT}")
        line, total = 1, self.path.stat().st_size or 1
        try:
            with self.path.open("rb") as raw, TextIOWrapper(raw, self._codec) as stream:
                while text := stream.read(size or BLOCK_CHARS):
                    if whole_lines and not text.endswith("\n"):
                        rest = stream.readline(MAX_LINE_CHARS + 1)
                        if len(text) - text.rfind("\n") + len(rest) > MAX_LINE_CHARS:
                            raise self._too_long(line + text.count("\n"))
                        text += rest if rest.endswith("\n") else rest + "\n"
                    # Files that were joined end to end have byte-order marks in the middle.
                    block = Block(line, text.replace("\ufeff", ""), text.count("\n"))
                    yield block
                    line += block.feeds
                    if progress:
                        progress(self.size * raw.tell() // total, self.size)
        except UnicodeError:
            raise self._undecodable() from None

    @cached_property
    def _codec(self) -> str:
        if self._given:
            return codec_named(self._given)
        with self.path.open("rb") as stream:
            # A long file may start with much plain text, which says nothing of its encoding.
            sample = stream.read(_PIECE_BYTES)
            while sample and sample.isascii() and b"\0" not in sample:
                sample = stream.read(_PIECE_BYTES)
            sample += stream.read(_PIECE_BYTES)
        found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)
        return found["encoding"] or "utf-8"

    def _head(self) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(16)

    def _copy(self, stream: IO[bytes] | BufferedIOBase, packed: Callable[[], int]) -> None:
        handle, name = tempfile.mkstemp(dir=self._scratch)
        self.path, unbroken = Path(name), 0
        with os.fdopen(handle, "wb") as copy:
            for piece in iter(partial(stream.read, _PIECE_BYTES), b""):
                copy.write(piece)
                check_unpacked(self.name, packed(), copy.tell())
                # Nothing that is read has so much without a line end or an object's end: the stream may be endless.
                unbroken = 0 if b"\n" in piece or b"\r" in piece or b"}" in piece else unbroken + len(piece)
                if unbroken > 4 * MAX_LINE_CHARS:
                    return

    def _undecodable(self) -> Refused:
        with self.path.open(encoding=self._codec, errors="replace") as stream:
            line = 1
            try:
                while (text := stream.readline(BLOCK_CHARS)) and "\ufffd" not in text:
                    line += text.endswith("\n")
            except UnicodeError:
                pass
        return Refused(
            f"{self.name}, line {line}: this is not {self.encoding} text; "
            "name its encoding with --encoding, or save it as UTF-8"
        )

    def _too_long(self, line: int) -> Refused:
        return Refused(
            f"{self.name}, line {line}: the line is over the limit of {MAX_LINE_CHARS:,} characters; "
            "write one row on each line"
        )
