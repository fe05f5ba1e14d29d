"""Decides what each golem of a log reports, and so which columns count for it."""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import NamedTuple

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_DIMENSIONS
from bardo_contracts.ticks import DEFAULT_DIMENSION, TICK, UNDERSTUDY, Column, Kind
from bardo_contracts.values import quoted
from bardo_files.chunks import listed
from bardo_files.layout import BALANCE, CONFIDENCE, PNL, REGIME, SCORE, TIME
from bardo_files.shelves import Seen, Shelf, Shelves, seen_in

_CONTEXT = (TICK, TIME, REGIME, BALANCE, CONFIDENCE)


class Shape(NamedTuple):
    kind: Kind
    dimensions: list[str]
    columns: list[Column]


class Kinds:
    def __init__(self, file: str, shelves: Shelves, place: Callable[[int], str]) -> None:
        self.notes: list[str] = []
        self._file = file
        self._shelves = shelves
        self._place = place
        self._paired = [column for column in shelves.columns if column[0] in ("predicted", "actual")]
        self._dimensions = sorted({dimension for _, dimension in self._paired})
        everyone = [_union(self._by_dimension(shelf)) for shelf in shelves.by_golem.values()]
        # A golem whose numbers happen to be whole reports what its fellows do, unless some report words.
        self._all_numbers = _are_numbers(reduce(or_, everyone, 0))

    def shape(self, golem: str, shelf: Shelf, given: Kind | None) -> Shape:
        seen = self._by_dimension(shelf)
        kind = given or self._inferred(golem, shelf, seen)
        present = self._shelves.columns
        if kind in ("score", "pnl"):
            if (kind, "") not in present:
                raise self._lacks(golem, kind, kind)
            rivals = [c for c in present if c[0].startswith(UNDERSTUDY) and c[1] == DEFAULT_DIMENSION]
            return Shape(kind, [], [column for column in present if column in (*_CONTEXT, (kind, ""), *rivals)])
        if not self._dimensions:
            raise self._lacks(golem, kind, "predicted or actual")
        dimensions = list(seen) or self._dimensions
        self._check_dimensions(golem, shelf, dimensions)
        return Shape(kind, dimensions, [c for c in present if c in _CONTEXT or c[1] in dimensions])

    def _inferred(self, golem: str, shelf: Shelf, seen: dict[str, int]) -> Kind:
        if not seen:
            present = [column for column in (SCORE, PNL) if column in self._shelves.position]
            filled = [column for column in present if shelf.seen[self._shelves.position[column]]]
            if filled or not self._dimensions:
                return "score" if (filled or present)[0] == SCORE else "pnl"
        if self._all_numbers or _are_numbers(_union(seen)):
            return "numbers"
        if measured := [dimension for dimension, held in seen.items() if _are_numbers(held)]:
            worded = [dimension for dimension, held in seen.items() if held & Seen.WORD]
            raise Refused(
                f"{self._file}: golem {quoted(golem)} has labels in {listed(worded)} "
                f"({self._first_word(shelf)}) and numbers with fractions in {listed(measured)}. A golem "
                "reports one kind: log them as two golems, or turn the numbers into classes"
            )
        if _union(seen) & Seen.FRACTION and len(self.notes) < 3:
            self.notes.append(
                f"golem {quoted(golem)} has numbers with fractions, but they are compared as labels "
                f"because {self._first_word(shelf)}"
            )
        return "labels"

    def _by_dimension(self, shelf: Shelf) -> dict[str, int]:
        seen = dict.fromkeys(self._dimensions, 0)
        for column in self._paired:
            seen[column[1]] |= shelf.seen[self._shelves.position[column]]
        return {dimension: held for dimension, held in seen.items() if held}

    def _check_dimensions(self, golem: str, shelf: Shelf, dimensions: list[str]) -> None:
        if len(dimensions) > MAX_DIMENSIONS:
            raise Refused(
                f"{self._file}: golem {quoted(golem)} has {len(dimensions)} dimensions; the limit is {MAX_DIMENSIONS}"
            )
        filled = [column for column in self._paired if shelf.seen[self._shelves.position[column]]]
        predicted = [dimension for field, dimension in filled if field == "predicted"]
        actual = [dimension for field, dimension in filled if field == "actual"]
        if predicted and actual and not any(("predicted", name) in self._paired for name in actual):
            raise Refused(
                f"{self._file}: golem {quoted(golem)} predicts {listed(predicted)}, but its outcomes are for "
                f"{listed(actual)}. Pair each predicted_NAME with an actual_NAME, or map them with --column"
            )

    def _first_word(self, shelf: Shelf) -> str:
        positions = [self._shelves.position[column] for column in self._paired]
        return next(
            f"{self._place(record[1])} holds {quoted(cell)}"
            for record in self._shelves.records(shelf)
            for cell in map(record.__getitem__, positions)
            if cell and isinstance(cell, str) and seen_in(cell) == Seen.WORD
        )

    def _lacks(self, golem: str, kind: Kind, column: str) -> Refused:
        return Refused(
            f"golem {quoted(golem)} is scored on {kind}, but {self._file} has no {column} column; "
            "map one with --column, or use another golem or fitness.scale"
        )


def _union(seen: dict[str, int]) -> int:
    return reduce(or_, seen.values(), 0)


def _are_numbers(seen: int) -> bool:
    return bool(seen & Seen.FRACTION) and not seen & Seen.WORD
