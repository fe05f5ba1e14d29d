"""What both judges record of a batch of complete ticks: accuracy, the naive forecaster's, and textbook measures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bardo_contracts.fitness import Average
from bardo_contracts.settings import FitnessSettings, Scale
from bardo_contracts.succession import Dimension
from bardo_contracts.ticks import Ticks
from bardo_fitness import series
from bardo_fitness.errors import Contest, RSquared
from bardo_fitness.memory import Memory
from bardo_fitness.naive import matches
from bardo_fitness.series import Run

Column = list[float | None]
Series = list[float] | Average


@dataclass(frozen=True)
class Batch:
    ticks: Ticks
    age: int
    """Ticks scored before this batch."""
    runs: list[Run]
    scale: Scale
    dimensions: list[Dimension]
    settings: FitnessSettings
    place: dict[str, Any] = field(default_factory=dict)
    """Of the report in the golem's order."""

    def at(self, i: int) -> dict[str, Any]:
        """The fields of a notice about one tick."""
        return self.place | {"tick": self.ticks.tick[i], "age": self.age + i + 1}

    def cells(self, name: str, dimension: Dimension) -> list[Any]:
        return (getattr(self.ticks, name) or {}).get(dimension.name) or [None] * len(self.ticks.tick)

    def baseline(self, dimension: Dimension) -> list[Any] | None:
        return (self.ticks.baseline or {}).get(dimension.name)

    def weighted(self, columns: Sequence[Column]) -> list[float]:
        return series.weighted(columns, [dimension.weight for dimension in self.dimensions])


@dataclass(frozen=True)
class Measured:
    accuracy: list[float]
    measures: dict[str, Series]
    naive: list[float] | None = None
    domains: dict[str, Series] = field(default_factory=dict)
    results: list[Column] = field(default_factory=list)
    """For each dimension: its hits, or for numbers its edges over the naive forecaster."""
    forecasts: list[tuple[list[Any], list[Any]]] = field(default_factory=list)
    """For each dimension of numbers: the last outcome and the running mean before each tick."""


def labels(memory: Memory, batch: Batch) -> Measured:
    hits, by_last, by_usual = [], [], []
    for dimension in batch.dimensions:
        actual, baseline = batch.cells("actual", dimension), batch.baseline(dimension)
        last, usual = memory.dimensions[dimension.name].forecaster.labels(actual, batch.settings)
        given = baseline and [
            hit if cell is not None else None for hit, cell in zip(matches(baseline, actual), baseline, strict=True)
        ]
        hits.append(matches(batch.cells("predicted", dimension), actual))
        by_last.append(series.replaced(last, given))
        by_usual.append(series.replaced(usual, given))
    accuracy = batch.weighted(hits)
    naive = _better_so_far(memory, batch.weighted(by_last), batch.weighted(by_usual), batch.settings.slow_rate)
    raw = _raw(memory, accuracy, batch)
    return Measured(accuracy, {"raw": raw}, naive, _domains(memory, batch, hits, raw), hits)


def numbers(memory: Memory, batch: Batch) -> Measured:
    edges, results, explained, naive = [], [], [], []
    for dimension in batch.dimensions:
        own = memory.dimensions[dimension.name]
        own.contest, own.r2 = own.contest or Contest(), own.r2 or RSquared()
        predicted, actual = batch.cells("predicted", dimension), batch.cells("actual", dimension)
        lasts, means = (
            series.replaced(forecasts, batch.baseline(dimension))
            for forecasts in own.forecaster.numbers(actual, batch.settings)
        )
        edge, result = own.contest.judge(predicted, actual, lasts, means, batch.settings)
        naive.append((lasts, means))
        edges.append(edge)
        results.append(result)
        explained.append(own.r2.follow(predicted, actual, batch.settings.r2_window))
    measures: dict[str, Series] = {"r2": batch.weighted(explained)}
    return Measured(batch.weighted(results), measures, None, _domains(memory, batch, results), edges, naive)


def score(memory: Memory, batch: Batch) -> Measured:
    scores = [value for value in batch.ticks.score or () if value is not None]
    return Measured(scores, {"raw": _raw(memory, scores, batch)})


def pnl(memory: Memory, batch: Batch) -> Measured:
    trades = [value for value in batch.ticks.pnl or () if value is not None]
    wins = [float(trade > 0) for trade in trades]
    window, won, rates = memory.wins, sum(memory.wins), []
    for win in wins:
        window.append(win)
        won += win
        while len(window) > batch.settings.win_window:
            won -= window.pop(0)
        rates.append(won / len(window))
    return Measured(wins, {"win_rate": rates})


def _better_so_far(memory: Memory, by_last: list[float], by_usual: list[float], rate: float) -> list[float]:
    lead, naive = memory.lead, []
    for last, usual in zip(by_last, by_usual, strict=True):
        naive.append(last if lead > 0.0 else usual)
        lead += rate * (last - usual - lead)
    memory.lead = lead
    return naive


def _raw(memory: Memory, accuracy: list[float], batch: Batch) -> Average:
    raw = Average.of(memory.raw, batch.settings.fast_rate, accuracy)
    memory.raw = raw.end
    return raw


def _domains(memory: Memory, batch: Batch, hits: list[Column], raw: Average | None = None) -> dict[str, Series]:
    domains: dict[str, Series] = {}
    for dimension, column in zip(batch.dimensions, hits, strict=True):
        own = memory.dimensions[dimension.name]
        if len(hits) == 1:
            same = raw if raw and (raw.start, raw.rate) == (own.fitness, dimension.rate) else None
            average = domains[dimension.name] = same or Average.of(own.fitness, dimension.rate, batch.weighted(hits))
            own.fitness = average.end
        else:
            levels = domains[dimension.name] = series.average(own.fitness, dimension.rate, column)
            own.fitness = levels[-1]
    return domains
