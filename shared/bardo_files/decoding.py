"""From stored bytes to blocks of whole lines of text."""

import codecs
import gzip
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted
from bardo_files.limits import MAX_LINE_BYTES, MAX_TEXT_BYTES

Progress: TypeAlias = Callable[[int, int | None], None]
"""Takes the bytes read so far and their total, where that is known."""

BLOCK_BYTES = 1 << 15
WESTERN = "Windows-1252"

_EXPORT = "save it as CSV or JSON Lines"
_BINARY = {
    b"PK\x03\x04": f"an Excel workbook or a zip archive; unpack it or {_EXPORT}",
    b"\xd0\xcf\x11\xe0": f"an Excel workbook; {_EXPORT}",
    b"PAR1\x15": f"a Parquet file; {_EXPORT}",
    b"ARROW1\x00": f"an Arrow file; {_EXPORT}",
    b"SQLite format 3\x00": f"an SQLite database; {_EXPORT}",
    b"%PDF-": f"a PDF document; {_EXPORT}",
    b"\x1f\x8b": "gzipped twice; unpack it once",
    b"BZh91AY": "packed with bzip2; unpack it, or use gzip",
    b"\xfd7zXZ": "packed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it, or use gzip",
}
# UTF-32 comes first because its mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32-LE",
    codecs.BOM_UTF32_BE: "UTF-32-BE",
    codecs.BOM_UTF16_LE: "UTF-16-LE",
    codecs.BOM_UTF16_BE: "UTF-16-BE",
}
# Western words have few accents in a row. Cyrillic, Greek and Asian code pages have little else.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]")
_UTF8_LETTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")


class Block(NamedTuple):
    line: int
    """The number of its first line, from 1."""
    text: str
    """Whole lines, each ended by a line feed."""


class Source:
    """A file that can be read many times. A pipe can be read only once, so it is copied to `scratch`."""

    def __init__(self, path: Path, scratch: Path, progress: Progress | None = None) -> None:
        piped = str(path) == "-"
        self.name = "standard input" if piped else str(path)
        if not self.name.isprintable():
            self.name = quoted(self.name)
        self.encoding = "UTF-8"
        self.gzipped = False
        self._path = path
        try:
            if path.is_dir() and not piped:
                raise Refused(f"{self.name} is a folder; name a file in it")
            if piped or not path.is_file():
                self._path = scratch
                with nullcontext(sys.stdin.buffer) if piped else path.open("rb") as stream:
                    self._copy(stream, progress)
            self.size = self._path.stat().st_size
        except OSError as error:
            raise self._unreadable(error) from None

    def notes(self) -> list[str]:
        return [f"{self.name} is not UTF-8, and was read as {WESTERN}"] if self.encoding == WESTERN else []

    def blocks(self, progress: Progress | None = None) -> Iterator[Block]:
        line, rest, settled = 1, b"", False
        for piece in chain(self._pieces(progress), [b""]):
            data = rest + piece
            if not piece:
                data += b"\n" if data else b""
            # A final CR may be the first half of a CRLF.
            cut = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
            data, rest = data[:cut], data[cut:]
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if max(len(rest), data.find(b"\n")) > MAX_LINE_BYTES:
                raise self._too_long(line)
            if data:
                yield Block(line, self._decoded(data, line, settled))
                settled = settled or not data.isascii()
                line += data.count(b"\n")

    def _copy(self, stream: IO[bytes], progress: Progress | None) -> None:
        unbroken = 0
        with self._path.open("wb") as copy:
            while piece := stream.read(BLOCK_BYTES):
                copy.write(piece)
                if progress:
                    progress(copy.tell(), None)
                unbroken = 0 if b"\n" in piece or b"\r" in piece else unbroken + len(piece)
                # What is copied by now is enough for `blocks` to refuse the line by its number.
                if unbroken > 8 * MAX_LINE_BYTES or copy.tell() > MAX_TEXT_BYTES:
                    return

    def _pieces(self, progress: Progress | None) -> Iterator[bytes]:
        """The bytes, unpacked, with UTF-16 and UTF-32 turned into UTF-8."""
        try:
            with self._path.open("rb") as raw:
                self.gzipped = raw.peek(2).startswith(b"\x1f\x8b")
                stream = gzip.GzipFile(fileobj=raw) if self.gzipped else raw
                head = stream.read(4096)
                wide = self._wide_encoding(head)
                decoder = codecs.getincrementaldecoder(wide)() if wide else None
                self.encoding = wide or self.encoding
                total = 0
                for piece in chain([head], iter(partial(stream.read, BLOCK_BYTES), b"")):
                    total += len(piece)
                    if total > MAX_TEXT_BYTES:
                        raise Refused(f"{self.name} holds over {MAX_TEXT_BYTES:,} bytes; split it")
                    if narrow := decoder.decode(piece).encode() if decoder else piece:
                        yield narrow
                    if progress:
                        progress(min(raw.tell(), self.size), self.size)
                if decoder:
                    decoder.decode(b"", final=True)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise Refused(f"{self.name} is a damaged or cut-off gzip file; copy it again") from None
        except UnicodeError:
            raise Refused(f"{self.name} is damaged {self.encoding} text; save it as UTF-8") from None
        except OSError as error:
            raise self._unreadable(error) from None

    def _wide_encoding(self, head: bytes) -> str | None:
        for magic, what in _BINARY.items():
            if head.startswith(magic):
                raise Refused(f"{self.name} is {what}")
        for mark, encoding in _MARKS.items():
            if head.startswith(mark):
                return encoding
        even, odd = head[0:200:2].count(0), head[1:200:2].count(0)
        if max(even, odd) > len(head[:200]) / 4 and min(even, odd) < max(even, odd) / 8:
            return "UTF-16-LE" if odd > even else "UTF-16-BE"
        if len(re.findall(rb"[\x00-\x08\x0e-\x19]", head)) > max(2, len(head) / 25):
            raise Refused(f"{self.name} is not a text file; {_EXPORT}")
        return None

    def _decoded(self, data: bytes, line: int, settled: bool) -> str:
        """The first block that is not ASCII settles the encoding."""
        if self.encoding != WESTERN:
            try:
                # Files that were joined end to end have byte-order marks in the middle.
                return data.decode().replace("\ufeff", "")
            except UnicodeDecodeError as error:
                if settled or _UTF8_LETTER.search(data):
                    raise self._undecodable(data, line, error.start) from None
        if foreign := _NOT_WESTERN.search(data) or _UTF8_LETTER.search(data):
            raise self._undecodable(data, line, foreign.start())
        self.encoding = WESTERN
        return data.decode("cp1252")

    def _undecodable(self, data: bytes, line: int, offset: int) -> Refused:
        line += data.count(b"\n", 0, offset)
        return Refused(
            f"{self.name}, line {line}: the text is neither all UTF-8 nor all {WESTERN} "
            f"(bytes {data[offset : offset + 4].hex(' ')}); save the file as UTF-8"
        )

    def _too_long(self, line: int) -> Refused:
        return Refused(
            f"{self.name}, line {line}: the line is over the limit of {MAX_LINE_BYTES:,} bytes; "
            "write one row on each line"
        )

    def _unreadable(self, error: OSError) -> Refused:
        return Refused(f"cannot read {self.name}: {error.strerror or error}")
