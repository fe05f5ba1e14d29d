"""Splits the lines below a header into cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import compress

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted
from bardo_files.chunks import Chunk, Problem
from bardo_files.decoding import Block
from bardo_files.header import Header, key
from bardo_files.limits import MAX_FIELD_CHARS, MAX_LINE_BYTES

# A Markdown rule or code fence, or the end-of-file mark of DOS.
_DECORATION = re.compile(r":?-{3,}:?|```\w*|\x1a|")
_TOTALS = {
    spelling + colon
    for word in ("total", "totals", "grand total", "sum")
    for spelling in (word, word.upper(), word.title(), word.capitalize())
    for colon in ("", ":")
}


class Splitter:
    def __init__(self, file: str, header: Header) -> None:
        self._file = file
        self._header = header
        self._width = len(header.names)
        self._keys = [key(name) for name in header.names]
        self._lead = next(index for index, name in enumerate(header.names) if name)
        # A row that is not data shows it in its first named cell, so only that one is checked at speed.
        self._suspect = {"", "---", "```", "\x1a"}
        for name in header.names:
            self._suspect |= {name, name.lower(), name.upper(), name.title()}

    def chunks(self, blocks: Iterable[Block]) -> Iterator[Chunk]:
        held: Chunk | None = None
        earlier: list[str] = []
        for chunk in self._split(blocks):
            if held and (chunk.lines or len(held.problems) > 10_000):
                earlier = held.columns[self._lead]
                yield held
            elif held:
                held.problems += chunk.problems
                continue
            held = chunk
        if held:
            yield self._without_total(held, earlier)

    def _split(self, blocks: Iterable[Block]) -> Iterator[Chunk]:
        unfinished: Block | None = None
        for line, text in blocks:
            if unfinished:
                line, text = unfinished.line, unfinished.text + text
            elif line <= self._header.last_line:
                *above, text = text.split("\n", self._header.last_line - line + 1)
                line += len(above)
            chunk = self._quickly(line, text)
            if chunk is None:
                chunk, unfinished = self._carefully(line, text)
            if unfinished and len(unfinished.text) > MAX_LINE_BYTES:
                break
            yield chunk
        if unfinished:
            raise self._misquoted(unfinished.line)

    def _quickly(self, line: int, text: str) -> Chunk | None:
        """For blocks without quotes in which every line is a full row of data."""
        if '"' in text or len(text) > MAX_FIELD_CHARS:
            return None
        separator, rows, stride = self._header.separator, text.count("\n"), self._width + 1
        cells = text.replace("\n", f"{separator}\n{separator}").split(separator)
        cells.pop()
        if len(cells) != rows * stride or cells[self._width :: stride].count("\n") != rows:
            return None
        columns = [cells[index::stride] for index in range(self._width)]
        if not text.isascii() or any(space in text for space in " \t\v\f\x1c\x1d\x1e\x1f"):
            columns = [list(map(str.strip, column)) for column in columns]
        if not self._suspect.isdisjoint(columns[self._lead]):
            return None
        return Chunk(range(line, line + rows), columns)

    def _carefully(self, line: int, text: str) -> tuple[Chunk, Block | None]:
        """Also returns the start of a row whose quoted cell goes on in the next block."""
        texts = io.StringIO(text, newline="\n").readlines()
        # Only a row with an open quote reaches into the extra line.
        reader = csv.reader([*texts, "\n"], delimiter=self._header.separator, skipinitialspace=True)
        rows: list[list[str]] = []
        lines: list[int] = []
        problems: list[Problem] = []
        start, unfinished = 0, None
        try:
            for cells in reader:
                end = reader.line_num
                if end > len(texts):
                    unfinished = Block(line + start, "".join(texts[start:])) if cells else None
                    break
                if end - start > 1:
                    self._check_quotes(texts[start:end], line + start)
                if (len(cells) == self._width and cells[self._lead].strip() not in self._suspect) or (
                    self._is_data(cells, line + start) and self._fits(cells, line + start, problems)
                ):
                    rows.append(cells)
                    lines.append(line + start)
                start = end
        except csv.Error:
            raise Refused(
                f"{self._file}, line {line + start}: a cell is over the limit of {MAX_FIELD_CHARS:,} "
                "characters; shorten it, or close its quote"
            ) from None
        columns = [list(map(str.strip, column)) for column in zip(*rows, strict=True)]
        return Chunk(lines, columns or [[] for _ in self._keys], problems), unfinished

    def _check_quotes(self, texts: list[str], line: int) -> None:
        """Two stray quotes would otherwise swallow the rows between them."""
        try:
            next(csv.reader(texts, delimiter=self._header.separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise self._misquoted(line) from None

    def _is_data(self, cells: list[str], line: int) -> bool:
        if all(_DECORATION.fullmatch(cell.strip()) for cell in cells):
            return False
        names = [key(cell) for cell in cells]
        while not names[-1]:
            names.pop()
        if names == self._keys:
            return False
        if len(set(filter(None, names)).intersection(self._keys)) > max(1, self._width / 2):
            raise Refused(
                f"{self._file}, line {line}: a second header differs from the one on line "
                f"{self._header.line}; read the joined files one at a time"
            )
        return True

    def _fits(self, cells: list[str], line: int, problems: list[Problem]) -> bool:
        if len(cells) < self._width:
            text = f"the row ends after {quoted(cells[-1])}, with {len(cells)} of {self._width} cells"
            problems.append(Problem(line, self._header.names[len(cells)], text))
            return False
        extra = cells[self._width :]
        if stray := next(compress(extra, map(str.strip, extra)), None):
            text = (
                f"the row has {len(cells)} cells for {self._width} columns, so {quoted(stray)} has none; "
                f"a value that holds {quoted(self._header.separator)} needs quotes"
            )
            problems.append(Problem(line, None, text))
            return False
        del cells[self._width :]
        return True

    def _without_total(self, chunk: Chunk, earlier: list[str]) -> Chunk:
        lead = earlier + chunk.columns[self._lead]
        if not chunk.lines or lead[-1] not in _TOTALS or lead.count(lead[-1]) > 1:
            return chunk
        # Among other words, and in a full row, "total" is a name like any other.
        if all(column[-1] for column in chunk.columns) and not all(cell[:1].isdigit() for cell in lead[:-1]):
            return chunk
        text = f"{quoted(lead[-1])} starts a row of totals, which is not data"
        problems = [*chunk.problems, Problem(chunk.lines[-1], self._header.names[self._lead], text)]
        return Chunk(chunk.lines[:-1], [column[:-1] for column in chunk.columns], problems)

    def _misquoted(self, line: int) -> Refused:
        return Refused(
            f"{self._file}, line {line}: a quote opens in this row and does not close at the end of a cell; "
            'close it, and write a quote inside a cell as ""'
        )
