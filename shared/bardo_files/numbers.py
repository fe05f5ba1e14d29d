"""Numbers that are not written plainly, such as 1.234,5 or 80%, and the evidence for a file's decimal mark."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import polars as pl

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_NUMBER
from bardo_contracts.values import is_missing, quoted
from bardo_files.parts import only
from bardo_files.table import Table

Mark: TypeAlias = Literal[".", ","]

AMBIGUOUS = "ambiguous"
"""The code of a refusal that skipping the row would not cure."""

PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
DECIMAL = r"^-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]{1,40})?$"
_BROKEN = re.compile(r"[+-]?(?:nan|inf|infinity|∞)|#(?:n/a|div/0!|value!|ref!|name\?|num!|null!)", re.IGNORECASE)
_DRESSED = re.compile(
    r"(?P<sign>[+-]?)(?:[$€£¥₹] ?)?(?P<inner>-?)(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.,])?)"
    r"(?P<exponent>[eE][+-]?[0-9]{1,4})?(?: ?(?P<percent>%)| ?[$€£¥₹])?(?P<after>-?)"
)
_EITHER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}(?:[^0-9.,]|$)"
_CELLS_OF_EVIDENCE = 1_000
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2019", "--'")


def _digits(mark: str, group: str) -> re.Pattern[str]:
    # Groups of two before the last are how India writes large numbers.
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+|[1-9][0-9]?(?:[{group}][0-9]{{2}})+,[0-9]{{3}}"
    return re.compile(rf"(?:{grouped}|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+")


_DIGITS: dict[Mark, re.Pattern[str]] = {".": _digits(".", ","), ",": _digits(",", ".")}


def readings(cell: str) -> dict[Mark, str]:
    """The cell as a plain number, under each decimal mark that it allows."""
    if len(cell) > 400:
        return {}
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY)
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    parts = _DRESSED.fullmatch(text)
    if not parts or len(sign := parts["sign"] + parts["inner"] + parts["after"]) > 1:
        return {}
    found: dict[Mark, str] = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(parts["digits"]):
            digits = re.sub(rf"[^0-9{mark}]", "", parts["digits"]).replace(",", ".")
            plain = sign + digits + (parts["exponent"] or "")
            if PLAIN.fullmatch(plain):
                found[mark] = str(Decimal(plain).scaleb(-2)) if parts["percent"] else plain
    return found


def as_number(text: str) -> float | None:
    """The value of a plainly written number that is within the limit, or else None."""
    if PLAIN.fullmatch(text) and abs(number := float(text)) <= MAX_NUMBER:
        return number
    return None


def as_share(cell: str) -> str | None:
    """The cell as a plain number from 0 to 1, if it is one under some decimal mark."""
    found = [cell] if PLAIN.fullmatch(cell) else readings(cell).values()
    return next((plain for plain in found if 0 <= float(plain) <= 1), None)


def is_broken(cell: str) -> bool:
    """True for what a failed calculation leaves behind."""
    return bool(_BROKEN.fullmatch(cell) or (PLAIN.fullmatch(cell) and abs(float(cell)) == float("inf")))


def is_number(cell: str) -> bool:
    """A leading zero marks a code such as 007."""
    return not re.match(r"0[0-9]+$", cell) and bool(PLAIN.fullmatch(cell) or readings(cell))


class Decimals(NamedTuple):
    """The evidence for a file's decimal mark."""

    table: Table
    given: Mark | None
    witnesses: Sequence[int]
    """The columns that may hold numbers."""


class Numbers:
    """Reads the numbers of some columns. Only `1.234` and `1,234` need the rest of the file to be read."""

    def __init__(self, decimals: Decimals, indexes: Sequence[int]) -> None:
        stored_as_numbers = decimals.table.numeric.issuperset(indexes)
        self._decimals = decimals._replace(given=".") if stored_as_numbers else decimals
        self._indexes = indexes

    def plain(self, cell: str) -> str | None:
        """The cell as `float` reads it, or None if it is no number."""
        found = readings(cell)
        if self._decimals.given:
            return found.get(self._decimals.given)
        if len(set(found.values())) < 2:
            return next(iter(found.values()), None)
        if self._mark:
            return found[self._mark]
        if "." in cell and self._points_are_decimal:
            return found["."]
        raise Refused(
            f"{quoted(cell)} is {found['.']} with a decimal point and {found[',']} with a decimal comma, "
            "and the file does not show which it has; pass --decimal . or --decimal ,",
            AMBIGUOUS,
        )

    def undoubted(self, cells: pl.Series) -> pl.Series:
        """The cells, with null for each whose point may not be a decimal point."""
        if self._decimals.given == ".":
            return cells
        doubtful = cells.str.contains(r"\." if self._decimals.given else _EITHER)
        if not doubtful.any() or (not self._decimals.given and self._points_are_decimal):
            return cells
        return only(cells, ~doubtful)

    @property
    def _points_are_decimal(self) -> bool:
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        return self._mark == "." or (self._mark is None and self._decimals.table.separator != ";")

    @cached_property
    def fill_their_columns(self) -> bool:
        """Whether the columns hold no words."""
        return all(
            is_number(cell) or is_missing(cell) or is_broken(cell)
            for cells in self._decimals.table.texts(self._indexes)
            for cell in not_decimals(cells)
        )

    @property
    def expect_commas(self) -> bool:
        return self._decimals.given == "," or self._decimals.table.separator == ";"

    @cached_property
    def _mark(self) -> Mark | None:
        table, _, witnesses = self._decimals
        for indexes in (self._indexes, [index for index in witnesses if index not in self._indexes]):
            for cells in table.texts(indexes) if indexes else ():
                telling = cells.filter(cells.str.contains(r"^[^a-df-zA-DF-Z]*[.,]") & ~cells.str.contains(_EITHER))
                for start in range(0, len(telling), _CELLS_OF_EVIDENCE):
                    found = map(readings, telling.slice(start, _CELLS_OF_EVIDENCE).unique())
                    if marks := {mark for allowed in found if len(allowed) == 1 for mark in allowed}:
                        return marks.pop() if len(marks) == 1 else None
        return None


def not_decimals(cells: pl.Series) -> list[str]:
    """The distinct cells that are not like -12.50."""
    return cells.filter(~cells.str.contains(DECIMAL)).unique(maintain_order=True).to_list()
