"""Checks a report against what its golem was born to report, and gives each value one spelling."""

from collections.abc import Callable
from math import fsum
from typing import Any

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_NUMBER, MAX_WHOLE_TICK
from bardo_contracts.ticks import DEFAULT_DIMENSION, UNDERSTUDY, Column, Ticks, title
from bardo_contracts.values import Cell, checked_id, label, quoted, tick_id
from bardo_intake.life import Life

_PREDICTIONS = ("predicted", "actual", "baseline")


def canonical(life: Life, ticks: Ticks) -> Ticks:
    columns = ticks.columns()
    for column in columns:
        _check_expected(life, column)
    spelled = {column: _spell(life, column, cells) for column, cells in columns.items()}
    if ticks.scores:
        spelled["score", ""] = with_means(ticks.score, ticks.scores)
    unchanged = all(columns.get(column) is cells for column, cells in spelled.items())
    return ticks if unchanged else Ticks.of_columns(spelled)


def with_means(given: list[float | None] | None, named: dict[str, list[float | None]]) -> list[float | None]:
    rows = ([score for score in row if score is not None] for row in zip(*named.values(), strict=True))
    means = [fsum(row) / len(row) if row else None for row in rows]
    return [mean if own is None else own for own, mean in zip(given or means, means, strict=True)]


def _check_expected(life: Life, column: Column) -> None:
    name, dimension = column
    if name in ("segments", "scores"):
        checked_id(dimension, "segment column" if name == "segments" else "score's name")
        return None if name == "segments" else _check_expected(life, ("score", ""))
    expected = _PREDICTIONS if life.dimensions else (life.kind,)
    if name in (*_PREDICTIONS, "score", "pnl") and name not in expected:
        raise Refused(f"it was born to report {' and '.join(expected[:2])}, not {name}")
    if name.startswith(UNDERSTUDY) and not life.dimensions:
        if dimension != DEFAULT_DIMENSION:
            raise Refused(f"it has no dimensions, so an understudy's {life.kind} goes under {DEFAULT_DIMENSION!r}")
    elif dimension and dimension not in life.dimensions:
        known = ", ".join(map(quoted, life.dimensions))
        raise Refused(f"it has no dimension {quoted(dimension)}; it was born with {known}")
    return None


def _spell(life: Life, column: Column, cells: list[Any]) -> list[Any]:
    name = column[0]
    if name == "tick":
        plain = set(map(type, cells)) == {int} and max(max(cells), -min(cells)) <= MAX_WHOLE_TICK
        return cells if plain else [tick_id(cell) for cell in cells]
    if name == "regime":
        return _each_distinct(cells, lambda cell: label(cell) or None)
    if name == "segments":
        return _each_distinct(cells, lambda cell: checked_id(text, "segment") if (text := label(cell)) else None)
    if name == "scores" or not column[1]:
        return cells
    # Only a prediction can be blank and still mean something: a miss.
    blank = "" if name == "predicted" or (life.dimensions and name.startswith(UNDERSTUDY)) else None
    if life.kind == "labels":
        return _each_distinct(cells, lambda cell: label(cell) or blank)
    low, high = (0.0, 1.0) if life.kind == "score" else (-MAX_NUMBER, MAX_NUMBER)
    return [cell if cell is None else _number(cell, column, blank, low, high) for cell in cells]


def _each_distinct(cells: list[Any], spell: Callable[[Any], str | None]) -> list[Any]:
    spellings = {cell: None if cell is None else spell(cell) for cell in set(cells)}
    same = all(cell == spelled for cell, spelled in spellings.items())
    return cells if same else [spellings[cell] for cell in cells]


def _number(cell: str | float, column: Column, blank: str | None, low: float, high: float) -> Cell:
    if isinstance(cell, str) and not cell.strip():
        return blank
    try:
        if low <= (number := float(cell)) <= high:
            return number
    except (ValueError, OverflowError):
        pass
    raise Refused(f"it reports numbers from {low:g} to {high:g}, but {title(column)} is {quoted(cell)}")
