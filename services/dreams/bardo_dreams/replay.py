"""Recent ticks as arrays, and the search among them for places where losses stand out.

Losses are whole hundredths, so every sum is exact and an audit on another machine gets the same bits.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from math import sqrt
from typing import Any, TypeAlias

import numpy as np

from bardo_contracts.dreams import Condition, Contrast, Pattern, Stretch
from bardo_dreams.stretches import ERROR_LIMITS, FIRST_CODE

Array: TypeAlias = np.ndarray[Any, Any]

LEAST_GAP = 0.05
_LEAST_TICKS = 8
_LEAST_STRENGTH = 3.5
"""In standard errors. It only decides what is worth testing, and vouches for nothing."""
_PAIR_HANDICAP, _RIGHT_HANDICAP = 0.5, 0.1
"""Of two ways to say the same, one condition beats two, and `wrong` here beats `right` everywhere else."""
_KNOWN_WILL_DO = 0.85
_ROUNDS = 6
_LARGE_ERRORS = 0.25
_NESTED = ({"hour", "hours"}, {"day", "days"})


def sign(pattern: Pattern) -> int:
    return 1 if pattern.direction == "wrong" else -1


def gap(pattern: Pattern, contrast: Contrast) -> float:
    """It is positive if the contrast is as the pattern says."""
    return sign(pattern) * (contrast.loss - contrast.other_loss) if contrast.ticks and contrast.other_ticks else 0.0


def contrast(inside: Array, losses: Array, before: Contrast | None = None) -> Contrast:
    """With `before`, over those ticks too."""
    before, count, lost = before or Contrast(), int(inside.sum()), int(losses[inside].sum())
    ticks, others = before.ticks + count, before.other_ticks + len(inside) - count
    return Contrast(
        ticks=ticks,
        loss=(before.loss * before.ticks + lost / 100) / max(1, ticks),
        other_ticks=others,
        other_loss=(before.other_loss * before.other_ticks + (int(losses.sum()) - lost) / 100) / max(1, others),
    )


def strength(pattern: Pattern, inside: Array, losses: Array) -> float:
    """The gap in standard errors, were ticks independent."""
    count, total = int(inside.sum()), len(inside)
    if not 0 < count < total:
        return 0.0
    return sign(pattern) * float(_standardised(np.array(int(losses[inside].sum())), np.array(count), losses))


def _standardised(sums: Array, counts: Array, losses: Array) -> Array:
    total, lost = len(losses), int(losses.sum())
    spread = sqrt(max(1, total * int((losses * losses).sum()) - lost * lost)) / total
    found: Array = (sums - counts * (lost / total)) / (spread * np.sqrt(counts * (total - counts) / total))
    return found


def _decoded(codes: str) -> Array:
    return np.frombuffer(codes.encode("utf-32-le"), "<u4").astype(np.int64) - FIRST_CODE


class Replay:
    def __init__(self, stretch: Stretch) -> None:
        self.measure, self._losses = stretch.measure, _decoded(stretch.losses)
        self.columns = {(it.on, it.column): (it.values, _decoded(it.codes)) for it in stretch.columns}

    def limit(self) -> float | None:
        """For numbers, the round error that about a quarter of these ticks exceed."""
        if self.measure != "error":
            return None
        above = len(self._losses) - np.bincount(self._losses, minlength=len(ERROR_LIMITS)).cumsum()
        distances = np.abs(above[: len(ERROR_LIMITS)] - _LARGE_ERRORS * len(self._losses))
        # Errors may leave a wide range empty, and then the limit nearest to the large ones says most.
        return ERROR_LIMITS[int(np.flatnonzero(distances == distances.min())[-1])]

    def losses(self, limit: float | None) -> Array:
        return self._losses if limit is None else 100 * (self._losses > bisect_left(ERROR_LIMITS, limit))

    def inside(self, where: Sequence[Condition]) -> Array:
        found = np.ones(len(self._losses), bool)
        for condition in where:
            values, codes = self.columns.get((condition.on, condition.column), ([], found))
            found &= codes == values.index(condition.value) + 1 if condition.value in values else False
        return found

    def usual_outcome(self, where: Sequence[Condition]) -> str | None:
        """The outcome of most of the ticks that meet the conditions, if there is one."""
        if ("actual", "") not in self.columns or not (inside := self.inside(where)).any():
            return None
        values, codes = self.columns["actual", ""]
        counts = np.bincount(codes[inside])
        best = int(counts.argmax())
        return values[best - 1] if best and 2 * counts[best] > inside.sum() else None

    def search(self, known: Sequence[Pattern]) -> Iterator[tuple[Pattern, Contrast]]:
        """New patterns, the strongest first.

        What a pattern explains is taken out of the losses before the next is sought, so that one weakness is not
        found again under other names. A `known` pattern that does nearly as well as a new one is used instead.
        """
        limit = self.limit()
        losses = left = self.losses(limit)
        if not (cells := _Cells(self, losses)).count:
            return
        waiting = [(pattern, self.inside(pattern.where)) for pattern in known]
        for _ in range(_ROUNDS):
            if not (best := cells.best(left)):
                return
            pattern = Pattern(direction=best[0], where=best[1], measure=self.measure, limit=limit)
            inside = self.inside(pattern.where)
            bar, unused = _KNOWN_WILL_DO * strength(pattern, inside, left), []
            for other, there in waiting:
                if strength(other, there, left) >= bar:
                    left = _without(there, left)
                else:
                    unused.append((other, there))
            if len(unused) == len(waiting):
                left = _without(inside, left)
                yield pattern, contrast(inside, losses)
            waiting = unused


def _without(inside: Array, losses: Array) -> Array:
    """The losses with the gap between those inside and the rest closed."""
    found = contrast(inside, losses)
    closed: Array = losses - inside * round(100 * (found.loss - found.other_loss))
    return closed


class _Cells:
    """Every value of a column, and every pair of values of two columns, whose losses stand out."""

    def __init__(self, replay: Replay, losses: Array) -> None:
        self._columns = {key: it for key, it in replay.columns.items() if key[0] != "actual"}
        pairs = combinations_with_replacement(self._columns, 2)
        self._pairs = [(a, b) for a, b in pairs if {a[0], b[0]} not in _NESTED]
        self._width = width = 1 + max((len(values) for values, _ in self._columns.values()), default=0)
        self.count = 0
        if not self._pairs:
            return
        rows = [(i * width + self._columns[a][1]) * width + self._columns[b][1] for i, (a, b) in enumerate(self._pairs)]
        self._keys, total = np.concatenate(rows), len(losses)
        counts = np.bincount(self._keys)
        cells = np.flatnonzero((counts >= _LEAST_TICKS) & (counts <= total - _LEAST_TICKS))
        cells = cells[(cells % width > 0) & (cells // width % width > 0)]
        counts, sums, mean = counts[cells], self._sums(losses)[cells], int(losses.sum()) / total
        # Where misses are rare, two or three would look like many standard errors, so the spread is taken nearer
        # to the cell's own.
        middle = (sums / counts + mean) / 2
        caution = np.sqrt(np.minimum(1.0, (mean * (100 - mean) + 1) / (middle * (100 - middle) + 1)))
        scores, gaps = caution * _standardised(sums, counts, losses), (sums / counts - mean) * total / (total - counts)
        kept = (np.abs(scores) >= _LEAST_STRENGTH) & (np.abs(gaps) >= 100 * LEAST_GAP)
        self._cells, self._counts, self._weights = cells[kept], counts[kept], (np.sign(scores) * caution)[kept]
        paired = np.array([a != b for a, b in self._pairs])[self._cells // width**2]
        self._handicaps = _PAIR_HANDICAP * paired + _RIGHT_HANDICAP * (self._weights < 0)
        self.count = len(self._cells)

    def _sums(self, losses: Array) -> Array:
        return np.bincount(self._keys, np.tile(losses, len(self._pairs)))

    def best(self, losses: Array) -> tuple[Any, list[Condition]] | None:
        """The direction and conditions of the cell that stands out most in what is left of the losses."""
        scores = _standardised(self._sums(losses)[self._cells], self._counts, losses)
        ranks = np.sign(self._weights) * scores - self._handicaps
        if not len(clear := np.flatnonzero(self._weights * scores >= _LEAST_STRENGTH)):
            return None
        best = clear[ranks[clear].argmax()]
        pair, codes = divmod(int(self._cells[best]), self._width**2)
        named = dict(zip(self._pairs[pair], divmod(codes, self._width), strict=True))
        where = [Condition(on=key[0], column=key[1], value=self._columns[key][0][it - 1]) for key, it in named.items()]
        return "wrong" if self._weights[best] > 0 else "right", where
