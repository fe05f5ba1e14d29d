"""Decides what each golem of a log reports, and so which columns count for it."""

from functools import partial, reduce
from operator import or_
from typing import NamedTuple

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_DIMENSIONS, MAX_NAMED_SCORES
from bardo_contracts.ticks import DEFAULT_DIMENSION, EXTRAS, TICK, UNDERSTUDY, Column, Kind
from bardo_contracts.values import quoted
from bardo_files.buckets import Bucket, Buckets, Seen, seen_in
from bardo_files.chunks import listed
from bardo_files.layout import (
    BALANCE,
    CONFIDENCE,
    PARTNER,
    PNL,
    REGIME,
    SCORE,
    TIME,
    Layout,
    is_by_dimension,
    is_scored,
    location,
)

_CONTEXT = (TICK, TIME, REGIME, BALANCE, CONFIDENCE)


class Shape(NamedTuple):
    """What one golem reports, and the columns that are read for it."""

    kind: Kind
    dimensions: list[str]
    columns: list[Column]


class Kinds:
    def __init__(self, layouts: list[Layout], buckets: Buckets) -> None:
        self.notes: list[str] = []
        self._file = layouts[0].table.file
        self._buckets = buckets
        self._location = partial(location, layouts)
        self._paired = [column for column in buckets.columns if column[0] in PARTNER]
        self._dimensions = sorted({dimension for _, dimension in self._paired})
        everyone = [_union(self._by_dimension(bucket)) for bucket in buckets.by_golem.values()]
        # If other golems report fractions and none reports words, whole numbers are numbers too and not labels.
        self._all_numbers = _are_numbers(reduce(or_, everyone, 0))
        self.unusable = {
            column for layout in layouts for column in layout.optional if self._is_unusable(layout, column)
        }
        """The optional columns that hold something else than their names suggest."""
        extras = [column for column in buckets.columns if column[0] in EXTRAS and column not in self.unusable]
        self._scores = [column for column in extras if column[0] == "scores"]
        self._context = [*_CONTEXT, *(column for column in extras if column not in self._scores)]
        if not (self._scores or any(map(is_scored, buckets.columns))):
            raise Refused(f"{self._file} has nothing to score: {'; '.join(self.notes)}")

    def shape(self, golem: str, bucket: Bucket, given: Kind | None) -> Shape:
        seen = self._by_dimension(bucket)
        kind = given or self._inferred(golem, bucket, seen)
        present = self._buckets.columns
        if kind in ("score", "pnl"):
            named = self._named_scores(golem, bucket) if kind == "score" else []
            if (kind, "") not in present and not named:
                raise self._lacks(golem, kind, kind)
            rivals = [c for c in present if c[0].startswith(UNDERSTUDY) and c[1] == DEFAULT_DIMENSION]
            own = [(kind, "")] if not named or self._fills(bucket, SCORE) else []
            return Shape(kind, [], [c for c in present if c in (*self._context, *own, *named, *rivals)])
        if not self._dimensions:
            raise self._lacks(golem, kind, "predicted or actual")
        dimensions = list(seen) or self._dimensions
        self._check_dimensions(golem, bucket, dimensions)
        columns = [c for c in present if c in self._context or (is_by_dimension(c) and c[1] in dimensions)]
        return Shape(kind, dimensions, columns)

    def _fills(self, bucket: Bucket, column: Column) -> bool:
        return column in self._buckets.position and bool(self._buckets.seen(bucket, column))

    def _is_unusable(self, layout: Layout, column: Column) -> bool:
        buckets, at = self._buckets, self._buckets.position[column]
        faulty = [bucket for bucket in buckets.by_golem.values() if bucket.seen[at] & Seen.FAULT]
        if not faulty:
            return False
        # Where named scores are all there is to score, a bad value among good ones is a bad row.
        needed = column[0] == "scores" and not any(map(is_scored, buckets.columns))
        if needed and any(bucket.seen[at] & Seen.NUMBER for bucket in buckets.by_golem.values()):
            return False
        line, (fault, _) = next((row[1], row[at]) for row in buckets.records(faulty[0]) if isinstance(row[at], tuple))
        self.notes.append(
            f"ignored the column {quoted(layout.name(column))}, because of {self._location(line)}: {fault}"
        )
        return True

    def _named_scores(self, golem: str, bucket: Bucket) -> list[Column]:
        named = [column for column in self._scores if self._fills(bucket, column)]
        if len(named) > MAX_NAMED_SCORES and not self._fills(bucket, SCORE):
            raise Refused(
                f"{self._file}: golem {quoted(golem)} has {len(named)} scores; the limit is {MAX_NAMED_SCORES}"
            )
        return (named or self._scores)[:MAX_NAMED_SCORES]

    def _inferred(self, golem: str, bucket: Bucket, seen: dict[str, int]) -> Kind:
        if not seen:
            present = [column for column in (SCORE, PNL, *self._scores) if column in self._buckets.position]
            filled = [column for column in present if self._buckets.seen(bucket, column)]
            if filled or not self._dimensions:
                return "pnl" if (filled or present)[0] == PNL else "score"
        if self._all_numbers or _are_numbers(_union(seen)):
            return "numbers"
        if measured := [dimension for dimension, held in seen.items() if _are_numbers(held)]:
            worded = [dimension for dimension, held in seen.items() if held & Seen.WORD]
            raise Refused(
                f"{self._file}: golem {quoted(golem)} has labels in {listed(worded)} "
                f"({self._first_word(bucket)}) and numbers with fractions in {listed(measured)}. A golem "
                "reports one kind: log them as two golems, or turn the numbers into classes"
            )
        if _union(seen) & Seen.FRACTION and len(self.notes) < 3:
            self.notes.append(f"{fractions_as_labels(golem)} because {self._first_word(bucket)}")
        return "labels"

    def _by_dimension(self, bucket: Bucket) -> dict[str, int]:
        seen = dict.fromkeys(self._dimensions, 0)
        for column in self._paired:
            seen[column[1]] |= self._buckets.seen(bucket, column)
        return {dimension: held for dimension, held in seen.items() if held}

    def _check_dimensions(self, golem: str, bucket: Bucket, dimensions: list[str]) -> None:
        if len(dimensions) > MAX_DIMENSIONS:
            raise Refused(
                f"{self._file}: golem {quoted(golem)} has {len(dimensions)} dimensions; the limit is {MAX_DIMENSIONS}"
            )
        filled = [column for column in self._paired if self._buckets.seen(bucket, column)]
        predicted = [dimension for field, dimension in filled if field == "predicted"]
        actual = [dimension for field, dimension in filled if field == "actual"]
        if predicted and actual and not any(("predicted", name) in self._paired for name in actual):
            raise Refused(
                f"{self._file}: golem {quoted(golem)} predicts {listed(predicted)}, but its outcomes are for "
                f"{listed(actual)}. Pair each predicted_NAME with an actual_NAME, or map them with --column"
            )

    def _first_word(self, bucket: Bucket) -> str:
        positions = [self._buckets.position[column] for column in self._paired]
        return next(
            f"{self._location(record[1])} holds {quoted(cell)}"
            for record in self._buckets.records(bucket)
            for cell in map(record.__getitem__, positions)
            if cell and isinstance(cell, str) and seen_in(cell) == Seen.WORD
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
