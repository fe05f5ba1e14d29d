"""Instants as people and programs write them, as seconds since 1970 in UTC."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from functools import cached_property
from itertools import repeat
from operator import sub
from typing import Literal, TypeAlias

from bardo_contracts.errors import Refused
from bardo_contracts.ticks import MAX_EPOCH_S
from bardo_contracts.values import quoted
from bardo_files.numbers import AMBIGUOUS, PLAIN, Numbers
from bardo_files.table import Table

DateOrder: TypeAlias = Literal["dmy", "mdy"]

MIN_EPOCH_S = -2_208_988_800  # The year 1900.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = _EPOCH.replace(tzinfo=None)
_SERIAL_OF_1970 = 25_569
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: number for number, name in enumerate(_NAMES.split(), 1) for end in (3, 4, None)}
# CST, IST and BST are left out: each names several zones.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONE_HOURS |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}(?::|$)|$)|[0-9]{8}T[0-9]{4}")
_ISO_LINES = re.compile(r"(?:(?:19[1-9]|2[0-9]{2})[0-9]-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9:.Z+-]{2,30}+\n)++")
_EPOCH_LINES = re.compile(r"(?:[12][0-9]{9}(?:[0-9]{3}|\.[0-9]{1,6}+)?+\n)++")
_COMPACT = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{4}|\d{6})?")
_CLOCK = re.compile(
    r"(?:t|,? at |,? |:|_)(?P<hour>\d{1,2})"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?|(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?(?: ?(?P<zone>[a-z]{1,4})\b)?"
    r"(?: ?(?P<sign>[+-])(?P<hours>\d{1,2})(?::?(?P<minutes>[0-5]\d))?(?: [a-z]{3,4}| \(.*\)|\[.*\])?)?"
    r"(?P<year> \d{4})?$"
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年] ?(\d{1,2})(?:[-/.月] ?(\d{1,2})[.日]?)?")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d\d)(?!\d)")


def iso(seconds: float) -> str:
    """The one spelling of an instant."""
    return f"{(_NAIVE_EPOCH + timedelta(seconds=seconds)).isoformat()}Z"


def usual_seconds(cells: list[str]) -> list[float] | None:
    """All the cells at once, if all are ISO times of one sort, or all recent seconds or milliseconds."""
    text = "\n".join(cells) + "\n"
    try:
        if _EPOCH_LINES.fullmatch(text):
            return [number / 1000 if number >= 10**11 else number for number in map(float, cells)]
        if _ISO_LINES.fullmatch(text):
            moments = list(map(datetime.fromisoformat, cells))
            start = _EPOCH if moments[0].tzinfo else _NAIVE_EPOCH
            return list(map(timedelta.total_seconds, map(sub, moments, repeat(start))))
    except (ValueError, TypeError):
        pass
    return None


class Times:
    """Reads one column. No zone means UTC."""

    def __init__(self, table: Table, index: int, order: DateOrder | None, numbers: Numbers) -> None:
        self._small_numbers = False
        self._table = table
        self._index = index
        self._given = order
        self._numbers = numbers

    def seconds(self, cell: str) -> float:
        try:
            seconds = self._seconds(cell)
        except (ValueError, ArithmeticError, LookupError):
            raise Refused(f"{quoted(cell)} is not a date and time; write it like 2024-03-01T10:00:00Z") from None
        if not MIN_EPOCH_S <= seconds <= MAX_EPOCH_S:
            raise Refused(f"{quoted(cell)} is not a time between the years 1900 and 9999")
        return seconds

    def notes(self) -> list[str]:
        """Numbers too small to be a recent time in seconds may count something else."""
        if not self._small_numbers:
            return []
        unit = "a spreadsheet's days since 1900" if self._all_serial else "seconds since 1970"
        return [f"{self._table.file}: the numbers in {quoted(self._table.names[self._index])} are read as {unit}"]

    def _seconds(self, cell: str) -> float:
        if len(cell) > 100:
            raise ValueError(cell)
        if _ISO.match(cell):
            try:
                moment = datetime.fromisoformat(cell)
                return (moment - (_EPOCH if moment.tzinfo else _NAIVE_EPOCH)).total_seconds()
            except ValueError:
                pass
        elif _COMPACT.fullmatch(cell) and self._all_compact:
            return self._seconds(f"{cell[:8]}T{cell[8:]:0<6}")
        elif cell.isdecimal() and len(cell) == 10:
            return float(cell)
        elif plain := cell if PLAIN.fullmatch(cell) else self._numbers.plain(cell):
            return self._counted(Decimal(plain))
        return (self._written(cell) - _EPOCH).total_seconds()

    def _counted(self, number: Decimal) -> float:
        """Seconds, or their thousandths, millionths or billionths: the first that is before the year 5138."""
        self._small_numbers |= abs(number) < 10**8
        if _is_serial(number) and self._all_serial:
            return round((number - _SERIAL_OF_1970) * 86_400_000) / 1000
        for _ in range(4):
            if abs(number) < 10**11:
                return int(number * 10**6) / 10**6
            number /= 1000
        raise ValueError(number)

    def _written(self, cell: str) -> datetime:
        text = " ".join(unicodedata.normalize("NFKC", cell).lower().replace("\u2212", "-").split())
        text = _WEEKDAY.sub("", text)
        clock = _CLOCK.search(text)
        if not clock:
            return datetime(*self._date(text, cell), tzinfo=UTC)
        year, month, day = self._date(text[: clock.start()] + (clock["year"] or ""), cell)
        hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
        if clock["half"]:
            if not 1 <= hour <= 12:
                raise ValueError(cell)
            hour = hour % 12 + 12 * (clock["half"] == "p")
        if clock["zone"] and clock["zone"] not in _ZONE_HOURS:
            raise Refused(f"{quoted(cell)} names a zone that is not certain; write an offset such as +02:00")
        offset = timedelta(hours=_ZONE_HOURS[clock["zone"] or "z"])
        if clock["sign"]:
            offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
            offset *= -1 if clock["sign"] == "-" else 1
        microsecond = int(f"{clock['fraction'] or '':0<6.6}")
        if (hour, minute, second, microsecond) == (24, 0, 0, 0):
            return datetime(year, month, day, tzinfo=timezone(offset)) + timedelta(days=1)
        return datetime(year, month, day, hour, minute, second, microsecond, timezone(offset))

    def _date(self, text: str, cell: str) -> tuple[int, int, int]:
        if found := _YEAR_FIRST.fullmatch(text):
            return int(found[1]), int(found[2]), int(found[3] or 1)
        if found := _YEAR_LAST.fullmatch(text):
            day, month = int(found[1]), int(found[2])
            if min(day, month) > 12:
                raise ValueError(cell)
            if day != month and self._order(cell) == "mdy":
                day, month = month, day
            return _year(found[3]), month, day
        words = re.findall(r"[^\W\d]+|\d+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b| of\b", "", text))
        (name,) = (word for word in words if not word.isdigit())
        first, last = (word for word in words if word.isdigit())
        if len(first) == 4:
            first, last = last, first
        return _year(last), _MONTHS[name], int(first)

    def _order(self, cell: str) -> DateOrder:
        if self._given:
            return self._given
        shown = self._shown_orders
        if len(shown) == 1:
            return next(iter(shown))
        why = f"{quoted(cell)} may have the day or the month first, and no date in the column shows which"
        if shown:
            why = f"the day is first in {quoted(shown['dmy'])}, but the month is in {quoted(shown['mdy'])}"
        raise Refused(f"{why}; pass --date-order dmy or --date-order mdy", AMBIGUOUS)

    @cached_property
    def _shown_orders(self) -> dict[DateOrder, str]:
        shown: dict[DateOrder, str] = {}
        for cells in self._table.distinct([self._index]):
            for cell in sorted(cells):
                if found := _YEAR_LAST.match(_WEEKDAY.sub("", cell.lower())):
                    low, high = sorted((int(found[1]), int(found[2])))
                    if 1 <= low <= 12 < high <= 31:
                        shown.setdefault("dmy" if int(found[1]) == high else "mdy", cell)
        return shown

    @cached_property
    def _all_compact(self) -> bool:
        """20240301 is a date unless it is one of many counts of seconds that only happens to look so."""
        compact = other = 0
        for cells in self._table.distinct([self._index]):
            numbers = [cell for cell in cells if cell.isdecimal()]
            dates = sum(1 for cell in numbers if _COMPACT.fullmatch(cell))
            compact, other = compact + dates, other + len(numbers) - dates
        return compact >= other

    @cached_property
    def _all_serial(self) -> bool:
        """A spreadsheet saves a date that has lost its format as a count of days."""
        return all(
            _is_serial(Decimal(plain))
            for cells in self._table.distinct([self._index])
            for plain in map(self._numbers.plain, cells)
            if plain
        )


def _is_serial(number: Decimal) -> bool:
    return 32_874 <= number < 73_051  # The years 1990 to 2099.


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    year = int(digits)
    return year if len(digits) == 4 else year + (1900 if year >= 69 else 2000)
