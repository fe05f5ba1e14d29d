"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_NUMBER
from bardo_contracts.values import quoted
from bardo_files.table import Table

Mark: TypeAlias = Literal[".", ","]

AMBIGUOUS = "ambiguous"
"""The code of a refusal that skipping the row would not cure."""
MISSING = frozenset({"", "?", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"})
"""How exports spell a missing number, in lower case."""

PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_BROKEN = re.compile(r"[+-]?(?:nan|inf|infinity|∞)|#(?:n/a|div/0!|value!|ref!|name\?|num!|null!)", re.IGNORECASE)
_DRESSED = re.compile(
    r"(?P<sign>[+-]?)(?:[$€£¥₹] ?)?(?P<inner>-?)(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9.,])?)"
    r"(?P<exponent>[eE][+-]?[0-9]{1,4})?(?: ?(?P<percent>%)| ?[$€£¥₹])?(?P<after>-?)"
)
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
        self._decimals = decimals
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
        if "." in cell and self.points_are_decimal("1.234"):
            return found["."]
        raise Refused(
            f"{quoted(cell)} is {found['.']} with a decimal point and {found[',']} with a decimal comma, "
            "and the file does not show which it has; pass --decimal . or --decimal ,",
            AMBIGUOUS,
        )

    def points_are_decimal(self, text: str) -> bool:
        """Whether every point in these lines of plain numbers is a decimal point."""
        table, given, _ = self._decimals
        if given or "." not in text:
            return given != "," or "." not in text
        if not re.search(r"\.[0-9]{3}(?![0-9])", text):
            return True
        if not re.search(r"(?m)^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9])", text):
            return True
        # Semicolons are what spreadsheets write where the comma is the decimal mark.
        return self._mark == "." or (self._mark is None and table.separator != ";")

    @cached_property
    def fill_their_columns(self) -> bool:
        """Whether the columns hold no words."""
        return all(
            is_number(cell) or cell.lower() in MISSING or is_broken(cell)
            for cells in self._decimals.table.distinct(self._indexes)
            for cell in cells
        )

    @property
    def expect_commas(self) -> bool:
        return self._decimals.given == "," or self._decimals.table.separator == ";"

    @cached_property
    def _mark(self) -> Mark | None:
        table, _, witnesses = self._decimals
        for indexes in (self._indexes, [index for index in witnesses if index not in self._indexes]):
            for cells in table.distinct(indexes) if indexes else ():
                found = (readings(cell) for cell in cells if "." in cell or "," in cell)
                marks = {mark for allowed in found if len(allowed) == 1 for mark in allowed}
                if marks:
                    return marks.pop() if len(marks) == 1 else None
        return None
