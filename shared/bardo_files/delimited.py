"""Text with a separator. Polars reads it, and the csv module reads a block that has odd rows, to name them."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import compress

import polars as pl

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted
from bardo_files.chunks import Problem, listed
from bardo_files.decoding import Block, Progress, StoredFile
from bardo_files.header import SEPARATORS, find_header, key
from bardo_files.limits import MAX_LINE_CHARS
from bardo_files.parts import Part, Rows, ahead, counting, matches

# A Markdown rule or code fence, or the end-of-file mark of DOS.
_DECORATION = re.compile(r":?-{3,}:?|```\w*|\x1a|")
_TOTALS = {
    spelling + colon
    for word in ("total", "totals", "grand total", "sum")
    for spelling in (word, word.upper(), word.title(), word.capitalize())
    for colon in ("", ":")
}


class Delimited(Rows):
    def __init__(self, file: StoredFile, top: list[str], expected: Callable[[str], bool]) -> None:
        # The limit is the whole process's, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_LINE_CHARS))
        self._file = file
        self._header = header = find_header(file.name, top, expected)
        self.names, self.separator = header.names, header.separator
        self.form = f"text separated by {SEPARATORS.get(header.separator, quoted(header.separator))}"
        above = (line.strip(' \n"' + header.separator) for line in top[: header.line - 1])
        self._titles = [line for line in above if line and not line.lower().startswith(("sep=", "```"))]
        self._width = len(header.names)
        self._keys = [key(name) for name in header.names]
        self._lead = next(index for index, name in enumerate(header.names) if name)
        # A row that is not data shows it in its first named cell, so only that one is checked at speed.
        self._suspect = {"", "---", "```", "\x1a"}
        for name in header.names:
            self._suspect |= {name, name.lower(), name.upper(), name.title()}

    def notes(self) -> list[str]:
        titles = [f"{self._file.name}: ignored above the header: {listed(self._titles, 3)}"] if self._titles else []
        return titles + self._file.notes()

    def parts(self, indexes: Sequence[int], progress: Progress | None) -> Iterator[Part]:
        held: Part | None = None
        earlier = pl.Series(dtype=pl.String)
        for part in self._split(sorted({*indexes, self._lead}), progress):
            if held and (len(part.lines) or len(held.problems) > 10_000):
                earlier = held.columns[self._lead]
                yield held
            elif held:
                part = held._replace(problems=[*held.problems, *part.problems])
            held = part
        if held:
            yield self._without_total(held, earlier)

    def _split(self, indexes: list[int], progress: Progress | None) -> Iterator[Part]:
        unfinished: Block | None = None
        for block, part in ahead(partial(self._regular, indexes=indexes), self._below_header(progress)):
            if unfinished:
                block = Block(unfinished.line, unfinished.text + block.text, unfinished.feeds + block.feeds)
            if unfinished or part is None:
                part, unfinished = self._irregular(block, indexes)
            if unfinished and len(unfinished.text) > MAX_LINE_CHARS:
                break
            yield part
        if unfinished:
            raise self._misquoted(unfinished.line)

    def _below_header(self, progress: Progress | None) -> Iterator[Block]:
        for line, text, feeds in self._file.blocks(progress):
            *above, text = text.split("\n", max(0, self._header.last_line - line + 1))
            yield Block(line + len(above), text, feeds - len(above))

    def _has_full_rows(self, block: Block, data: bytes) -> bool:
        separator = self._header.separator.encode()
        if b'"' not in data:
            others = bytes(range(256)).translate(None, separator + b"\n")
            return data.translate(None, others) == (separator * (self._width - 1) + b"\n") * block.feeds
        mark = f"\\x{separator.hex()}"
        cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)'
        return matches(block.text, f"{cell}(?:{mark}{cell}){{{self._width - 1}}}")

    def _regular(self, block: Block, indexes: list[int]) -> Part | None:
        """None unless every line is a full row of data. Polars would fill a short row with blanks, and say nothing."""
        separator, text = self._header.separator, block.text
        if not text or not separator.isascii():
            return None
        if not self._has_full_rows(block, data := text.encode()):
            return None
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=separator,
                infer_schema=False,
                columns=indexes,
                quote_char='"' if '"' in text else None,
            )
        except pl.exceptions.PolarsError:
            return None
        cells = pl.all().fill_null("")
        spaced = not text.isascii() or any(space in text for space in " \t\v\f")
        columns = dict(zip(indexes, frame.select(cells.str.strip_chars() if spaced else cells), strict=True))
        if frame.height != block.feeds or columns[self._lead].is_in(list(self._suspect)).any():
            return None
        return Part(counting(block.line, frame.height), columns)

    def _irregular(self, block: Block, indexes: list[int]) -> tuple[Part, Block | None]:
        """Also returns the start of a row whose quoted cell goes on in the next block."""
        with closing(io.StringIO(block.text, newline="\n")) as stream:
            texts = stream.readlines()
        # Only a row with an open quote reaches into the extra line.
        reader = csv.reader([*texts, "\n"], delimiter=self._header.separator, skipinitialspace=True)
        kept: list[str] = []
        lines: list[int] = []
        problems: list[Problem] = []
        start, unfinished = 0, None
        for cells in reader:
            line, end = block.line + start, reader.line_num
            if end > len(texts):
                unfinished = Block(line, "".join(texts[start:]), len(texts) - start) if cells else None
                break
            if end - start > 1:
                self._check_quotes(texts[start:end], line)
            if (len(cells) == self._width and cells[self._lead].strip() not in self._suspect) or (
                self._is_data(cells, line) and self._fits(cells, line, problems)
            ):
                kept += cells
                lines.append(line)
            start = end
        columns = {index: pl.Series(kept[index :: self._width], dtype=pl.String).str.strip_chars() for index in indexes}
        return Part(pl.Series(lines, dtype=pl.Int64), columns, problems), unfinished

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
                f"{self._file.name}, line {line}: a second header differs from the one on line "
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

    def _without_total(self, part: Part, earlier: pl.Series) -> Part:
        if not len(part.lines) or (last := part.columns[self._lead][-1]) not in _TOTALS:
            return part
        above = pl.concat([earlier, part.columns[self._lead]]).head(-1)
        # Among other words, and in a full row, "total" is a name like any other.
        named = all(cells[-1] for cells in part.columns.values()) and not above.str.contains(r"^\d").all()
        if named or last in above:
            return part
        total = Problem(
            part.lines[-1], self.names[self._lead], f"{quoted(last)} starts a row of totals, which is not data"
        )
        columns = {index: cells.head(-1) for index, cells in part.columns.items()}
        return Part(part.lines.head(-1), columns, [*part.problems, total])

    def _misquoted(self, line: int) -> Refused:
        return Refused(
            f"{self._file.name}, line {line}: a quote opens in this row and does not close at the end of a cell; "
            'close it, and write a quote inside a cell as ""'
        )
