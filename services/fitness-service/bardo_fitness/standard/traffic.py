"""What kinds of tick a golem gets: each tick's levels, shifts in their mix, and its record on each kind."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import sqrt
from typing import Any

from bardo_contracts.findings import PROFILE_TICKS, MixShift, Since, Stratum
from bardo_contracts.limits import MAX_SEGMENT_COLUMNS, MAX_SEGMENTS
from bardo_contracts.ticks import DEFAULT_SEGMENT
from bardo_fitness.measuring import Batch
from bardo_fitness.standard.falls import Moment
from bardo_fitness.standard.reference import CLASS, HOUR, OTHER, WEEKDAY, Reference, is_declared
from bardo_fitness.standard.series import SEGMENT, Series

_DAYS = ("Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")
"""From the epoch on."""
_HOURS = tuple(map(str, range(24)))
_LATELY_TICKS, _LEAST_SHIFT = 300, 0.2
_MAX_STRATA = 500


@dataclass(slots=True)
class Segments:
    """The first ones to come are told apart, and later ones share a name."""

    names: dict[str, list[str]] = field(default_factory=dict)

    def factors(self, batch: Batch, regimes: list[str] | None, *, classes: bool) -> dict[str, Sequence[Any]]:
        found: dict[str, Sequence[Any]] = {CLASS: batch.cells("actual", batch.dimensions[0])} if classes else {}
        if regimes:
            found["regime"] = [regime or None for regime in regimes]
        if times := batch.ticks.time:
            found[WEEKDAY] = [None if time is None else _DAYS[int(time // 86_400 % 7)] for time in times]
            found[HOUR] = [None if time is None else _HOURS[int(time // 3_600 % 24)] for time in times]
        if not batch.ticks.segments:
            return found
        columns: dict[str, Any] = dict(sorted(batch.ticks.segments.items()))
        shown = {row: [*map(self._name, columns, row)] for row in dict.fromkeys(zip(*columns.values(), strict=True))}
        rows = map(shown.__getitem__, zip(*columns.values(), strict=True))
        return found | dict(zip((SEGMENT + column for column in columns), zip(*rows, strict=True), strict=False))

    def _name(self, column: str, value: str | None) -> str | None:
        if value is None or (column not in self.names and len(self.names) >= MAX_SEGMENT_COLUMNS):
            return None
        names = self.names.setdefault(column, [])
        if value not in names and sum(map(len, self.names.values())) < MAX_SEGMENTS:
            names.append(value)
        value = value if value in names else OTHER
        # A bare value such as `plan=pro` would share its name, and so its watch, with another column's segment.
        return value if column == DEFAULT_SEGMENT and "=" not in value else f"{column}={value}"


@dataclass(slots=True)
class Mix:
    """Of one factor: how many ticks each level has usually had, and has had lately."""

    since: Moment | None = None
    usual: dict[str, int] = field(default_factory=dict)
    lately: dict[str, int] = field(default_factory=dict)

    def count(self, levels: Sequence[str | None]) -> None:
        for level, ticks in Counter(levels).items():
            if level and (level in self.lately or len(self.lately) <= MAX_SEGMENTS):
                self.lately[level] = self.lately.get(level, 0) + ticks

    def revise(self, factor: str, now: Moment, reference: Reference) -> MixShift | None:
        """Classes come and go, so a shift among them counts only if it changes the loss that is expected."""
        usual, lately, since = Counter(self.usual), Counter(self.lately), self.since
        before, after = usual.total(), lately.total()
        if after < _LATELY_TICKS:
            return None
        self.usual, self.lately, self.since = (
            dict(sorted((usual + lately).items(), key=lambda it: (-it[1], it[0]))[: MAX_SEGMENTS + 1]),
            {},
            now,
        )
        if not since or before < 2 * _LATELY_TICKS:
            return None
        gains = {name: lately[name] / after - usual[name] / before for name in sorted({*usual, *lately})}
        by_chance = sum(sqrt(count / before * (1 / before + 1 / after)) for _, count in sorted(usual.items())) * 0.4
        if sum(gain for gain in gains.values() if gain > 0) < _LEAST_SHIFT + by_chance:
            return None
        if (
            factor == CLASS
            and abs(sum(it * (reference.expect({CLASS: name}) or 0) for name, it in gains.items())) < 0.05
        ):
            return None
        self.usual = {}
        toward = sorted((name for name in gains if gains[name] > 0), key=lambda name: -gains[name])[:3]
        return MixShift(
            column="outcome" if factor == CLASS else factor.removeprefix(SEGMENT),
            toward=toward,
            share_was=sum(usual[name] for name in toward) / before,
            share_now=sum(lately[name] for name in toward) / after,
            since=Since(tick=since.tick, time=since.time),
        )


@dataclass(slots=True)
class Record:
    """The ticks, total and total of squares of the golem's measure, by stratum."""

    strata: dict[str, list[float]] = field(default_factory=dict)

    def add(self, series: Series, amounts: Sequence[float] | None) -> None:
        names = [name for name in series.factors if name != HOUR]
        columns = [series.factors[name] for name in names]
        cells: Sequence[Any] = (
            columns[0] if len(names) == 1 else list(zip(*columns, strict=True)) or [()] * len(series.at)
        )

        def tally_of(cell: Any) -> list[float]:
            return self._tally(dict(zip(names, (cell,) if len(names) == 1 else cell, strict=True)))

        if series.binary:
            for cell, (ticks, misses) in series.tallies(cells).items():
                tally = tally_of(cell)
                tally[:] = tally[0] + ticks, tally[1] + ticks - misses, tally[2] + ticks - misses
            return
        tallies = {cell: tally_of(cell) for cell in dict.fromkeys(cells)}
        for tally, value in zip(
            map(tallies.__getitem__, cells), amounts or [1 - it for it in series.losses], strict=True
        ):
            tally[0] += 1
            tally[1] += value
            tally[2] += value * value

    def fade(self) -> None:
        if sum(tally[0] for tally in self.strata.values()) > PROFILE_TICKS:
            self.strata = {key: [value / 2 for value in tally] for key, tally in self.strata.items() if tally[0] > 0.2}

    def view(self) -> Iterator[Stratum]:
        for key, (ticks, total, squares) in sorted(self.strata.items()):
            weekend, context, outcome = key.split("\0", 2)
            day = {"weekend": True, "weekday": False}.get(weekend)
            yield Stratum(context=context, outcome=outcome, weekend=day, ticks=ticks, total=total, squares=squares)

    def _tally(self, levels: Mapping[str, str | None]) -> list[float]:
        day = levels.get(WEEKDAY) and ("weekend" if levels[WEEKDAY] in ("Saturday", "Sunday") else "weekday")
        context = ", ".join(level for factor, level in levels.items() if level and is_declared(factor)).replace(
            "\0", ""
        )
        key = f"{day or ''}\0{context}\0{levels.get(CLASS) or ''}"
        if key not in self.strata and len(self.strata) >= _MAX_STRATA:
            key = f"\0{OTHER if context else ''}\0{OTHER if levels.get(CLASS) else ''}"
        return self.strata.setdefault(key, [0.0, 0.0, 0.0])
