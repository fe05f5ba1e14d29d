"""Turns one JSON object a line into columns. `{"a": {"b": 1}}` gives the column `a_b`."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted
from bardo_files.chunks import Chunk, Problem
from bardo_files.decoding import Block
from bardo_files.header import key
from bardo_files.limits import MAX_COLUMNS, MAX_FIELD_CHARS, MAX_JSON_DEPTH
from bardo_files.spool import Spool

# Numbers keep their spelling, so that they pass the same checks as cells of CSV. Objects stay as
# tuples of pairs, so that a repeated key is seen.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=tuple)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_CONSTANTS = {None: "", True: "true", False: "false"}
_CELLS_PER_CHUNK = 200_000


class JsonLines:
    """Any row may bring a new key, so the file is parsed to a spool before its columns are known."""

    def __init__(self, file: str, blocks: Iterable[Block], spool: Spool) -> None:
        self.names: list[str] = []
        self.nested: set[int] = set()
        self._file = file
        self._by_name: dict[str, int] = {}
        self._by_key: dict[str, int] = {}
        self._spool = spool
        self._places = [spool.put(parsed) for block in blocks for parsed in self._parsed(block)]

    def chunks(self) -> Iterator[Chunk]:
        for place in self._places:
            lines, rows, problems = self._spool.get(place)
            step = _CELLS_PER_CHUNK // max(1, len(self.names))
            yield Chunk([], [[] for _ in self.names], [Problem(*problem) for problem in problems])
            for start in range(0, len(rows), step):
                yield self._chunk(lines[start : start + step], rows[start : start + step])

    def _chunk(self, lines: list[int], rows: list[dict[int, str]]) -> Chunk:
        chunk = Chunk(lines, [])
        for index in range(len(self.names)):
            try:
                chunk.columns.append([row[index] for row in rows])
            except KeyError:
                chunk.columns.append([row.get(index, "") for row in rows])
                chunk.absent[index] = [number for number, row in enumerate(rows) if index not in row]
        return chunk

    def _parsed(self, block: Block) -> Iterator[tuple[list[int], list[dict[int, str]], list[Any]]]:
        lines, rows, problems = [], [], []
        for line, text in enumerate(block.text.split("\n"), block.line):
            text = text.strip()
            if not text or text.startswith(("```", "#", "//")):
                continue
            try:
                row = self._row(text, line)
            except json.JSONDecodeError as error:
                advice = "write each object on one line"
                fault = f"{quoted(text)} is not JSON ({error.msg}, character {error.pos + 1}); {advice}"
                problems.append((line, None, fault))
            except ValueError as error:
                problems.append((line, None, str(error)))
            else:
                if row:
                    rows.append(row)
                    lines.append(line)
        if rows or problems:
            yield lines, rows, problems

    def _row(self, text: str, line: int) -> dict[int, str]:
        if text.count("{") + text.count("[") > MAX_JSON_DEPTH:
            brackets = re.findall(r"[\[\]{}]", _STRING.sub("", text))
            if max(accumulate(1 if mark in "[{" else -1 for mark in brackets), default=0) > MAX_JSON_DEPTH:
                raise ValueError(f"the JSON is nested deeper than the limit of {MAX_JSON_DEPTH} levels")
        pairs = _DECODER.decode(text)
        if not isinstance(pairs, tuple):
            raise ValueError(f"{quoted(text)} is not a JSON object")
        row: dict[int, str] = {}
        self._flatten(pairs, (), row, text, line)
        if len(text) > MAX_FIELD_CHARS and max(map(len, row.values()), default=0) > MAX_FIELD_CHARS:
            raise ValueError(f"a value is over the limit of {MAX_FIELD_CHARS:,} characters")
        return row

    def _flatten(self, pairs: Any, path: tuple[str, ...], row: dict[int, str], text: str, line: int) -> None:
        for step, value in pairs:
            if isinstance(value, str):
                cell = value.strip()
            elif isinstance(value, tuple):
                self._flatten(value, (*path, step), row, text, line)
                continue
            elif isinstance(value, list):
                cell = _list_at(text, (*path, step))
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
                f"{self._file}, line {line}: the key {quoted(name)} is past the limit of {MAX_COLUMNS:,} "
                "keys of 1,000 characters; export only those that are needed"
            )
        index = self._by_name[name] = self._by_key.setdefault(key(name), len(self.names))
        if index == len(self.names):
            self.names.append(name.strip())
        return index


def _list_at(text: str, path: tuple[str, ...]) -> str:
    """A list stays JSON text. The line is parsed again to tell its numbers from its strings."""
    value = json.loads(text)
    for step in path:
        if not isinstance(value, dict) or step not in value:
            raise ValueError(f"{quoted(path[0])} is given twice")
        value = value[step]
    return json.dumps(value, ensure_ascii=False)
