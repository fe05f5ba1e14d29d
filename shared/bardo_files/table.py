"""A file as named columns of text, whatever its format."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted
from bardo_files.chunks import Chunk, listed
from bardo_files.decoding import Progress, Source
from bardo_files.delimited import Splitter
from bardo_files.header import SEPARATORS, find_header, key
from bardo_files.jsonlines import JsonLines
from bardo_files.limits import MAX_LINE_BYTES, MAX_TITLE_ROWS
from bardo_files.spool import Spool, scratch

_UNNAMED = re.compile(r"(unnamed:_\d+)?")  # What pandas calls its index, when saved once or twice.
_JSON_START = re.compile(r'\s*(?:(?:```|#|//).*\s*+)*+(\[\s*)?\{\s*["\'}]')
_JSON_LINE = re.compile(r'\s*\{\s*"[^"]*"\s*:.*\}\s*$')


class Table:
    """`expected` says whether a column's key is one that the caller knows. It tells a header from a title."""

    def __init__(
        self, source: Source, spool: Spool, expected: Callable[[str], bool], progress: Progress | None
    ) -> None:
        self.file = source.name
        self.separator: str | None = None
        self.nested: set[int] = set()
        self._source = source
        self._progress = progress
        self._titles: list[str] = []
        self._rows: JsonLines | Splitter
        top = _top(source)
        json = _JSON_START.match("".join(top))
        # A log that was cut by size starts in the middle of an object.
        if json or sum(bool(_JSON_LINE.match(line)) for line in top) >= len(top) / 2:
            if json and json[1]:
                raise Refused(f"{self.file} is a JSON array; write one object a line, as `jq -c '.[]'` does")
            self._rows = JsonLines(self.file, source.blocks(progress), spool)
            self.names, self.nested = self._rows.names, self._rows.nested
            if not self.names:
                for line, _, text, _ in (problem for chunk in self.chunks() for problem in chunk.problems):
                    raise Refused(f"{self.file}, line {line}: {text}")
        else:
            header = find_header(self.file, top, expected)
            self._rows = Splitter(self.file, header)
            self.names, self.separator = header.names, header.separator
            above = (line.strip(' \n"' + header.separator) for line in top[: header.line - 1])
            self._titles = [line for line in above if line and not line.lower().startswith(("sep=", "```"))]
        self.keys = ["" if _UNNAMED.fullmatch(name) else name for name in map(key, self.names)]
        """Empty for a column without a name."""

    def chunks(self, *, announce: bool = False) -> Iterator[Chunk]:
        """Reads the rows from the top. Only a pass with `announce` reports its progress."""
        if isinstance(self._rows, JsonLines):
            return self._rows.chunks()
        return self._rows.chunks(self._source.blocks(self._progress if announce else None))

    def distinct(self, indexes: Sequence[int]) -> Iterator[set[str]]:
        """The distinct values of some columns, a chunk at a time, for questions that need the whole column."""
        for chunk in self.chunks():
            yield set().union(*(chunk.columns[index] for index in indexes))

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
        """How the file was read. The encoding is known once all rows have been."""
        form = "JSON Lines"
        if self.separator:
            form = f"text separated by {SEPARATORS.get(self.separator, quoted(self.separator))}"
        return {"encoding": self._source.encoding, "format": form + ", gzipped" * self._source.gzipped}

    def notes(self) -> list[str]:
        titles = [f"{self.file}: ignored above the header: {listed(self._titles, 3)}"] if self._titles else []
        return titles + self._source.notes()


def _top(source: Source) -> list[str]:
    """Enough lines to hold the titles, the header and some data."""
    text = ""
    for block in source.blocks():
        text += block.text
        if text.count("\n") > 2 * MAX_TITLE_ROWS or len(text) > MAX_LINE_BYTES:
            break
    if not text.strip():
        raise Refused(f"{source.name} is empty, or starts with many empty lines")
    return [f"{line}\n" for line in text.split("\n")[:-1][: 2 * MAX_TITLE_ROWS]]


@contextmanager
def open_table(
    path: Path, expected: Callable[[str], bool] = lambda _: False, progress: Progress | None = None
) -> Iterator[Table]:
    """`Path("-")` is standard input."""
    with scratch() as (folder, spool):
        yield Table(Source(path, folder / "piped", progress), spool, expected, progress)
