"""Scores a batch of complete ticks on a golem's scale."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import sub
from typing import Any

from bardo_contracts.fitness import Average
from bardo_contracts.settings import FitnessSettings, Scale
from bardo_contracts.succession import Dimension
from bardo_contracts.ticks import Ticks
from bardo_fitness import series
from bardo_fitness.errors import Contest, RSquared
from bardo_fitness.memory import Memory
from bardo_fitness.scales import Level, Profit, Recalls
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

    def cells(self, name: str, dimension: Dimension) -> list[Any]:
        return (getattr(self.ticks, name) or {}).get(dimension.name) or [None] * len(self.ticks.tick)

    def baseline(self, dimension: Dimension) -> list[Any] | None:
        return (self.ticks.baseline or {}).get(dimension.name)

    def weighted(self, columns: Sequence[Column]) -> list[float]:
        return series.weighted(columns, [dimension.weight for dimension in self.dimensions])


@dataclass(frozen=True)
class Measured:
    fitness: list[float]
    accuracy: list[float]
    measures: dict[str, Series]
    naive: list[float] | None = None
    domains: dict[str, Series] = field(default_factory=dict)


def labels(memory: Memory, batch: Batch) -> Measured:
    hits, by_last, by_usual = [], [], []
    for dimension in batch.dimensions:
        actual, baseline = batch.cells("actual", dimension), batch.baseline(dimension)
        last, usual = memory.dimensions[dimension.name].forecaster.labels(actual, batch.settings)
        given = baseline and [
            hit if cell is not None else None for hit, cell in zip(_matches(baseline, actual), baseline, strict=True)
        ]
        hits.append(_matches(batch.cells("predicted", dimension), actual))
        by_last.append(series.replaced(last, given))
        by_usual.append(series.replaced(usual, given))
    accuracy = batch.weighted(hits)
    naive = _better_so_far(memory, batch.weighted(by_last), batch.weighted(by_usual), batch.settings.slow_rate)
    raw = _raw(memory, accuracy, batch)
    if batch.scale == "skill":
        edges = list(map(sub, accuracy, naive))
        for i in range(max(0, 1 - batch.age), min(len(edges), batch.settings.horizon - batch.age)):
            # The naive forecaster has no outcome to go on yet, so beating it shows nothing.
            if all(cells[i] is None for cells in (batch.ticks.baseline or {}).values()):
                edges[i] = 0.0
        fitness = _skill(memory, batch, edges, memory.level.shortfalls(accuracy, batch.settings))
    elif batch.scale == "balanced":
        fitness = _skill(memory, batch, _balanced_edges(memory, batch, hits))
    else:
        fitness = series.average(raw.start, raw.rate, accuracy)
    return Measured(fitness, accuracy, {"raw": raw}, naive, _domains(memory, batch, hits))


def numbers(memory: Memory, batch: Batch) -> Measured:
    edges, results, explained = [], [], []
    for dimension in batch.dimensions:
        own = memory.dimensions[dimension.name]
        own.contest, own.r2 = own.contest or Contest(), own.r2 or RSquared()
        predicted, actual = batch.cells("predicted", dimension), batch.cells("actual", dimension)
        lasts, means = (
            series.replaced(forecasts, batch.baseline(dimension))
            for forecasts in own.forecaster.numbers(actual, batch.settings)
        )
        edge, result = own.contest.judge(predicted, actual, lasts, means, batch.settings)
        edges.append(edge)
        results.append(result)
        explained.append(own.r2.follow(predicted, actual, batch.settings.r2_window))
    r2 = batch.weighted(explained)
    fitness = r2 if batch.scale == "r2" else _skill(memory, batch, batch.weighted(edges))
    return Measured(fitness, batch.weighted(results), {"r2": r2}, domains=_domains(memory, batch, results))


def score(memory: Memory, batch: Batch) -> Measured:
    scores = [value for value in batch.ticks.score or () if value is not None]
    raw = _raw(memory, scores, batch)
    if batch.scale == "raw":
        return Measured(series.average(raw.start, raw.rate, scores), scores, {"raw": raw})
    fitness = []
    for run in batch.runs:
        regime = memory.regimes[run.regime]
        regime.level = regime.level or Level()
        fitness += regime.level.score_fitness(scores[run.start : run.stop], batch.settings)
    return Measured(fitness, scores, {"raw": raw})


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
    if batch.scale == "win_rate":
        return Measured(rates, wins, {"win_rate": rates})
    memory.profit = memory.profit or Profit()
    return Measured(memory.profit.fitness(trades, batch.settings), wins, {"win_rate": rates})


def _matches(guesses: Sequence[object], actual: Sequence[object]) -> Column:
    return [
        None if outcome is None else 1.0 if guess == outcome else 0.0
        for guess, outcome in zip(guesses, actual, strict=True)
    ]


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


def _skill(memory: Memory, batch: Batch, edges: list[float], shortfalls: list[float] | None = None) -> list[float]:
    shortfalls, fitness = shortfalls or [1.0] * len(edges), []
    for regime, start, stop in batch.runs:
        fitness += memory.regimes[regime].skill.fitness(edges[start:stop], shortfalls[start:stop], batch.settings)
    return fitness


def _balanced_edges(memory: Memory, batch: Batch, hits: list[Column]) -> list[float]:
    edges = []
    for dimension, column in zip(batch.dimensions, hits, strict=True):
        own = memory.dimensions[dimension.name]
        own.recalls = own.recalls or Recalls()
        edges.append(own.recalls.edges(batch.cells("actual", dimension), column, batch.settings.recall_rate))
    return batch.weighted(edges)


def _domains(memory: Memory, batch: Batch, hits: list[Column]) -> dict[str, Series]:
    domains: dict[str, Series] = {}
    for dimension, column in zip(batch.dimensions, hits, strict=True):
        own = memory.dimensions[dimension.name]
        if len(hits) == 1:
            average = domains[dimension.name] = Average.of(own.fitness, dimension.rate, batch.weighted(hits))
            own.fitness = average.end
        else:
            levels = domains[dimension.name] = series.average(own.fitness, dimension.rate, column)
            own.fitness = levels[-1]
    return domains
