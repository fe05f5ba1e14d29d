"""Finds, among recent rows, the conditions under which an outcome tends to happen.

A set of rows is an integer with one bit a row, the newest highest, so that trying a condition
on thousands of rows costs one AND and one bit count.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate
from operator import or_
from typing import Any, NamedTuple

from bardo_lab.heuristics import Condition

# What was known when a row was predicted. Features go by name, and latest outcomes by the 1-tuple
# of their dimension, so that no column's name can collide with one.
Key = str | tuple[str]
Facts = dict[Key, str | float]

WINDOW_ROWS = 3000
REINDEX_ROWS = 1000
QUANTILES = 12
MAX_CONDITIONS = 3
# This many imaginary misses are added to every hit rate, so that a few lucky rows do not look like a pattern.
PRIOR_MISSES = 2.0
# A further condition is kept only if it raises the hit rate by more than this.
MIN_GAIN = 0.02


class Proposal(NamedTuple):
    conditions: tuple[Condition, ...]
    hit_rate: float
    rows: int
    # How many more of those rows it gets right than the learner did.
    gain: int


class _Scale:
    """A numeric feature read as a quantity: the rows on either side of each of its quantiles."""

    def __init__(self, name: str, values: list[tuple[float, int]]) -> None:
        ordered = sorted(value for value, _ in values)
        # Three digits read well, unless the feature varies only in later ones.
        quantiles = {ordered[len(ordered) * step // QUANTILES] for step in range(1, QUANTILES)}
        for digits in range(3, 18):
            self.cuts = sorted({float(f"{value:.{digits}g}") + 0.0 for value in quantiles})
            if len(self.cuts) == len(quantiles):
                break
        self.above = [Condition(name, "above", cut) for cut in self.cuts]
        self.at_most = [Condition(name, "at most", cut) for cut in self.cuts]
        self.bins = [0] * (len(self.cuts) + 1)
        for value, bit in values:
            self.bins[bisect_left(self.cuts, value)] |= bit

    def tests_passed_by(self, value: float) -> list[tuple[Condition, int]]:
        place = bisect_left(self.cuts, value)
        at_most_rows = list(accumulate(self.bins, or_))
        above = [(self.above[cut], at_most_rows[-1] ^ at_most_rows[cut]) for cut in reversed(range(place))]
        return above + list(zip(self.at_most[place:], at_most_rows[place:], strict=False))


class RecentRows:
    """A bounded window of rows whose outcomes are known."""

    def __init__(self) -> None:
        self._rows: list[Facts] = []
        self._reindex_at = 4
        self._scales: dict[Key, _Scale] = {}
        self._equal: defaultdict[tuple[Key, str | float], int] = defaultdict(int)
        self._labelled: defaultdict[tuple[str, str], int] = defaultdict(int)
        self._scored: defaultdict[str, int] = defaultdict(int)
        self._missed: defaultdict[str, int] = defaultdict(int)

    def add(self, facts: Facts, outcome: Mapping[str, str], missed: list[str]) -> None:
        bit = 1 << len(self._rows)
        self._rows.append(facts)
        for key, value in facts.items():
            # A whole number may be a code or a quantity. Both readings are offered to the search.
            if isinstance(value, str) or value.is_integer():
                self._equal[key, value] |= bit
            if not isinstance(value, str) and (scale := self._scales.get(key)):
                scale.bins[bisect_left(scale.cuts, value)] |= bit
        for dimension, label in outcome.items():
            self._labelled[dimension, label] |= bit
            self._scored[dimension] |= bit
        for dimension in missed:
            self._missed[dimension] |= bit
        if len(self._rows) >= self._reindex_at:
            self._reindex()

    def _reindex(self) -> None:
        """Forgets the oldest rows, and moves the thresholds to where the values now lie."""
        dropped = max(0, len(self._rows) - WINDOW_ROWS)
        del self._rows[:dropped]
        self._reindex_at = len(self._rows) + min(len(self._rows), REINDEX_ROWS)
        for bitsets in (self._equal, self._labelled, self._scored, self._missed):
            _forget(bitsets, dropped)
        numbers: defaultdict[str, list[tuple[float, int]]] = defaultdict(list)
        for index, facts in enumerate(self._rows):
            bit = 1 << index
            for key, value in facts.items():
                if isinstance(value, float) and isinstance(key, str):
                    numbers[key].append((value, bit))
        self._scales = {name: _Scale(name, values) for name, values in numbers.items()}

    def explain(self, dimension: str, label: str, spans: tuple[int, ...]) -> list[Proposal]:
        """For each span of latest rows, the conditions true of the newest row that best predicted its `label`."""
        tests = self._tests_passed_by(self._rows[-1])
        proposals = []
        for span in spans:
            skipped = max(0, len(self._rows) - span)
            agreeing = self._labelled[dimension, label] >> skipped
            conditions, rows, hit_rate = _narrow(
                [(condition, rows >> skipped) for condition, rows in tests] if skipped else tests,
                self._scored[dimension] >> skipped,
                agreeing,
            )
            if conditions:
                right_before = (rows & ~(self._missed[dimension] >> skipped)).bit_count()
                gain = (rows & agreeing).bit_count() - right_before
                proposals.append(Proposal(conditions, hit_rate, rows.bit_count(), gain))
            if not skipped:
                break
        return proposals

    def _tests_passed_by(self, facts: Facts) -> list[tuple[Condition, int]]:
        exact, ranges = [], []
        # Sorted, so that ties do not depend on the order of a caller's columns.
        for key in sorted(facts, key=str):
            value = facts[key]
            if rows := self._equal.get((key, value)):
                test = Condition(key, "is", value) if isinstance(key, str) else Condition(key[0], "was", value)
                exact.append((test, rows))
            if isinstance(value, float) and key in self._scales:
                ranges += self._scales[key].tests_passed_by(value)
        return exact + ranges


def _narrow(tests: list[tuple[Condition, int]], rows: int, agreeing: int) -> tuple[tuple[Condition, ...], int, float]:
    """Greedily adds the condition that most raises the share of `rows` that are `agreeing`."""
    chosen: dict[tuple[str, str], Condition] = {}
    hit_rate = agreeing.bit_count() / (rows.bit_count() + PRIOR_MISSES)
    for _ in range(MAX_CONDITIONS):
        best, bar = None, hit_rate + MIN_GAIN
        hits = rows & agreeing
        for test in tests:
            rate = (hits & test[1]).bit_count() / ((rows & test[1]).bit_count() + PRIOR_MISSES)
            if rate > bar:
                best, bar = test, rate
        if best is None:
            break
        # A tighter threshold replaces a looser one on the same side.
        chosen[best[0].name, best[0].test] = best[0]
        rows &= best[1]
        hit_rate = bar
    return tuple(chosen[key] for key in sorted(chosen)), rows, hit_rate


def _forget(index: dict[Any, int], oldest_rows: int) -> None:
    for key, rows in list(index.items()):
        if kept := rows >> oldest_rows:
            index[key] = kept
        else:
            del index[key]
