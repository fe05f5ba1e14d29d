"""A file as named columns, whatever its format."""

import difflib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted
from bardo_files import typed
from bardo_files.chunks import Chunk, listed
from bardo_files.decoding import Progress, StoredFile
from bardo_files.delimited import Delimited
from bardo_files.header import key
from bardo_files.limits import MAX_LINE_CHARS, MAX_TITLE_ROWS
from bardo_files.objects import Objects
from bardo_files.parts import Part, Rows, as_text
from bardo_files.sources import Frame
from bardo_files.spool import Spool, scratch

_UNNAMED = re.compile(r"(unnamed:_\d+|__index_level_\d+__)?")  # What pandas calls its index, when it is saved.
_JSON_START = re.compile(r'\s*(?:(?:```|#|//).*\s*+)*+(\[\s*)?\{\s*["\'}]')
_JSON_LINE = re.compile(r'\s*\{\s*"[^"]*"\s*:.*\}\s*$')
_TOP_CHARS = 1 << 16


class Table:
    """`expected` says whether a column's key is one that the caller knows. It tells a header from a title."""

    def __init__(
        self,
        source: StoredFile | Frame,
        room: tuple[Path, Spool],
        expected: Callable[[str], bool],
        progress: Progress | None = None,
        sheet: str | None = None,
    ) -> None:
        self.file = source.name
        self._progress = progress
        self._said: dict[str, str] = {}
        self._notes: list[str] = []
        self._rows = rows = self._opened(source, room, expected, sheet)
        self.names, self.separator, self.nested = list(rows.names), rows.separator, rows.nested
        self.unit, self.numeric, self.sparse = rows.unit, rows.numeric, rows.sparse
        self.keys = ["" if _UNNAMED.fullmatch(name) else name for name in map(key, self.names)]
        """Empty for a column without a name."""
        self._constants: dict[int, str] = {}
        if not self.names:
            for line, _, text, _ in (problem for part in rows.parts([], None) for problem in part.problems):
                raise Refused(f"{self.file}, line {line}: {text}")
            raise Refused(f"{self.file} is empty")

    def add_constant(self, name: str, value: str) -> None:
        """A column that has one value in every row, unless the file has that column itself."""
        if key(name) not in self.keys:
            self._constants[len(self.names)] = value
            self.names.append(name)
            self.keys.append(key(name))

    def parts(self, indexes: Sequence[int], *, announce: bool = False) -> Iterator[Part]:
        """Reads some columns from the top. Only a pass with `announce` reports its progress."""
        own = sorted(set(indexes).difference(self._constants)) or [0]
        for part in self._rows.parts(own, self._progress if announce else None):
            for index, value in self._constants.items():
                part.columns[index] = pl.repeat(value, len(part.lines), eager=True)
            yield part

    def chunks(self, *, announce: bool = False) -> Iterator[Chunk]:
        """All columns, as lists of text."""
        indexes = range(len(self.names))
        for lines, columns, problems in self.parts(indexes, announce=announce):
            nulls = {it: columns[it].is_null().arg_true().to_list() for it in indexes if self.sparse}
            absent = {index: rows for index, rows in nulls.items() if rows}
            yield Chunk(lines.to_list(), [as_text(columns[it]).to_list() for it in indexes], [*problems], absent)

    def texts(self, indexes: Sequence[int]) -> Iterator[pl.Series]:
        """The cells of some columns, row by row, for questions that need the whole column."""
        for part in self.parts(indexes):
            cells = pl.concat([as_text(part.columns[index]) for index in indexes])
            yield cells.gather(pl.concat([part.lines] * len(indexes)).to_numpy().argsort(kind="stable"))

    def at(self, line: int) -> str:
        return f"{self.file}, {self.unit} {line}"

    def find(self, name: str) -> int | None:
        found = [index for index, own in enumerate(self.keys) if own and own == key(name)]
        if len(found) > 1:
            found = [index for index in found if self.names[index] == name] or found
        if len(found) > 1:
            raise self.repeated(found[0], found[1])
        return found[0] if found else None

    def require(self, name: str) -> int:
        index = self.find(name)
        if index is None:
            raise self.missing(name)
        return index

    def missing(self, name: str) -> Refused:
        near = difflib.get_close_matches(key(name), self.keys, n=1)
        hint = f"; did you mean {quoted(self.names[self.keys.index(near[0])])}?" if near else "."
        return Refused(f"{self.file} has no column {quoted(name)}{hint} It has {listed(self.names)}")

    def repeated(self, first: int, second: int) -> Refused:
        return Refused(
            f"{self.file}: columns {first + 1} and {second + 1} are both {quoted(self.names[first])}; "
            "rename or remove one"
        )

    def reading(self) -> dict[str, str]:
        """How the file was read."""
        return self._said

    def notes(self) -> list[str]:
        return self._notes + self._rows.notes()

    def _opened(
        self, source: StoredFile | Frame, room: tuple[Path, Spool], expected: Callable[[str], bool], sheet: str | None
    ) -> Rows:
        folder, spool = room
        rows: Rows
        if sheet is not None and (isinstance(source, Frame) or source.format != "xlsx"):
            self._notes.append(f"ignored --sheet, because {self.file} is not a workbook")
        if isinstance(source, Frame):
            rows = typed.of_frame(source, spool)
        elif source.format == "text":
            rows = self._of_text(source, spool, expected)
            self._said["encoding"] = source.encoding
        elif source.format == "xlsx":
            from bardo_files.workbook import sheet_as_text

            text, name, others = sheet_as_text(source, sheet, folder)
            rows = Delimited(text, _top(text), expected)
            rows.form, rows.unit = f"xlsx, sheet {quoted(name)}", "row"
            if others:
                self._notes.append(f"{self.file}: read the sheet {quoted(name)}; --sheet names {listed(others)}")
        else:
            rows = typed.of_parquet(source) if source.format == "Parquet" else typed.of_arrow(source, spool)
        self._said["format"] = rows.form + ", gzipped" * (isinstance(source, StoredFile) and source.gzipped)
        return rows

    def _of_text(self, file: StoredFile, spool: Spool, expected: Callable[[str], bool]) -> Rows:
        start = next((block.text for block in file.blocks(size=_TOP_CHARS, whole_lines=False)), "")
        if re.fullmatch(r"\s*\[\s*\]\s*", start):
            raise Refused(f"{file.name} is an empty JSON array")
        if opening := _JSON_START.match(start):
            if _is_whole_table(start):
                raise Refused(
                    f"{file.name} holds a whole table in one JSON object; save an object for each row, "
                    "as pandas does with to_json(orient='records')"
                )
            return Objects(file, spool, self._progress, array=bool(opening[1]))
        top = _top(file)
        # A log that was cut by size starts in the middle of an object.
        if sum(bool(_JSON_LINE.match(line)) for line in top) >= len(top) / 2:
            return Objects(file, spool, self._progress, array=False)
        return Delimited(file, top, expected)


def _is_whole_table(text: str) -> bool:
    """Whether a text is one object whose values are all columns: equally long lists, or objects by row number."""
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        return False
    values = list(whole.values()) if isinstance(whole, dict) else []
    columns = [it for it in values if isinstance(it, list) or (isinstance(it, dict) and all(map(str.isdigit, it)))]
    return len(values) == len(columns) > 1 and len(set(map(len, columns))) == 1 and len(columns[0]) > 1


def _top(file: StoredFile) -> list[str]:
    """Enough lines to hold the titles, the header and some data."""
    text = ""
    for block in file.blocks(size=_TOP_CHARS):
        text += block.text
        if block.line + block.feeds > 2 * MAX_TITLE_ROWS or len(text) > MAX_LINE_CHARS // 4:
            break
    if not text.strip():
        raise Refused(f"{file.name} is empty, or starts with many empty lines")
    return [f"{line}\n" for line in text.split("\n")[:-1][: 2 * MAX_TITLE_ROWS]]


@contextmanager
def open_table(
    path: Path,
    expected: Callable[[str], bool] = lambda _: False,
    progress: Progress | None = None,
    *,
    encoding: str | None = None,
) -> Iterator[Table]:
    """`Path("-")` is standard input."""
    with scratch() as room:
        yield Table(StoredFile(path, room[0], encoding), room, expected, progress)
