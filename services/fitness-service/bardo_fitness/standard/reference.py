"""What loss to expect of a tick, learned from earlier ticks that were like it.

A tick has a level in each factor: its class, regime, segments, weekday and hour. Each factor is tallied by itself,
which stays small however many there are. New ticks are held aside, and learned only while nothing looks wrong.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from math import exp, inf, log, sqrt

from bardo_fitness.arrays import Coded, np, together
from bardo_fitness.standard.series import COARSE, Series

CLASS, WEEKDAY, HOUR = "class", "weekday", "hour"
CYCLES = (WEEKDAY, HOUR)
OTHER = "(other)"
MAX_CLASSES = 64

Levels = Mapping[str, str | None]
Table = dict[str, dict[str, list[float]]]
"""By factor and level, the ticks and their total loss. The empty factor's empty level is all of them."""

_KNOWN_FROM_TICKS = 10
_MOST_PRIOR_TICKS = 20
_HARDER = 0.1


def logit(share: float) -> float:
    return log(share / (1 - share))


def logistic(log_odds: float) -> float:
    return 1 / (1 + exp(-log_odds))


def is_declared(factor: str) -> bool:
    """A regime or a segment column, by which the owner says that ticks differ."""
    return factor not in ("", CLASS, *CYCLES)


def are_too_many(classes: Collection[str]) -> bool:
    """Whether the later classes share the name `OTHER`, which may also be one of the owner's own labels."""
    return OTHER in classes and len(classes) >= MAX_CLASSES


@dataclass(slots=True)
class Reference:
    known: Table = field(default_factory=dict)
    held: Table = field(default_factory=dict)
    effects: dict[str, dict[str, float]] = field(default_factory=dict)
    """How far each level's log odds lie from the usual ones, in the factors that matter."""

    @property
    def ticks(self) -> float:
        return self.known[""][""][0] if "" in self.known else 0

    @property
    def usual(self) -> float:
        """The mean loss. Half a made-up miss keeps a lucky start from looking certain."""
        return (self.known[""][""][1] + 0.5) / (self.ticks + 1) if self.ticks else 0.5

    def expected(self, series: Series) -> Coded[float | None]:
        """The loss of each tick, or None until its regime and segments have been met."""
        names = [name for name in series.factors if name in self.effects or is_declared(name)]
        cells = together([series.factors[name] for name in names], len(series.at))
        return Coded([self.expect(dict(zip(names, cell, strict=True))) for cell in cells.values], cells.codes)

    def expect(self, levels: Levels) -> float | None:
        if not self.ticks or any(level and self._is_new(factor, level) for factor, level in levels.items()):
            return None
        effects = [table.get(levels.get(factor) or "", 0.0) for factor, table in sorted(self.effects.items())]
        # Factors may overlap, so they are combined in the way that can only expect too much loss.
        harder = [effect for effect in effects if effect > _HARDER]
        loss = logistic(logit(self.usual) + (sum(harder) if harder else min(effects, default=0.0)))
        return min(0.9999, max(0.0001, loss)) + COARSE - COARSE

    def hold(self, series: Series) -> None:
        _add(self.held, "", "", len(series.losses), float(np.add.reduce(series.losses)))
        for factor, levels in series.factors.items():
            met = {*self.known.get(factor, ()), *self.held.get(factor, ())} if factor == CLASS else None
            for level, ticks, total in levels.tallies(series.losses, inf if met is None else MAX_CLASSES - len(met)):
                if level is not None and met is not None:
                    met.add(level := level if level in met or len(met) < MAX_CLASSES else OTHER)
                if level is not None:
                    _add(self.held, factor, level, ticks, total)

    def learn(self, latest: Levels, inflation: float, *, in_doubt: bool) -> None:
        """Takes in what is held. A day or an hour waits until it is over, or it would explain a fall within it."""
        for factor, table in list(self.held.items()):
            for level in list(table):
                waits = in_doubt or (factor in CYCLES and latest.get(factor) == level)
                if not waits or self._is_new(factor, level):
                    _add(self.known, factor, level, *table.pop(level))
        self.held = {factor: table for factor, table in self.held.items() if table}
        found = {factor: self._effects(factor, inflation) for factor in self.known if factor}
        self.effects = {factor: effects for factor, effects in found.items() if effects}

    def forget_fault(self) -> None:
        """Drops the ticks that were held during a fault. Weekdays and hours keep them, since it may be a cycle."""
        self.held = {factor: table for factor, table in self.held.items() if factor in CYCLES}

    def _is_new(self, factor: str, level: str) -> bool:
        return is_declared(factor) and self.known.get(factor, {}).get(level, (0,))[0] < _KNOWN_FROM_TICKS

    def _effects(self, factor: str, inflation: float) -> dict[str, float]:
        """Each level's mean, drawn toward the common one by as much as the levels differ only by chance."""
        table, declared = dict(sorted(self.known[factor].items())), is_declared(factor)
        ticks, total = sum(count for count, _ in table.values()), sum(sum_ for _, sum_ in table.values())
        if declared and ticks < self.ticks:
            table[""] = [self.ticks - ticks, min(self.ticks - ticks, max(0.0, self.known[""][""][1] - total))]
            ticks, total = self.ticks, total + table[""][1]
        if len(table) < 2:
            return {}
        mean, freedom = (total + 0.5) / (ticks + 1), len(table) - 1
        variance = inflation * mean * (1 - mean)
        chi_square = sum((sum_ - count * mean) ** 2 / count for count, sum_ in table.values()) / variance
        beyond_chance = chi_square > freedom + 3 * sqrt(2 * freedom) + 2
        if not (beyond_chance or declared):
            return {}
        # DerSimonian and Laird's estimate of the variance between levels, as a number of made-up ticks.
        room = ticks - sum(count**2 for count, _ in table.values()) / ticks
        prior = inflation * max(1.0, room / max(chi_square - freedom, 1e-9))
        prior = min(prior, _MOST_PRIOR_TICKS) if declared else prior
        usual = logit(self.usual)
        return {name: round(logit((sum_ + prior * mean) / (n + prior)) - usual, 4) for name, (n, sum_) in table.items()}


def _add(table: Table, factor: str, level: str, ticks: float, total: float) -> None:
    cell = table.setdefault(factor, {}).setdefault(level, [0.0, 0.0])
    cell[0] += ticks
    cell[1] += total
