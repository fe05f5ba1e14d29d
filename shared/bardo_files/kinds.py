"""Decides what each golem of a log reports, and so which columns count for it."""

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import or_
from typing import NamedTuple

import polars as pl

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_DIMENSIONS, MAX_NAMED_SCORES
from bardo_contracts.ticks import DEFAULT_DIMENSION, EXTRAS, UNDERSTUDY, Column, Kind
from bardo_contracts.values import quoted
from bardo_files.cells import fault_of
from bardo_files.chunks import listed
from bardo_files.layout import (
    BALANCE,
    CONFIDENCE,
    LINE,
    PARTNER,
    PNL,
    REGIME,
    SCORE,
    TIME,
    WHO,
    Files,
    Layout,
    faults_of,
    is_by_dimension,
    is_scored,
    named,
)
from bardo_files.survey import Held, Seen, seen_in

_CONTEXT = (TIME, REGIME, BALANCE, CONFIDENCE)


class Shape(NamedTuple):
    """What one golem reports, and the columns that are read for it."""

    kind: Kind
    dimensions: list[str]
    columns: list[Column]


class Kinds:
    def __init__(self, files: Files, rows: Iterable[pl.DataFrame], golems: Mapping[int, Held]) -> None:
        self.notes: list[str] = []
        self._file, self._columns, self._location = files.name, files.columns, files.location
        self._rows, self._golems = rows, golems
        self._paired = [column for column in files.columns if column[0] in PARTNER]
        self._dimensions = sorted({dimension for _, dimension in self._paired})
        everyone = [_union(self._by_dimension(held)) for held in golems.values()]
        # If other golems report fractions and none reports words, whole numbers are numbers too and not labels.
        self._all_numbers = _are_numbers(reduce(or_, everyone, 0))
        self.unusable = {
            column for layout in files.layouts for column in layout.optional if self._is_unusable(layout, column)
        }
        """The optional columns that hold something else than their names suggest."""
        extras = [column for column in files.columns if column[0] in EXTRAS and column not in self.unusable]
        self._scores = [column for column in extras if column[0] == "scores"]
        self._context = [*_CONTEXT, *(column for column in extras if column not in self._scores)]
        if not (self._scores or any(map(is_scored, files.columns))):
            raise Refused(f"{self._file} has nothing to score: {'; '.join(self.notes)}")

    def shape(self, golem: str, held: Held, given: Kind | None) -> Shape:
        seen = self._by_dimension(held)
        kind = given or self._inferred(golem, held, seen)
        present = self._columns
        if kind in ("score", "pnl"):
            scores = self._named_scores(golem, held) if kind == "score" else []
            if (kind, "") not in present and not scores:
                raise self._lacks(golem, kind, kind)
            rivals = [c for c in present if c[0].startswith(UNDERSTUDY) and c[1] == DEFAULT_DIMENSION]
            own = [(kind, "")] if not scores or held.seen.get(SCORE, 0) else []
            return Shape(kind, [], [c for c in present if c in (*self._context, *own, *scores, *rivals)])
        if not self._dimensions:
            raise self._lacks(golem, kind, "predicted or actual")
        dimensions = list(seen) or self._dimensions
        self._check_dimensions(golem, held, dimensions)
        columns = [c for c in present if c in self._context or (is_by_dimension(c) and c[1] in dimensions)]
        return Shape(kind, dimensions, columns)

    def _is_unusable(self, layout: Layout, column: Column) -> bool:
        seen = reduce(or_, (held.seen[column] for held in self._golems.values()), 0)
        # Where named scores are all there is to score, a bad value among good ones is a bad row.
        needed = column[0] == "scores" and not any(map(is_scored, self._columns))
        if not seen & Seen.FAULT or (needed and seen & Seen.NUMBER):
            return False
        line, fault = next(
            row for frame in self._rows for row in frame.select(LINE, faults_of(column)).drop_nulls().head(1).rows()
        )
        note = (
            f"ignored the column {quoted(layout.name(column))}, because of {self._location(line)}: {fault_of(fault)[0]}"
        )
        self.notes += [note] * (note not in self.notes)
        return True

    def _named_scores(self, golem: str, held: Held) -> list[Column]:
        filled = [column for column in self._scores if held.seen.get(column, 0)]
        if len(filled) > MAX_NAMED_SCORES and not held.seen.get(SCORE, 0):
            raise Refused(
                f"{self._file}: golem {quoted(golem)} has {len(filled)} scores; the limit is {MAX_NAMED_SCORES}"
            )
        return (filled or self._scores)[:MAX_NAMED_SCORES]

    def _inferred(self, golem: str, held: Held, seen: dict[str, int]) -> Kind:
        if not seen:
            present = [column for column in (SCORE, PNL, *self._scores) if column in self._columns]
            filled = [column for column in present if held.seen.get(column, 0)]
            if filled or not self._dimensions:
                return "pnl" if (filled or present)[0] == PNL else "score"
        if self._all_numbers or _are_numbers(_union(seen)):
            return "numbers"
        if measured := [dimension for dimension, bits in seen.items() if _are_numbers(bits)]:
            worded = [dimension for dimension, bits in seen.items() if bits & Seen.WORD]
            raise Refused(
                f"{self._file}: golem {quoted(golem)} has labels in {listed(worded)} "
                f"({self._first_word(held)}) and numbers with fractions in {listed(measured)}. A golem "
                "reports one kind: log them as two golems, or turn the numbers into classes"
            )
        if _union(seen) & Seen.FRACTION and len(self.notes) < 3:
            self.notes.append(f"{fractions_as_labels(golem)} because {self._first_word(held)}")
        return "labels"

    def _by_dimension(self, held: Held) -> dict[str, int]:
        seen = dict.fromkeys(self._dimensions, 0)
        for column in self._paired:
            seen[column[1]] |= held.seen.get(column, 0)
        return {dimension: bits for dimension, bits in seen.items() if bits}

    def _check_dimensions(self, golem: str, held: Held, dimensions: list[str]) -> None:
        if len(dimensions) > MAX_DIMENSIONS:
            raise Refused(
                f"{self._file}: golem {quoted(golem)} has {len(dimensions)} dimensions; the limit is {MAX_DIMENSIONS}"
            )
        filled = [column for column in self._paired if held.seen.get(column, 0)]
        predicted = [dimension for field, dimension in filled if field == "predicted"]
        actual = [dimension for field, dimension in filled if field == "actual"]
        if predicted and actual and not any(("predicted", name) in self._paired for name in actual):
            raise Refused(
                f"{self._file}: golem {quoted(golem)} predicts {listed(predicted)}, but its outcomes are for "
                f"{listed(actual)}. Pair each predicted_NAME with an actual_NAME, or map them with --column"
            )

    def _first_word(self, held: Held) -> str:
        golem = next(number for number, it in self._golems.items() if it is held)
        return next(
            f"{self._location(line)} holds {quoted(cell)}"
            for frame in self._rows
            for line, *cells in frame.filter(pl.col(WHO) == golem).select(LINE, *map(named, self._paired)).iter_rows()
            for cell in cells
            if cell and seen_in(cell) == Seen.WORD
        )

    def _lacks(self, golem: str, kind: Kind, column: str) -> Refused:
        return Refused(
            f"golem {quoted(golem)} is scored on {kind}, but {self._file} has no {column} column; "
            "map one with --column, or use another golem or fitness.scale"
        )


def fractions_as_labels(golem: str) -> str:
    return f"golem {quoted(golem)} has numbers with fractions, but they are compared as labels"


def _union(seen: dict[str, int]) -> int:
    return reduce(or_, seen.values(), 0)


def _are_numbers(seen: int) -> bool:
    return bool(seen & Seen.FRACTION) and not seen & Seen.WORD
