"""Instants as people and programs write them, as seconds since 1970 in UTC. Polars parses them."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Literal, TypeAlias

import polars as pl

from bardo_contracts.errors import Refused
from bardo_contracts.ticks import MAX_EPOCH_S
from bardo_contracts.values import quoted
from bardo_files.numbers import AMBIGUOUS, PLAIN, Numbers
from bardo_files.parts import as_text, only
from bardo_files.table import Table

DateOrder: TypeAlias = Literal["dmy", "mdy"]

MIN_EPOCH_S = -2_208_988_800  # The year 1900.
_SERIAL_OF_1970 = 25_569
# CST, IST and BST are left out: each names several zones.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONE_HOURS |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(?:\.(\d{3}|\d{6}|\d{9}))?(Z|\+00:00|\+00| UTC|([+-][\d:]+))?")
_RECENT = r"^[12][0-9]{9}(?:[0-9]{3}){0,3}$"
_COMPACT = r"^(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{4}|\d{6})?$"
_YEAR_LAST = r"^(?i:[a-z]+\.?,? )?(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(?:\d{4}|\d\d)(?:\D|$)"
_TIDYING = {
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ": "",
    r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)": "$1-$2-$3 $4:$5:$6",
    r"^(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)": "$1-$2-$3 $4:$5",
    r"^(\d{4}-\d\d-\d\d[t ]\d\d)$": "$1:00",
    r"([ t]\d{1,2}) ?([ap]\.?m\b)": "$1:00 $2",
}
_PIECES = (
    r"^(?P<date>.*?)(?:(?:t|,? at |,? |:|_)(?P<clock>\d{1,2}:\d\d)(?P<second>:\d\d)?(?:[.,](?P<fraction>\d+))?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?(?: ?(?P<zone>[a-z]{1,4})\b)?"
    r"(?: ?(?P<sign>[+-])(?P<hours>[01]?\d|2[0-3])(?::?(?P<minutes>[0-5]\d))?(?: [a-z]{3,4}| \(.*\)|\[.*\])?)?"
    r"(?P<year> \d{4})?)?$"
)
_TIDYING_DATES = {
    r"^(\d{4}[-/年] ?\d{1,2})月?$": "$1-1",
    r"(\d)(?:st|nd|rd|th)\b| of\b": "$1",
    r"(sep)t\b": "$1",
    r"[-/.,'年月日 ]+": " ",
    r"^(\d{1,2} \d{1,2} |\d{1,2} ?[a-z]+ ?|[a-z]+ ?\d{1,2} )(69|[7-9]\d)$": "${1}19$2",
    r"^(\d{1,2} \d{1,2} |\d{1,2} ?[a-z]+ ?|[a-z]+ ?\d{1,2} )(\d\d)$": "${1}20$2",
}


def iso(seconds: float) -> str:
    """The one spelling of an instant."""
    return (datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def isos(seconds: pl.Series) -> pl.Series:
    whole = seconds.floor()
    micros = whole.cast(pl.Int64) * 10**6 + ((seconds - whole) * 10**6).round().cast(pl.Int64)
    text = micros.cast(pl.Datetime("us")).dt.to_string("iso:strict")
    return text.str.strip_suffix(".000000") + "Z"


class Times:
    """Reads one column. No zone means UTC."""

    def __init__(
        self,
        table: Table,
        index: int,
        order: DateOrder | None,
        numbers: Numbers,
        span: tuple[float, float] = (MIN_EPOCH_S, MAX_EPOCH_S),
    ) -> None:
        self._span = span
        self._years = f"between the years {iso(span[0])[:4]} and {iso(span[1])[:4]}"
        self._small_numbers = False
        self._table = table
        self._index = index
        self._given = order
        self._numbers = numbers

    def seconds(self, cell: str) -> float:
        found: float | None = self.parsed(pl.Series([cell])).item()
        return self.counted(cell) if found is None else found

    def parsed(self, cells: pl.Series) -> pl.Series:
        """Null for the cells that are left to `counted`."""
        if cells.dtype == pl.Datetime:
            micros = cells.dt.epoch("us")
        else:
            cells = as_text(cells)
            micros = pl.repeat(None, len(cells), dtype=pl.Int64, eager=True)
            for read in (_like_the_first, _recent_counts, self._written):
                left = micros.is_null() & (cells != "")
                if len(left) and left.all():
                    micros = read(cells)
                elif left.any():
                    micros = micros.scatter(left.arg_true(), read(cells.filter(left)))
        # Polars divides by multiplying with the inverse, which can differ in the last digit.
        seconds = pl.Series(micros.to_numpy() / 10**6, nan_to_null=True)
        return only(seconds, seconds.is_between(*self._span))

    def counted(self, cell: str) -> float:
        """Reads a number as a time. Any other cell is refused, with the reason."""
        if plain := len(cell) <= 100 and (cell if PLAIN.fullmatch(cell) else self._numbers.plain(cell)):
            seconds = self._of_number(Decimal(plain))
            if not self._span[0] <= seconds <= self._span[1]:
                raise Refused(f"{quoted(cell)} is not a time {self._years}")
            return seconds
        found = re.match(_YEAR_LAST, cell)
        if found and found[1] != found[2] and min(int(found[1]), int(found[2])) <= 12 and not self._order:
            why = f"{quoted(cell)} may have the day or the month first, and no date in the column shows which"
            if shown := self._shown_orders:
                why = f"the day is first in {quoted(shown['dmy'])}, but the month is in {quoted(shown['mdy'])}"
            raise Refused(f"{why}; pass --date-order dmy or --date-order mdy", AMBIGUOUS)
        if (zone := re.search(r"(?i):\d\d ?(?:[ap]m )?([a-z]{3,4})$", cell)) and zone[1].lower() not in _ZONE_HOURS:
            raise Refused(f"{quoted(cell)} names a zone that is not certain; write an offset such as +02:00")
        raise Refused(f"{quoted(cell)} is not a date and time {self._years}; write it like 2024-03-01T10:00:00Z")

    def notes(self) -> list[str]:
        """Numbers too small to be a recent time in seconds may count something else."""
        if not self._small_numbers:
            return []
        unit = "a spreadsheet's days since 1900" if self._all_serial else "seconds since 1970"
        return [f"{self._table.file}: the numbers in {quoted(self._table.names[self._index])} are read as {unit}"]

    def _of_number(self, number: Decimal) -> float:
        """Seconds, or their thousandths, millionths or billionths: the first that is before the year 5138."""
        if number.adjusted() >= 20:
            return float("inf")
        self._small_numbers |= abs(number) < 10**8
        if _is_serial(number) and self._all_serial:
            return round((number - _SERIAL_OF_1970) * 86_400_000) / 1000
        while abs(number) >= 10**11:
            number /= 1000
        return int(number * 10**6) / 10**6

    def _written(self, cells: pl.Series) -> pl.Series:
        """Splits each cell into a date, a clock time and a zone, so that any form of one goes with any of another."""
        if (compact := cells.str.contains(_COMPACT)).any() and self._all_compact:
            cells = (cells.str.head(8) + "t" + cells.str.slice(8).str.pad_end(6, "0")).zip_with(compact, cells)
        cells = only(cells, (cells.str.len_bytes() <= 100) & ~cells.str.contains(f"^{PLAIN.pattern}$"))
        text = (
            cells.str.normalize("NFKC").str.to_lowercase().str.replace_all("\u2212", "-").str.replace_all(r"\s+", " ")
        )
        pieces = _rewritten(text, _TIDYING).str.extract_groups(_PIECES).struct.unnest()
        written = pieces["date"] + pieces["year"].fill_null("")
        distinct = written.drop_nulls().unique()
        date = written.replace_strict(distinct, self._dates(distinct), default=None, return_dtype=pl.Date)
        clock = pl.col("clock").fill_null("0:00") + pl.col("second").fill_null(":00")
        since_midnight = pl.coalesce(
            pl.when(pl.col("half").is_null()).then(clock).str.to_time("%H:%M:%S", strict=False).cast(pl.Int64),
            (clock + pl.col("half") + "m").str.to_time("%I:%M:%S%p", strict=False).cast(pl.Int64),
            pl.when(clock == "24:00:00").then(86_400 * 10**9),
        )
        minutes = pl.col("hours").cast(pl.Int64, strict=False) * 60 + pl.col("minutes").cast(
            pl.Int64, strict=False
        ).fill_null(0)
        zone = pl.col("zone").fill_null("z").replace_strict(_ZONE_HOURS, default=None, return_dtype=pl.Int64)
        offset = pl.when(pl.col("sign") == "-").then(-minutes).otherwise(minutes.fill_null(zone * 60))
        fraction = pl.col("fraction").fill_null("").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False)
        micros = pl.lit(date.dt.epoch("us")) + since_midnight // 1000 + fraction - offset * 60 * 10**6
        return pieces.select(pl.when(zone.is_not_null()).then(micros)).to_series()

    def _dates(self, written: pl.Series) -> pl.Series:
        text = _rewritten(written, _TIDYING_DATES).str.strip_chars()

        def dates(form: str) -> pl.Series:
            found = text.str.to_date(form, strict=False)
            return only(found, found.dt.year() >= 1899)

        by_order = {"dmy": dates("%d %m %Y"), "mdy": dates("%m %d %Y")}
        same = by_order["dmy"].eq_missing(by_order["mdy"])
        numeric = by_order[self._order] if not same.all() and self._order else only(by_order["dmy"], same)
        return pl.select(
            pl.coalesce(*map(dates, ("%Y %m %d", "%d %B %Y", "%B %d %Y", "%Y %B %d")), numeric)
        ).to_series()

    @property
    def _order(self) -> DateOrder | None:
        return self._given or (next(iter(self._shown_orders)) if len(self._shown_orders) == 1 else None)

    @cached_property
    def _shown_orders(self) -> dict[DateOrder, str]:
        shown: dict[DateOrder, str] = {}
        for cells in self._table.texts([self._index]):
            first, second = cells.str.extract_groups(_YEAR_LAST).struct.unnest().cast(pl.Int8, strict=False)
            orders: dict[DateOrder, tuple[pl.Series, pl.Series]] = {"dmy": (first, second), "mdy": (second, first)}
            for order, (day, month) in orders.items():
                for cell in cells.filter(day.is_between(13, 31) & month.is_between(1, 12)).head(1):
                    shown.setdefault(order, cell)
        return shown

    @cached_property
    def _all_compact(self) -> bool:
        """20240301 is a date unless it is one of many counts of seconds that only happens to look so."""
        numbers = (cells.filter(cells.str.contains(r"^\d+$")).unique() for cells in self._table.texts([self._index]))
        return sum(2 * cells.str.contains(_COMPACT).sum() - len(cells) for cells in numbers) >= 0

    @cached_property
    def _all_serial(self) -> bool:
        """A spreadsheet saves a date that has lost its format as a count of days."""
        return all(
            _is_serial(Decimal(plain))
            for cells in self._table.texts([self._index])
            for plain in map(self._numbers.plain, cells.unique(maintain_order=True))
            if plain
        )


def _like_the_first(cells: pl.Series) -> pl.Series:
    """ISO times in the form of the first cell. A form of fixed width is parsed several times faster than another."""
    if not (first := _ISO.fullmatch(cells[0])):
        return cells.clear(len(cells)).cast(pl.Int64)
    fraction = f".%{len(first[2])}f" if first[2] else ""
    form = f"%Y-%m-%d{first[1]}%H:%M:%S{fraction}{'%#z' if first[4] else first[3] or ''}"
    return cells.str.to_datetime(form, time_unit="us", strict=False, cache=False).dt.epoch("us")


def _recent_counts(cells: pl.Series) -> pl.Series:
    """Seconds since 1970 with up to six decimals, or their thousandths, millionths or billionths."""
    digits = only(cells, cells.str.contains(_RECENT + r"|^[12][0-9]{9}\.[0-9]{1,6}$"))
    return digits.str.replace(".", "", literal=True).str.pad_end(16, "0").str.head(16).cast(pl.Int64)


def _rewritten(cells: pl.Series, rules: dict[str, str]) -> pl.Series:
    for pattern, replacement in rules.items():
        cells = cells.str.replace_all(pattern, replacement)
    return cells


def _is_serial(number: Decimal) -> bool:
    return 32_874 <= number < 73_051  # The years 1990 to 2099.
