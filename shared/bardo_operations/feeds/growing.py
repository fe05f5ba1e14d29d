"""Takes the rows that have been added to a CSV or JSON Lines file, through its rotation and truncation."""

import codecs
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import IO

from bardo.ingesting import Ingested
from bardo_contracts.errors import Refused
from bardo_files.decoding import codec_named
from bardo_files.header import key
from bardo_operations.feeds.parts import NOTHING, Destination

MAX_ROW_BYTES = 16 << 20
_BLOCK_BYTES = 1 << 20
_COMPARED_BYTES = 1_024
_HEADER_WITHIN_LINES = 100
_TITLE_LINES = 3
"""So many lines may be written before a header is expected."""
_SEPARATOR = r"[,;\t|]"
# A quote opens a cell only at its start, and a line break inside it ends no row.
_CSV_ROWS = re.compile(rb'(?:(?:[^\n"]++|(?<=[^,;\t|\n])"|"(?:[^"]++|"")*+")*+\n)*+')


class GrowingFile:
    """Each look reads only the bytes that are new. A row counts once the line break after it has been written."""

    def __init__(self, path: Path, to: Destination) -> None:
        self._path, self._to = path, to
        self._codec = codec_named(to.file.options.encoding or "utf-8")
        self._file = FileIO(path)
        self._header: bytes | None = None
        """All up to the first row. It is put before each part, and serves a next file that has none."""
        self._start_over()

    def close(self) -> None:
        self._file.close()

    def catch_up(self) -> Iterator[Ingested]:
        # This is asked first, so that all that was written before the rotation is read before the file is left.
        rotated = self._is_rotated()
        if self._is_rewritten():
            self._start_over()
        yield from self._new_rows()
        if rotated:
            if self._read(self._offset, _BLOCK_BYTES).strip():
                note = f"{self._path} was replaced while its last row had no line break, so that row was left out"
                yield NOTHING.model_copy(update={"skipped": 1, "notes": [note]})
            with suppress(FileNotFoundError):
                old, self._file = self._file, FileIO(self._path)
                old.close()
                self._start_over()
            yield from self._new_rows()

    def _start_over(self) -> None:
        self._offset = self._lines = 0
        self._ends = b""

    def _is_rotated(self) -> bool:
        """Until the new file has something in it, the writer may still hold the old one."""
        try:
            named = self._path.stat()
        except FileNotFoundError:
            return False
        return named.st_size > 0 and not os.path.samestat(named, os.fstat(self._file.fileno()))

    def _is_rewritten(self) -> bool:
        """A file that was emptied may have grown past its old size since, so its size does not tell."""
        return self._both_ends() != self._ends

    def _both_ends(self) -> bytes:
        size = min(self._offset, _COMPARED_BYTES)
        return self._read(0, size) + self._read(self._offset - size, size)

    def _read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)

    def _new_rows(self) -> Iterator[Ingested]:
        size = os.fstat(self._file.fileno()).st_size
        if size <= self._offset or not (self._offset or self._take_header()):
            return
        assert self._header is not None
        with tempfile.TemporaryDirectory() as folder:
            # The part keeps the file's name, which may be the golem's.
            part, before = Path(folder, self._path.name), self._lines
            with part.open("wb") as out:
                out.write(self._header)
                filled = self._copy_rows(out, size)
            if filled:
                yield self._ingested(part, self._lines - before, before - self._header.count(b"\n"))

    def _take_header(self) -> bool:
        """False until enough has been written to tell."""
        start = self._read(0, _BLOCK_BYTES)
        if b"\0" in start or self._path.suffix.lower() in (".gz", ".zst", ".bz2", ".xz") or start.startswith(b"["):
            raise Refused(f"--follow reads CSV and JSON Lines that are not compressed or UTF-16, unlike {self._path}")
        lines = start[: start.rfind(b"\n") + 1].splitlines(keepends=True)[:_HEADER_WITHIN_LINES]
        if not any(map(bytes.strip, lines)):
            return False
        if start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
            self._header = b""
        elif count := next((number for number, line in enumerate(lines, 1) if self._names_ticks(line)), 0):
            self._header = b"".join(lines[:count])
            self._offset, self._lines = len(self._header), count
            self._ends = self._both_ends()
        elif self._header is None:
            if len(lines) > _TITLE_LINES:
                raise self._to.no_ticks()
            return False
        return True

    def _names_ticks(self, line: bytes) -> bool:
        text = line.removeprefix(codecs.BOM_UTF8).decode(self._codec, "replace")
        return key(self._to.tick_column()) in (key(cell.strip().strip('"')) for cell in re.split(_SEPARATOR, text))

    def _copy_rows(self, out: IO[bytes], size: int) -> bool:
        """Copies the whole rows before `size`, and says whether any is not blank."""
        held, filled = b"", False
        while block := self._read(at := self._offset + len(held), min(_BLOCK_BYTES, size - at)):
            held += block
            quoted = _CSV_ROWS.match(held) if self._header and b'"' in held else None
            end = quoted.end() if quoted else held.rfind(b"\n") + 1
            rows, held = held[:end], held[end:]
            if len(held) > MAX_ROW_BYTES:
                problem = f"a row runs past {MAX_ROW_BYTES >> 20} MB; is a quote left open?"
                raise Refused(f"{self._path}, line {self._lines + 1}: {problem}")
            out.write(rows)
            filled = filled or bool(rows.strip())
            self._offset, self._lines = self._offset + end, self._lines + rows.count(b"\n")
        self._ends = self._both_ends()
        return filled

    def _ingested(self, part: Path, lines: int, ahead: int) -> Ingested:
        def placed(message: str) -> str:
            """Names the file and its lines, in place of the part's."""
            message = message.replace(str(part), str(self._path))
            return re.sub(r"(?<=\bline )[0-9]+", lambda line: str(int(line[0]) + ahead), message)

        # Naming the column makes the reader refuse a JSON log that lacks it.
        columns = {"tick": self._to.tick_column(), **self._to.file.options.columns}
        return self._to.take(part, lines, placed, columns=columns)
