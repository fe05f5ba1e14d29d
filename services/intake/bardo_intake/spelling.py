"""Checks a report against what its golem was born to report, and gives each value one spelling."""

import re
from collections.abc import Callable, Collection
from itertools import filterfalse
from math import fsum, hypot
from typing import Any

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_NUMBER
from bardo_contracts.ticks import DEFAULT_DIMENSION, UNDERSTUDY, Column, Ticks, title
from bardo_contracts.values import (
    MISSING,
    Cell,
    checked_id,
    is_missing,
    label,
    pass_or_fail,
    plain_label,
    quoted,
    tag,
    tick_ids,
)
from bardo_intake.life import Life
from bardo_intake.vocabulary import predicted_words, predicts_fractions

_PREDICTIONS = ("predicted", "actual", "baseline")
_SETTLED_LABEL = re.compile(
    r"[1-9][0-9]{1,30}|-?(?:0|[1-9][0-9]{0,30})\.[0-9]{0,30}[1-9]|[a-z][a-z_-]{0,60}[0-9]{1,30}"
)
_MANY_LABELS = 100
# As a segment, NA is more often North America or Namibia than nothing.
_NO_SEGMENT = MISSING - {"na"}


def canonical(life: Life, ticks: Ticks) -> Ticks:
    columns = ticks.columns()
    for column in columns:
        _check_expected(life, column)
    spelled = {column: _spell(life, column, cells) for column, cells in columns.items()}
    if life.kind == "labels" and not life.vocabulary.format_1:
        spelled |= _without_missing(life, spelled)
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
    name, vocabulary = column[0], life.vocabulary
    if name == "tick":
        return tick_ids(cells)
    if name == "regime":
        return _each_distinct(cells, lambda cell: (plain_label(cell) or None) if vocabulary.format_1 else _tag(cell))
    if name == "segments":
        return _each_distinct(cells, lambda cell: (text := _tag(cell, _NO_SEGMENT)) and checked_id(text, "segment"))
    if name == "scores" or not column[1]:
        return cells
    # Only a prediction can be blank and still mean something: a miss.
    blank = "" if name == "predicted" or (life.dimensions and name.startswith(UNDERSTUDY)) else None
    if life.kind == "labels":
        return _each_distinct(cells, lambda cell: vocabulary.label(cell) or blank, quickly=vocabulary.kept is None)
    low, high = (0.0, 1.0) if life.kind == "score" else (-MAX_NUMBER, MAX_NUMBER)
    if _are_numbers(cells, blank, low, high):
        return cells
    return [cell if cell is None else _number(cell, column, blank, low, high) for cell in cells]


def _tag(cell: str | float, missing: Collection[str] = MISSING) -> str | None:
    text = tag(cell)
    return text if text and text not in missing else None


def _each_distinct(cells: list[Any], spell: Callable[[Any], str | None], *, quickly: bool = False) -> list[Any]:
    """`quickly` passes over decimals and numbered classes that need no change, of which there may be thousands."""
    distinct = set(cells) - {None}
    if quickly and len(distinct) > _MANY_LABELS and set(map(type, distinct)) == {str}:
        distinct = set(filterfalse(_SETTLED_LABEL.fullmatch, distinct))
    changes = {cell: spelled for cell in distinct if (spelled := spell(cell)) != cell}
    return list(map(changes.get, cells, cells)) if changes else cells


def _without_missing(life: Life, spelled: dict[Column, list[Any]]) -> dict[Column, list[Any]]:
    """The outcomes and baselines that hold a word for "missing" which no prediction uses, with that word blanked."""
    blanked = {}
    for column, cells in spelled.items():
        if column[0] in ("actual", "baseline") and (words := MISSING.intersection(cells)):
            if not (life.vocabulary.fractions or predicts_fractions(Ticks.of_columns(spelled))):
                words = words.difference(life.vocabulary.classes, _predicted_now(life, spelled))
            blanks = dict.fromkeys(words)
            blanked[column] = list(map(blanks.get, cells, cells)) if blanks else cells
    return blanked


def _predicted_now(life: Life, spelled: dict[Column, list[Any]]) -> set[str]:
    """Ticks that retention has dropped have no say: they are not stored, so an audit could not see their words."""
    ticks = Ticks.of_columns(spelled)
    if horizon := life.horizon:
        times = ticks.time or [None] * len(ticks.tick)
        current = [i for i, covered in enumerate(map(horizon.covers, ticks.tick, times)) if not covered]
        return predicted_words(ticks.take(current)) if current else set()
    return predicted_words(ticks)


def _are_numbers(cells: list[Any], blank: str | None, low: float, high: float) -> bool:
    types = set(map(type, cells))
    if types != {float}:
        if not types <= {float, str, type(None)} or (str in types and blank is None):
            return False
        cells = [0.0, *filter(None, cells)]
        if set(map(type, cells)) != {float}:
            return False
    # No number is further from zero than `hypot`, which is far quicker than `min` and `max`.
    return hypot(*cells) <= min(-low, high) or bool(low <= min(cells) and max(cells) <= high)


def _number(cell: str | float, column: Column, blank: str | None, low: float, high: float) -> Cell:
    if isinstance(cell, str) and is_missing(cell):
        return blank
    try:
        number = float(cell)
    except (ValueError, OverflowError):
        number = _of_word(str(cell), is_score=high == 1)
    if low <= number <= high:
        return number
    raise Refused(f"it reports numbers from {low:g} to {high:g}, but {title(column)} is {quoted(cell)}")


def _of_word(word: str, *, is_score: bool) -> float:
    """Yes and true are 1, and in a score so is pass. NaN for a word that is no number."""
    if is_score and (score := pass_or_fail(word)) is not None:
        return score
    try:
        return float(label(word))
    except (ValueError, Refused):
        return float("nan")
