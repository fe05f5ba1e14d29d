"""Where a run takes place: a simulated market that drifts and reacts, or a stretch of a user's rows."""

from collections.abc import Mapping, Sequence
from itertools import islice
from random import Random
from statistics import fmean
from typing import NamedTuple, Protocol

from bardo_lab.evaluation.design import Design, Drift
from bardo_lab.observation import Observation

DIMENSION = "price_direction"
TICK_S = 1_200.0
ERA_TICKS = 864
STRENGTH = 0.75
"""How often the hidden pattern decides the direction. Otherwise chance does."""
_POSITIONS = {"down": -1, "flat": 0, "up": 1}
_FLOWS = ("selling", "balanced", "buying")
_WIDTHS: dict[Drift, int] = {"sudden": 0, "gradual": 288, "incremental": 432, "recurring": 0}
_MOST_CELLS_KEPT = 3

Labels = Mapping[str, str]
Cell = tuple[int, int]


class Shift(NamedTuple):
    start: int
    end: int
    """Both are row indexes, from 0. They are equal if the shift is abrupt."""


class World(Protocol):
    shifts: list[Shift]

    def next_rows(self, count: int) -> list[Observation]: ...

    def returns(self, decisions: Sequence[Sequence[Labels]]) -> list[float]:
        """The clade's return on each of the rows last given out, from what each lineage predicted."""


def accuracy(labels: Mapping[str, str | None], row: Observation) -> float | None:
    hits = [labels.get(name) == truth for name, truth in row.outcome.items() if truth is not None]
    return fmean(hits) if hits else None


class _Pattern(NamedTuple):
    """A direction for each order flow and each third of momentum, whose scale is turned by `turn` thirds."""

    directions: dict[Cell, str]
    turn: float = 0.0


class Market:
    """Every arm draws the same random numbers. Only crowding lets their outcomes differ."""

    def __init__(self, design: Design, seed: int) -> None:
        self._design, self._random = design, Random(f"drifting market {seed}")
        starts = range(ERA_TICKS, design.ticks - ERA_TICKS // 2, ERA_TICKS) if design.drift != "none" else ()
        self._kinds = self._choose_kinds(len(starts))
        self.shifts = [Shift(start, start + _WIDTHS[kind]) for start, kind in zip(starts, self._kinds, strict=True)]
        self._patterns = [self._new_pattern(None)]
        for kind in self._kinds:
            self._patterns.append(self._next_pattern(kind))
        self._tick, self._batch = 0, list[tuple[Cell, str, float]]()
        self._popularity: dict[tuple[Cell, str], float] = {}
        self._positions = [0] * design.golems

    def next_rows(self, count: int) -> list[Observation]:
        random, rows, self._batch = self._random, [], []
        for tick in range(self._tick, min(self._design.ticks, self._tick + count)):
            flow, momentum = random.randrange(3), round(random.random(), 3) % 1
            pattern = self._pattern_at(tick, random.random())
            cell = flow, int(3 * momentum + pattern.turn) % 3
            favoured, by_chance = pattern.directions[cell], random.choice(list(_POSITIONS))
            strength = STRENGTH * (1 - self._design.crowding * self._popularity.get((cell, favoured), 0.0))
            direction = favoured if random.random() < strength else by_chance
            self._batch.append((cell, favoured, _POSITIONS[direction] * random.expovariate(1)))
            # The gas price decides nothing.
            gas = round(random.uniform(5, 60), 1)
            features: dict[str, str | float] = {"order_flow": _FLOWS[flow], "momentum": momentum, "gas_gwei": gas}
            rows.append(Observation(features, {DIMENSION: direction}, tick * TICK_S))
        self._tick += len(rows)
        return rows

    def returns(self, decisions: Sequence[Sequence[Labels]]) -> list[float]:
        returns, crowds = [], dict[tuple[Cell, str], list[float]]()
        for (cell, favoured, move), *said in zip(self._batch, *decisions, strict=True):
            positions = [_POSITIONS.get(labels[DIMENSION], 0) for labels in said]
            turnover = fmean(abs(new - old) for new, old in zip(positions, self._positions, strict=True))
            returns.append(fmean(positions) * move - self._design.cost * turnover)
            crowds.setdefault((cell, favoured), []).append(fmean(one == _POSITIONS[favoured] != 0 for one in positions))
            self._positions = positions
        self._popularity = {trade: fmean(shares) for trade, shares in crowds.items()}
        return returns

    def _choose_kinds(self, count: int) -> list[Drift]:
        kinds: list[Drift] = [] if self._design.drift == "mixed" else [self._design.drift] * count
        while len(kinds) < count:
            # A pattern can recur only once there has been another.
            if (order := self._random.sample(list(_WIDTHS), len(_WIDTHS)))[0] != "recurring" or kinds:
                kinds += order
        return kinds[:count]

    def _new_pattern(self, old: _Pattern | None) -> _Pattern:
        while True:
            dealt = [self._random.sample(list(_POSITIONS), 3) for _ in _FLOWS]
            new = {(flow, band): dealt[flow][band] for flow in range(3) for band in range(3)}
            if old is None or len(new.items() & old.directions.items()) <= _MOST_CELLS_KEPT:
                return _Pattern(new, old.turn if old else 0.0)

    def _next_pattern(self, kind: Drift) -> _Pattern:
        last = self._patterns[-1]
        if kind == "incremental":
            return last._replace(turn=last.turn + 1)
        return self._patterns[-2] if kind == "recurring" and len(self._patterns) > 1 else self._new_pattern(last)

    def _pattern_at(self, tick: int, draw: float) -> _Pattern:
        era = sum(tick >= shift.start for shift in self.shifts)
        if not era or tick >= (shift := self.shifts[era - 1]).end:
            return self._patterns[era]
        old, done = self._patterns[era - 1], (tick - shift.start) / (shift.end - shift.start)
        if self._kinds[era - 1] == "incremental":
            return old._replace(turn=old.turn + done)
        return self._patterns[era] if draw < done else old


class RecordedRows:
    """Nothing is traded here, so a row's return is the clade's accuracy less that of repeating the last outcome."""

    def __init__(self, rows: Sequence[Observation], shifts: Sequence[Shift], delay: int) -> None:
        self.shifts = list(shifts)
        known = [*[Observation({}, {})] * (delay + 1), *rows]
        self._rows = ((row, accuracy(last.outcome, row)) for row, last in zip(rows, known, strict=False))
        self._batch: list[tuple[Observation, float | None]] = []

    def next_rows(self, count: int) -> list[Observation]:
        self._batch = list(islice(self._rows, count))
        return [row for row, _ in self._batch]

    def returns(self, decisions: Sequence[Sequence[Labels]]) -> list[float]:
        return [
            fmean(accuracy(labels, row) or 0 for labels in said) - (naive or 0)
            for (row, naive), *said in zip(self._batch, *decisions, strict=True)
        ]
