"""Finds, among recent rows, the conditions under which an outcome tends to happen.

A set of rows is an integer with one bit a row, the newest highest, so that trying a condition
on thousands of rows costs one AND and one bit count.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from bardo_lab.heuristics import Condition

# What was known when a row was predicted. Features go by name, and latest outcomes by the 1-tuple
# of their dimension, so that no column's name can collide with one.
Key = str | tuple[str]
Facts = dict[Key, str | float]
K = TypeVar("K")

WINDOW_ROWS = 3000
REINDEX_ROWS = 1000
QUANTILES = 12
MAX_CONDITIONS = 3
# Imagined misses, which keep a few lucky rows from looking like a law.
DOUBT_ROWS = 2.0
# What a further condition must add to the hit rate to be worth reading.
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
        tests = []
        rows = 0
        for index in range(len(self.cuts) - 1, -1, -1):
            rows |= self.bins[index + 1]
            if index < place:
                tests.append((self.above[index], rows))
        rows = 0
        for index, condition in enumerate(self.at_most):
            rows |= self.bins[index]
            if index >= place:
                tests.append((condition, rows))
        return tests


class _Row(NamedTuple):
    facts: Facts
    outcome: Mapping[str, str]
    missed: list[str]


class RecentRows:
    """A bounded window of rows whose outcomes are known."""

    def __init__(self) -> None:
        self._rows: list[_Row] = []
        self._reindex_at = 4
        self._scales: dict[Key, _Scale] = {}
        self._equal: defaultdict[tuple[Key, str | float], int] = defaultdict(int)
        self._labelled: defaultdict[tuple[str, str], int] = defaultdict(int)
        self._scored: defaultdict[str, int] = defaultdict(int)
        self._missed: defaultdict[str, int] = defaultdict(int)

    def add(self, facts: Facts, outcome: Mapping[str, str], missed: list[str]) -> None:
        bit = 1 << len(self._rows)
        self._rows.append(_Row(facts, outcome, missed))
        for key, value in facts.items():
            if isinstance(value, str):
                self._equal[key, value] |= bit
                continue
            # A whole number may be a code or a quantity. Both readings are offered to the search.
            if value.is_integer():
                self._equal[key, value] |= bit
            if scale := self._scales.get(key):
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
        _forget(self._equal, dropped)
        _forget(self._labelled, dropped)
        _forget(self._scored, dropped)
        _forget(self._missed, dropped)
        numbers: defaultdict[str, list[tuple[float, int]]] = defaultdict(list)
        for index, row in enumerate(self._rows):
            bit = 1 << index
            for key, value in row.facts.items():
                if isinstance(value, float) and isinstance(key, str):
                    numbers[key].append((value, bit))
        self._scales = {name: _Scale(name, values) for name, values in numbers.items()}

    def explain(self, dimension: str, spans: tuple[int, ...]) -> list[Proposal]:
        """For each span of latest rows, the conditions that best foretold the newest row's outcome."""
        newest = self._rows[-1]
        tests = self._tests_passed_by(newest.facts)
        proposals = []
        for span in spans:
            skipped = max(0, len(self._rows) - span)
            agreeing = self._labelled[dimension, newest.outcome[dimension]] >> skipped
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
                if isinstance(key, str):
                    exact.append((Condition(key, "is", value), rows))
                else:
                    exact.append((Condition(key[0], "was", value), rows))
            if isinstance(value, float) and key in self._scales:
                ranges += self._scales[key].tests_passed_by(value)
        return exact + ranges


def _narrow(tests: list[tuple[Condition, int]], rows: int, agreeing: int) -> tuple[tuple[Condition, ...], int, float]:
    """Greedily adds the condition that most raises the share of `rows` that are `agreeing`."""
    chosen: dict[tuple[str, str], Condition] = {}
    hit_rate = agreeing.bit_count() / (rows.bit_count() + DOUBT_ROWS)
    for _ in range(MAX_CONDITIONS):
        best, bar = None, hit_rate + MIN_GAIN
        hits = rows & agreeing
        for test in tests:
            rate = (hits & test[1]).bit_count() / ((rows & test[1]).bit_count() + DOUBT_ROWS)
            if rate > bar:
                best, bar = test, rate
        if best is None:
            break
        # A tighter threshold replaces a looser one on the same side.
        chosen[best[0].name, best[0].test] = best[0]
        rows &= best[1]
        hit_rate = bar
    return tuple(chosen[key] for key in sorted(chosen)), rows, hit_rate


def _forget(index: dict[K, int], oldest_rows: int) -> None:
    for key, rows in list(index.items()):
        if kept := rows >> oldest_rows:
            index[key] = kept
        else:
            del index[key]
