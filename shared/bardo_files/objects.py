"""JSON objects as rows, one a line or in an array. `{"a": {"b": 1}}` gives the column `a_b`.

Polars reads a block whose lines all have the same keys. It cannot tell a missing key from a null, nor name a bad line,
so the json module reads the others.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import polars as pl

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted
from bardo_files.chunks import Problem
from bardo_files.decoding import Block, Progress, StoredFile
from bardo_files.header import key
from bardo_files.limits import MAX_COLUMNS, MAX_JSON_DEPTH, MAX_LINE_CHARS
from bardo_files.parts import Part, Rows, ahead, as_text, counting, matches
from bardo_files.spool import Spool


class _Number(str):
    """A number keeps its spelling, so that it passes the same checks as a cell of CSV."""


# Objects stay as tuples of pairs, so that a repeated key is seen.
_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number, object_pairs_hook=tuple)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_BETWEEN = re.compile(r"(?:[\s,\x1a]++|(?:```|#|//).*+)*+")
_CONSTANTS = {None: "", True: "true", False: "false"}
_CELLS_PER_PART = 400_000
# Text with no space at its ends, a whole number or a constant: the values that Polars gives as they are written.
_TEXT = r'"(?:(?:[^"\\\s]|\\["\\/])(?:(?:[^"\\\n]|\\.)*[^"\\\s])?)?"'
_VERBATIM = rf"(?:{_TEXT}|0|-?[1-9][0-9]{{0,17}}|true|false|null)"
_SCALAR = r'(?:"(?:[^"\\\n]|\\.)*"|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false|null)'
# Polars would respell these numbers, as 1.10 to 1.1, unless they are put in quotes.
_RESPELLED = r'([^\\]": ?)(-?[0-9]+[.eE][0-9eE+-]+|-?[0-9]{19,}|-0\b)'


class _Plan(NamedTuple):
    """How Polars reads a block whose lines have the same keys."""

    schema: dict[str, Any]
    verbatim: bool


class Objects(Rows):
    """Any row may bring a new key, so the file is gone through once before its columns are known."""

    sparse = True

    def __init__(self, file: StoredFile, spool: Spool, progress: Progress | None, *, array: bool) -> None:
        self.names, self.form = [], "JSON array" if array else "JSON Lines"
        self.nested: set[int] = set()
        self._file, self._spool = file, spool
        self._by_name: dict[str, int] = {}
        self._by_key: dict[str, int] = {}
        self._array = array
        self._plans: dict[int, _Plan | None] = {}
        self._parsed: dict[int, list[int]] = {}
        """By a block's first line, where the spool holds it if the json module has read it."""
        if array:
            self._parsed[1] = list(map(spool.put, self._gathered(self._elements(progress))))
        for block, plan in () if array else ahead(_plan, file.blocks()):
            self._plans[block.line] = plan
            if plan is None or self._indexes(block) is None:
                self._plans[block.line], self._parsed[block.line] = None, list(map(spool.put, self._of_lines(block)))

    def notes(self) -> list[str]:
        return self._file.notes()

    def parts(self, indexes: Sequence[int], progress: Progress | None) -> Iterator[Part]:
        for lines, columns, problems in self._parts(progress):
            absent = pl.Series(dtype=pl.String).clear(0 if columns.keys() >= set(indexes) else len(lines))
            yield Part(lines, {index: columns.get(index, absent) for index in indexes}, problems)

    def _parts(self, progress: Progress | None) -> Iterator[Part]:
        if self._array:
            yield from map(self._spool.get, self._parsed[1])
            return
        for block, cells in ahead(
            lambda block: _cells(block, self._plans.get(block.line)), self._file.blocks(progress)
        ):
            if block.line in self._parsed:
                yield from map(self._spool.get, self._parsed[block.line])
            elif cells and (indexes := self._indexes(block)):
                yield Part(counting(block.line, block.feeds), dict(zip(indexes, cells, strict=True)))
            else:
                yield from self._of_lines(block)

    def _of_lines(self, block: Block) -> Iterator[Part]:
        return self._gathered(enumerate(block.text.split("\n"), block.line))

    def _indexes(self, block: Block) -> list[int] | None:
        """The columns of a block's first line. None if it is bad, or has two keys for one column."""
        first = block.text[: block.text.index("\n")]
        try:
            indexes = list(self._row(first, block.line))
        except ValueError:
            return None
        return indexes if len(indexes) == _shape(_DECODER.decode(first))[0].count("@") else None

    def _elements(self, progress: Progress | None) -> Iterator[tuple[int, str]]:
        """The text of each element of an array, with its line."""
        blocks = self._file.blocks(progress, whole_lines=False)
        text, at, line, inside, decoder = "", 0, 1, False, json.JSONDecoder()
        while True:
            start = gap.end() if (gap := _BETWEEN.match(text, at)) else at
            if text.startswith("]" if inside else "[", start):
                end, inside = start + 1, not inside
            else:
                try:
                    end = decoder.raw_decode(text, start)[1]
                except (ValueError, RecursionError):
                    if len(text) - at < MAX_LINE_CHARS and (block := next(blocks, None)):
                        text, at = text[at:] + block.text, 0
                        continue
                    if start == len(text) and not inside and len(text) - at < MAX_LINE_CHARS:
                        return
                    line += text.count("\n", at, start)
                    fault = f"{quoted(text[start : start + 99])} is not a whole JSON object"
                    fault = fault if start < len(text) else "the array is never closed"
                    raise Refused(f"{self._file.name}, line {line}: {fault}; the file may have been cut off") from None
                yield line + text.count("\n", at, start), text[start:end]
            line, at = line + text.count("\n", at, end), end

    def _gathered(self, texts: Iterator[tuple[int, str]]) -> Iterator[Part]:
        rows: list[dict[int, str]] = []
        lines: list[int] = []
        problems: list[Problem] = []
        chars = 0
        for line, text in texts:
            text = text.strip()
            if not text or text.startswith(("```", "#", "//")):
                continue
            try:
                if row := self._row(text, line):
                    rows.append(row)
                    lines.append(line)
            except json.JSONDecodeError as error:
                fault = f"{quoted(text)} is not JSON ({error.msg}, character {error.pos + 1})"
                problems.append(Problem(line, None, f"{fault}; write each object on one line"))
            except ValueError as error:
                problems.append(Problem(line, None, str(error)))
            chars += len(text)
            if len(rows) * len(self.names) + len(problems) > _CELLS_PER_PART or chars > MAX_LINE_CHARS:
                yield _part(lines, rows, problems)
                rows, lines, problems, chars = [], [], [], 0
        if rows or problems:
            yield _part(lines, rows, problems)

    def _row(self, text: str, line: int) -> dict[int, str]:
        if text.count("{") + text.count("[") > MAX_JSON_DEPTH:
            brackets = re.findall(r"[\[\]{}]", _STRING.sub("", text))
            if max(accumulate(1 if mark in "[{" else -1 for mark in brackets), default=0) > MAX_JSON_DEPTH:
                raise ValueError(f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels")
        pairs = _DECODER.decode(text)
        if not isinstance(pairs, tuple):
            raise ValueError(f"{quoted(text)} is not a JSON object")
        row: dict[int, str] = {}
        self._flatten(pairs, (), row, line)
        # Half of an emoji, as text that was cut to a length may end with, cannot be held as Unicode.
        return {index: _SURROGATE.sub("\ufffd", cell) for index, cell in row.items()} if "\\u" in text else row

    def _flatten(self, pairs: Any, path: tuple[str, ...], row: dict[int, str], line: int) -> None:
        for step, value in pairs:
            if isinstance(value, str):
                cell = value.strip()
            elif isinstance(value, tuple):
                self._flatten(value, (*path, step), row, line)
                continue
            elif isinstance(value, list):
                cell = json.dumps(_plain(value), ensure_ascii=False)
            else:
                cell = _CONSTANTS[value]
            name = "_".join((*path, step)) if path else step
            index = self._by_name.get(name)
            if index is None:
                index = self._add(name, line)
            if row.setdefault(index, cell) != cell:
                raise ValueError(f"{quoted(name)} is given twice, as {quoted(row[index])} and {quoted(cell)}")
            if path:
                self.nested.add(index)

    def _add(self, name: str, line: int) -> int:
        if len(self._by_name) >= MAX_COLUMNS or len(name) > 1_000:
            raise Refused(
                f"{self._file.name}, line {line}: the key {quoted(name)} is past the limit of {MAX_COLUMNS:,} "
                "keys of 1,000 characters; export only those that are needed"
            )
        index = self._by_name[name] = self._by_key.setdefault(key(name), len(self.names))
        if index == len(self.names):
            self.names.append(name.strip())
        return index


def _part(lines: list[int], rows: list[dict[int, str]], problems: list[Problem]) -> Part:
    columns = {index: pl.Series([row.get(index) for row in rows], dtype=pl.String) for index in set().union(*rows)}
    return Part(pl.Series(lines, dtype=pl.Int64), columns, problems)


def _plain(value: Any) -> Any:
    """A value as `json.loads` gives it."""
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, tuple):
        return {name: _plain(inner) for name, inner in value}
    return json.loads(value) if isinstance(value, _Number) else value


def _plan(block: Block) -> _Plan | None:
    try:
        first = _DECODER.decode(block.text[: block.text.index("\n")])
        pattern, schema = _shape(first if isinstance(first, tuple) else ())
    except (ValueError, RecursionError):
        return None
    for value in (_VERBATIM, _SCALAR):
        if matches(block.text, pattern.replace("@", value)):
            return _Plan(schema, value == _VERBATIM)
    return None


def _cells(block: Block, plan: _Plan | None) -> list[pl.Series] | None:
    if plan is None:
        return None
    text = block.text if plan.verbatim else pl.Series([block.text]).str.replace_all(_RESPELLED, '${1}"${2}"').item()
    try:
        frame = pl.read_ndjson(text.encode(), schema=plan.schema)
    except pl.exceptions.PolarsError:
        return None
    cells = [as_text(leaf) for column in frame for leaf in _leaves(column)]
    if frame.height != block.feeds:
        return None
    return cells if plan.verbatim else [column.str.strip_chars() for column in cells]


def _shape(pairs: tuple[tuple[str, Any], ...]) -> tuple[str, dict[str, Any]]:
    """A pattern for objects with these keys, in which @ stands for a value, and their schema."""
    patterns, schema = [], dict[str, Any]()
    for name, value in pairs:
        if name in schema or not re.fullmatch(r"[\w .-]+", name):
            raise ValueError(name)
        pattern, fields = _shape(value) if isinstance(value, tuple) else ("@", {})
        patterns.append(f'"{name.replace(".", "[.]")}": ?{pattern}')
        schema[name] = pl.Struct(fields) if fields else pl.String
    if not patterns:
        raise ValueError(pairs)
    return rf"\{{{', ?'.join(patterns)}\}}", schema


def _leaves(column: pl.Series) -> list[pl.Series]:
    return (
        [leaf for field in column.struct.unnest() for leaf in _leaves(field)] if column.dtype == pl.Struct else [column]
    )
