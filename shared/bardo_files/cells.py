"""Turns columns of text into values: a whole chunk at once where it is plain, else once per distinct cell."""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import compress
from operator import itemgetter
from typing import Any, TypeVar

from pydantic_core import from_json

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_NUMBER, MAX_WHOLE_TICK
from bardo_contracts.values import checked_id, label, quoted, tick_id
from bardo_files.chunks import Chunk, Problem, Rejects
from bardo_files.numbers import AMBIGUOUS, PLAIN, Numbers, is_broken, is_number, readings
from bardo_files.table import Table
from bardo_files.times import Times, usual_seconds

K = TypeVar("K")

_REMEMBERED_CELLS = 512
# No-break spaces come with text copied from a web page, and nobody can see them.
_PLAIN_SPACES = str.maketrans("\xa0\u202f", "  ")
_FLOAT_CHARACTERS = re.compile(r"[0-9.eE+\-\n]*")
_DECIMAL_LINES = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,30}+)(?:\.[0-9]{1,40}+)?+\n|\n)*+")
_SPELLED_WHOLE = re.compile(r"-?[1-9][0-9]{0,2}(?:[,.\s'][0-9]{3})+|-?[0-9]+,0+|[0-9][.,]?[0-9]*[eE]\+[0-9]+")
# A short hash such as 1e234567 is an id, though it reads as too large a number.
_HASH = re.compile(r"[0-9]+e[0-9]{4,}|[0-9]{2,}e[0-9]+", re.IGNORECASE)


class Converter:
    """Converts one column. A bad cell becomes the tuple (message, skippable); no good value is a tuple."""

    def __init__(
        self,
        index: int,
        one: Callable[[str], Any],
        many: Callable[[list[str]], list[Any] | None] | None = None,
    ) -> None:
        self.index = index
        self._one = one
        self._many = many
        self._known: dict[str, Any] = {}

    def __call__(self, cells: list[str]) -> tuple[list[Any], bool]:
        """The values, and whether any is bad."""
        try:
            if len(cells) > 1:
                return list(itemgetter(*cells)(self._known)), False
        except KeyError:
            pass
        if self._many and (values := self._many(cells)) is not None:
            return values, False
        known, bad = self._known, []
        for cell in set(cells).difference(known):
            try:
                known[cell] = self._one(cell)
            except Refused as error:
                known[cell] = (str(error), error.code != AMBIGUOUS)
                bad.append(cell)
        values = list(map(known.__getitem__, cells))
        if bad or len(known) > _REMEMBERED_CELLS:
            known.clear()
        return values, bool(bad)


def convert(
    table: Table, chunk: Chunk, converters: Mapping[K, Converter], postponed: Collection[K] = ()
) -> tuple[dict[K, list[Any]], dict[int, Problem]]:
    """The values, and each bad row's first fault. In `postponed` columns, faults stay among the values."""
    columns: dict[K, list[Any]] = {}
    faults: dict[int, Problem] = {}
    for name, converter in converters.items():
        columns[name], bad = converter(chunk.columns[converter.index])
        if bad and name not in postponed:
            for row, value in enumerate(columns[name]):
                if isinstance(value, tuple):
                    faults.setdefault(row, Problem(chunk.lines[row], table.names[converter.index], *value))
    return columns, faults


def drop_bad_rows(
    table: Table, chunk: Chunk, columns: dict[K, list[Any]], faults: dict[int, Problem], rejects: Rejects
) -> dict[K, list[Any]]:
    for problem in sorted([*chunk.problems, *faults.values()], key=lambda problem: problem.line):
        rejects.add(table.file, problem)
    if not faults:
        return columns
    good = [row not in faults for row in range(len(chunk.lines))]
    return {name: list(compress(cells, good)) for name, cells in columns.items()}


def amounts(
    index: int, numbers: Numbers, *, share: bool = False, signed: bool = True, blanks: Collection[str] = ("",)
) -> Converter:
    low, high = (0.0, 1.0) if share else (-MAX_NUMBER if signed else 0.0, MAX_NUMBER)

    def one(cell: str) -> float | None:
        if cell.lower() in blanks:
            return None
        refuse_broken(cell)
        plain = numbers.plain(cell)
        if plain is None and readings(cell):
            raise Refused(f"{quoted(cell)} does not have the decimal mark that --decimal names")
        if plain is None:
            raise Refused(f"{quoted(cell)} is not a number; leave the cell empty if there is none")
        if not low <= float(plain) <= high:
            advice = "; write 80% or 0.8, not 80" if share else ""
            raise Refused(f"{quoted(cell)} is not between {low:g} and {high:g}{advice}")
        return float(plain)

    def many(cells: list[str]) -> list[Any] | None:
        text = "\n".join(cells)
        if not _FLOAT_CHARACTERS.fullmatch(text) or not numbers.points_are_decimal(text):
            return None
        try:
            values = list(map(float, filter(None, cells)))
        except ValueError:
            return None
        if not values or min(values) < low or max(values) > high:
            return None
        if len(values) == len(cells):
            return values
        found = iter(values)
        return [next(found) if cell else None for cell in cells]

    return Converter(index, one, many)


def labels(index: int, numbers: Numbers, *, blanks: Collection[str] = ("",), blank: str | None = None) -> Converter:
    def one(cell: str) -> str | None:
        if cell.lower() in blanks:
            return blank
        refuse_broken(cell)
        # Among words, "5%" and "(1)" are names of classes. Among numbers they are numbers.
        if is_number(cell) and (
            PLAIN.fullmatch(cell) or ("," in cell and numbers.expect_commas) or numbers.fill_their_columns
        ):
            cell = numbers.plain(cell) or cell
        return settled_label(cell)

    def many(cells: list[str]) -> list[Any] | None:
        """A fast path for measurements, which seldom repeat and so gain nothing from the cache of known cells."""
        if len(set(cells[:200])) < 100:
            return None
        if not are_decimals(cells) or not numbers.points_are_decimal("\n".join(cells)):
            return None
        values = [cell.rstrip("0").rstrip(".") if "." in cell else cell or blank for cell in cells]
        return ["0" if value == "-0" else value for value in values] if "-0" in values else values

    return Converter(index, one, many)


def are_decimals(cells: list[str]) -> bool:
    """Whether all cells are blank or like -12.50."""
    text = "\n".join(cells) + "\n"
    return text.count("\n") == len(cells) and bool(_DECIMAL_LINES.fullmatch(text))


def settled_label(cell: str) -> str:
    """Normalises twice: case folding can lengthen a label, and the service that receives it folds it again."""
    text = label(cell)
    return text if cell.isascii() else label(label(text.translate(_PLAIN_SPACES)))


def tick_ids(index: int, numbers: Numbers) -> Converter:
    def one(cell: str) -> int | str:
        if not _HASH.fullmatch(cell):
            refuse_broken(cell)
        if _SPELLED_WHOLE.fullmatch(cell):
            whole = tick_id(label(numbers.plain(cell) or cell))
            if isinstance(whole, int):
                return whole
        return tick_id(cell)

    def many(cells: list[str]) -> list[Any] | None:
        text = ",".join(cells).encode(errors="replace")
        if text.translate(None, b"0123456789,"):
            return None
        try:
            # JSON has no leading zeros, so 007 fails here and stays text.
            values: list[int] = from_json(b"[%b]" % text)
        except ValueError:
            return None
        if len(values) != len(cells):
            return None
        # Summing is faster than finding the maximum, and nearly always settles the question.
        return values if sum(values) <= MAX_WHOLE_TICK or max(values) <= MAX_WHOLE_TICK else None

    return Converter(index, one, many)


def instants(index: int, times: Times, *, required: bool) -> Converter:
    def one(cell: str) -> float | None:
        if not cell and required:
            raise Refused("the time is empty")
        return times.seconds(cell) if cell else None

    return Converter(index, one, usual_seconds)


def ids(index: int, what: str, *, required: bool) -> Converter:
    def one(cell: str) -> str | None:
        return checked_id(cell.translate(_PLAIN_SPACES), what) if cell or required else None

    return Converter(index, one)


def refuse_broken(cell: str) -> None:
    if is_broken(cell):
        raise Refused(f"{quoted(cell)} is not a usable value; leave the cell empty if there is none")
