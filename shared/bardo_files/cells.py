"""Turns columns into values: Polars takes the plainly written cells, and each other distinct cell is looked at once."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeVar

import polars as pl

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_ID_CHARS, MAX_NUMBER
from bardo_contracts.values import checked_id, plain_label, quoted, tick_id
from bardo_files.chunks import Problem, Rejects
from bardo_files.numbers import AMBIGUOUS, DECIMAL, PLAIN, Numbers, is_broken, is_number, readings
from bardo_files.parts import Part, as_text, only
from bardo_files.table import Table
from bardo_files.times import Times

K = TypeVar("K")

_UNSKIPPABLE = "\0"
"""Starts a fault that skipping the row would not cure."""
_REMEMBERED_CELLS = 10_000
# No-break spaces come with text copied from a web page, and nobody can see them.
_PLAIN_SPACES = str.maketrans("\xa0\u202f", "  ")
_SPELLED_WHOLE = re.compile(r"-?[1-9][0-9]{0,2}(?:[,.\s'][0-9]{3})+|-?[0-9]+,0+|[0-9][.,]?[0-9]*[eE]\+[0-9]+")
# A short hash such as 1e234567 is an id, though it reads as too large a number.
_HASH = re.compile(r"[0-9]+e[0-9]{4,}|[0-9]{2,}e[0-9]+", re.IGNORECASE)
# Digits alone, or printable ASCII with a character that no number, NaN, infinity or #ERROR has.
_PLAIN_ID = r'^(?:[0-9]+|(?:[!"$-~][ -~]*)?[b-dghj-mo-su-xzB-DGHJ-MO-SU-XZ_:][ -~]*)$'


class Converted(NamedTuple):
    values: pl.Series
    faults: pl.Series | None = None
    """What is wrong with each bad cell, and null for a good one. None if all are good."""
    distinct: pl.Series | None = None
    """The value of each distinct cell, if they were found on the way."""


class Converter:
    """`one` gives a cell's value or refuses it. `quick` does many cells at once, with null for any that it leaves."""

    def __init__(
        self,
        index: int,
        one: Callable[[str], Any],
        quick: Callable[[pl.Series], pl.Series] | None = None,
        dtype: type[pl.DataType] = pl.String,
    ) -> None:
        self.index = index
        self.one = one
        self._quick = quick
        self._dtype = dtype
        self._known: dict[str, Any] = {}

    def __call__(self, cells: list[str]) -> tuple[list[Any], bool]:
        """The values by `one`, and whether any is bad. A bad cell becomes the tuple (message, skippable)."""
        if len(self._known) > _REMEMBERED_CELLS:
            self._known.clear()
        for cell in set(cells).difference(self._known):
            try:
                self._known[cell] = self.one(cell)
            except Refused as error:
                self._known[cell] = (str(error), error.code != AMBIGUOUS)
        values = list(map(self._known.__getitem__, cells))
        return values, tuple in map(type, values)

    def convert(self, cells: pl.Series, distinct: pl.Series | None = None) -> Converted:
        if distinct is None and not (
            cells.dtype == pl.String and len(cells) > 200 and cells.head(200).n_unique() < 100
        ):
            return self._each(cells)
        cells = as_text(cells)
        distinct = (cells if distinct is None else as_text(distinct)).unique()
        values, faults, _ = self._each(distinct)
        return Converted(
            _spread(cells, distinct, values), faults if faults is None else _spread(cells, distinct, faults), values
        )

    def _each(self, cells: pl.Series) -> Converted:
        quick = self._quick(cells) if self._quick and len(cells) else None
        if quick is not None and not quick.has_nulls():
            return Converted(quick)
        cells = as_text(cells)
        left = (cells if quick is None else cells.filter(quick.is_null())).unique()
        answers, bad = self(left.to_list())
        good = pl.Series([None if type(it) is tuple else it for it in answers], dtype=self._dtype, strict=False)
        values = _spread(cells, left, good, whole=quick is None)
        if quick is not None:
            values = quick.zip_with(quick.is_not_null(), values)
        if not bad:
            return Converted(values)
        faults = [_UNSKIPPABLE * (not it[1]) + it[0] if type(it) is tuple else None for it in answers]
        return Converted(values, _spread(cells, left, pl.Series(faults, dtype=pl.String), whole=False))


def _spread(cells: pl.Series, distinct: pl.Series, values: pl.Series, *, whole: bool = True) -> pl.Series:
    """The value of each cell, from those of the distinct ones. With `whole`, those are all that there are."""
    if whole and values.equals(distinct, check_dtypes=True):
        return cells
    if values.null_count() == len(values):
        return values.clear(len(cells))
    if whole and values.n_unique() == 1:
        return values.new_from_index(0, len(cells))
    return values.gather(cells.cast(pl.Enum(distinct), strict=False).to_physical())


def fault_of(text: str) -> tuple[str, bool]:
    """A fault's message, and whether its row may be skipped."""
    return text.removeprefix(_UNSKIPPABLE), not text.startswith(_UNSKIPPABLE)


def reject(table: Table, part: Part, faults: list[tuple[int, pl.Series | None]], rejects: Rejects) -> pl.Series | None:
    """Reports each bad row by its first fault, from those of the columns by index. Gives which rows are good."""
    problems, good = list(part.problems), None
    for index, found in faults:
        if found is not None:
            new = found.is_not_null() if good is None else found.is_not_null() & good
            bad = zip(part.lines.filter(new), found.filter(new), strict=True)
            problems += [Problem(line, table.names[index], *fault_of(text)) for line, text in bad]
            good = ~new if good is None else good & ~new
    for problem in sorted(problems, key=lambda problem: problem.line):
        rejects.add(table.file, problem, table.unit)
    return good


def converted(part: Part, converters: Mapping[K, Converter]) -> dict[K, Converted]:
    return {name: converter.convert(part.columns[converter.index]) for name, converter in converters.items()}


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

    def quick(cells: pl.Series) -> pl.Series:
        # Through text, the 32-bit 0.1 is 0.1 and not 0.10000000149.
        values = (
            cells if cells.dtype == pl.Float64 else numbers.undoubted(as_text(cells)).cast(pl.Float64, strict=False)
        )
        return only(values, values.is_between(low, high))

    return Converter(index, one, quick, pl.Float64)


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

    def quick(cells: pl.Series) -> pl.Series:
        cells = as_text(cells)
        cells = numbers.undoubted(only(cells, cells.str.contains(DECIMAL)))
        trimmed = cells.str.strip_chars_end("0").str.strip_suffix(".")
        values = trimmed.zip_with(cells.str.contains(".", literal=True), cells)
        return only(values, values != "-0")

    return Converter(index, one, quick)


def settled_label(cell: str) -> str:
    """Normalises twice: case folding can lengthen a label, and the service that receives it folds it again."""
    text = plain_label(cell)
    return text if cell.isascii() else plain_label(plain_label(text.translate(_PLAIN_SPACES)))


def tick_ids(index: int, numbers: Numbers) -> Converter:
    """A column comes out as whole numbers if it holds nothing else, and as text otherwise."""

    def one(cell: str) -> int | str:
        if not _HASH.fullmatch(cell):
            refuse_broken(cell)
        if _SPELLED_WHOLE.fullmatch(cell):
            whole = tick_id(plain_label(numbers.plain(cell) or cell))
            if isinstance(whole, int):
                return whole
        return tick_id(cell)

    def quick(cells: pl.Series) -> pl.Series:
        if cells.dtype.is_signed_integer() and cells.dtype != pl.Int128 and not cells.has_nulls():
            return cells.cast(pl.Int64)
        cells = as_text(cells)
        if cells[0].isdecimal():
            whole = cells.cast(pl.Int64, strict=False)
            if whole.cast(pl.String).equals(cells):
                return whole
        return only(cells, cells.str.contains(_PLAIN_ID) & (cells.str.len_bytes() <= MAX_ID_CHARS))

    return Converter(index, one, quick)


def instants(index: int, times: Times, *, required: bool) -> Converter:
    def one(cell: str) -> float | None:
        if not cell and required:
            raise Refused("the time is empty")
        return times.counted(cell) if cell else None

    return Converter(index, one, times.parsed, pl.Float64)


def ids(index: int, what: str, *, required: bool) -> Converter:
    def one(cell: str) -> str | None:
        return checked_id(cell.translate(_PLAIN_SPACES), what) if cell or required else None

    return Converter(index, one)


def refuse_broken(cell: str) -> None:
    if is_broken(cell):
        raise Refused(f"{quoted(cell)} is not a usable value; leave the cell empty if there is none")
