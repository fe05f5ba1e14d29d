"""Keeps ticks compactly: one character for each tick in each column, with a table of the column's values.

The characters are from Unicode's private use area, so that no text which is to be erased can match them by chance.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from math import inf
from typing import Any, NamedTuple

from bardo_contracts.dreams import Column, Feature, LossKind, Stretch
from bardo_contracts.fitness import TicksScored
from bardo_contracts.limits import MAX_ID_CHARS
from bardo_contracts.ticks import Kind, Ticks

FIRST_CODE = 0xE000
REPLAYED_TICKS = 2_000
ERROR_LIMITS = [float(f"{digits}e{power}") for power in range(-12, 16) for digits in (1, 1.5, 2, 3, 5, 7)]
"""An error is kept as the number of these that it exceeds."""

_BLANK = chr(FIRST_CODE)
_MOST_VALUES, _MOST_COLUMNS, _MOST_DIMENSIONS = 48, 20, 4
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_BAND_EDGES, _BANDS = (0.5, 0.7, 0.9), ("under 0.5", "0.5 to 0.7", "0.7 to 0.9", "0.9 or more")
_FRACTION = re.compile(r"0\.\d+")
_MONDAY_TO_EPOCH_H, _WEEK_H = 72, 168
_OF_THE_HOUR: dict[Feature, Callable[[int], str]] = {
    "hour": lambda hour: f"{hour % 24:02}:00 to {hour % 24 + 1:02}:00",
    "hours": lambda hour: f"{hour % 24 // 6 * 6:02}:00 to {hour % 24 // 6 * 6 + 6:02}:00",
    "day": lambda hour: _DAYS[hour // 24],
    "days": lambda hour: "weekends" if hour // 24 >= 5 else "weekdays",
}


class Batch(NamedTuple):
    """Scored ticks, before they are cut at dreams."""

    measure: LossKind
    losses: list[int]
    cells: dict[tuple[Feature, str], Sequence[str | None]]

    def stretch(self, start: int, stop: int) -> Stretch:
        columns = []
        for (on, name), cells in sorted(self.cells.items()):
            part = cells[start:stop]
            if values := [value for value in dict.fromkeys(part) if value]:
                codes = {value: chr(code) for code, value in enumerate(values, FIRST_CODE + 1)}
                text = "".join([codes.get(cell or "", _BLANK) for cell in part])
                columns.append(Column(on=on, column=name, values=values, codes=text))
        losses = "".join([chr(FIRST_CODE + loss) for loss in self.losses[start:stop]])
        return Stretch(measure=self.measure, losses=losses, columns=columns)


def batch(kind: Kind, dimensions: Sequence[str], scored: TicksScored, ticks: Ticks, count: int) -> Batch:
    """The first `count` of the `scored` ticks. `ticks` is the report that they came in, which may start earlier."""
    first = ticks.tick.index(scored.tick[0])

    def cut(cells: Sequence[Any] | None) -> Sequence[Any]:
        return cells[first : first + count] if cells else [None] * count

    cells: dict[tuple[Feature, str], Sequence[str | None]] = {
        ("segment", name): cut(column) for name, column in (ticks.segments or {}).items()
    }
    if ticks.regime:
        cells["regime", ""] = cut(ticks.regime)
    if ticks.confidence:
        cells["confidence", ""] = [None if it is None else _band(it) for it in cut(ticks.confidence)]
    # When a report was received depends on how ticks were batched, so only stated times count.
    if ticks.time:
        hours = [None if it is None else (int(it // 3_600) + _MONDAY_TO_EPOCH_H) % _WEEK_H for it in cut(ticks.time)]
        cells |= {(on, ""): _named(hours, name) for on, name in _OF_THE_HOUR.items()}
    predicted, actual, numbers = ticks.predicted or {}, ticks.actual or {}, "r2" in scored.measures
    if numbers and len(dimensions) == 1:
        errors = map(_error, cut(predicted.get(dimensions[0])), cut(actual.get(dimensions[0])))
        return Batch("error", [bisect_left(ERROR_LIMITS, error) for error in errors], cells)
    for name in () if numbers else dimensions[:_MOST_DIMENSIONS]:
        cells["predicted", name if len(dimensions) > 1 else ""] = _named(cut(predicted.get(name)), _class)
    if len(dimensions) == 1:
        cells["actual", ""] = _named(cut(actual.get(dimensions[0])), _class)
    measure: LossKind = "wins" if kind == "pnl" else "score" if numbers or kind == "score" else "accuracy"
    return Batch(measure, [round(100 * (1 - it)) for it in scored.accuracy[:count]], cells)


def _named(cells: Sequence[Any], name: Callable[[Any], str | None]) -> list[str | None]:
    names = {cell: name(cell) for cell in set(cells) - {None}}
    return list(map(names.get, cells))


def _band(share: float) -> str:
    return _BANDS[bisect_right(_BAND_EDGES, share)]


def _class(cell: str | float) -> str | None:
    """A probability stands for its band."""
    text = cell if isinstance(cell, str) else f"{cell:.6f}".rstrip("0").rstrip(".")
    return _band(float(text)) if _FRACTION.fullmatch(text) else text if len(text) <= MAX_ID_CHARS else None


def _error(predicted: Any, actual: Any) -> float:
    try:
        return abs(float(predicted) - float(actual))
    except (TypeError, ValueError):
        return inf


def joined(earlier: Stretch, later: Stretch) -> Stretch:
    """Losses of two kinds cannot be compared, so when a golem's task changes its earlier ticks are left out."""
    if earlier.measure != later.measure or not earlier.losses:
        return later
    old, new = ({(it.on, it.column): it for it in stretch.columns} for stretch in (earlier, later))
    columns = []
    for key in sorted(old.keys() | new.keys()):
        values, codes = (old[key].values, old[key].codes) if key in old else ([], _BLANK * len(earlier.losses))
        if key in new:
            values = list(dict.fromkeys([*values, *new[key].values]))
            codes += _recoded(new[key], values)
        else:
            codes += _BLANK * len(later.losses)
        columns.append(Column.model_construct(on=key[0], column=key[1], values=values, codes=codes))
    return Stretch(measure=later.measure, losses=earlier.losses + later.losses, columns=columns)


def trimmed(stretch: Stretch) -> Stretch:
    """The latest ticks, with only the commonest values of each column."""
    columns = []
    for column in stretch.columns:
        column = column.model_copy(update={"codes": column.codes[-REPLAYED_TICKS:]})
        counts = Counter(column.codes.replace(_BLANK, ""))
        if values := [column.values[ord(code) - FIRST_CODE - 1] for code, _ in counts.most_common(_MOST_VALUES)]:
            columns.append(column.model_copy(update={"values": values, "codes": _recoded(column, values)}))
    return Stretch(measure=stretch.measure, losses=stretch.losses[-REPLAYED_TICKS:], columns=columns[-_MOST_COLUMNS:])


def _recoded(column: Column, values: list[str]) -> str:
    """Its codes in another table of values. A value that is not there becomes blank."""
    codes = {value: code for code, value in enumerate(values, FIRST_CODE + 1)}
    table = {code: codes.get(value, FIRST_CODE) for code, value in enumerate(column.values, FIRST_CODE + 1)}
    return column.codes.translate(table)
