"""What kinds of tick a golem gets: each tick's levels, shifts in their mix, and its record on each kind."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import sqrt
from typing import Any

from bardo_contracts.findings import PROFILE_TICKS, MixShift, Since, Stratum
from bardo_contracts.limits import MAX_SEGMENT_COLUMNS, MAX_SEGMENTS
from bardo_contracts.ticks import DEFAULT_SEGMENT
from bardo_fitness.arrays import Coded, Floats, coded, floats, np, together
from bardo_fitness.measuring import Batch, Labels
from bardo_fitness.standard.falls import Moment
from bardo_fitness.standard.reference import CLASS, HOUR, OTHER, WEEKDAY, Reference, is_declared
from bardo_fitness.standard.series import SEGMENT, Factor

_DAYS = (None, "Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday")
"""No day, and then those from the epoch on."""
_HOURS = (None, *map(str, range(24)))
_LATELY_TICKS, _LEAST_SHIFT = 300, 0.2
_MAX_STRATA = 500


@dataclass(slots=True)
class Segments:
    """The first ones to come are told apart, and later ones share a name."""

    names: dict[str, list[str]] = field(default_factory=dict)

    def factors(self, batch: Batch, regimes: list[str] | None, classes: Labels | None) -> dict[str, Factor]:
        found: dict[str, Factor] = {CLASS: Coded(list(classes.book), classes.actual)} if classes else {}
        if regimes:
            names, codes = coded(regimes)
            found["regime"] = Coded([name or None for name in names], codes)
        if batch.ticks.time:
            times = floats(batch.ticks.time)
            hours, stated = np.floor(times / 3_600).astype(np.intp), ~np.isnan(times)
            days = hours // 24
            found[WEEKDAY] = Coded(_DAYS, (days - days // 7 * 7 + 1) * stated)
            found[HOUR] = Coded(_HOURS, (hours - days * 24 + 1) * stated)
        if columns := dict(sorted((batch.ticks.segments or {}).items())):
            rows = coded(list(zip(*columns.values(), strict=True)))
            shown = [[*map(self._name, columns, row)] for row in rows.values]
            for column, levels in zip(columns, zip(*shown, strict=True), strict=True):
                found[SEGMENT + column] = coded(levels).take(rows.codes)
        return found

    def _name(self, column: str, value: Any) -> str | None:
        if value is None or (column not in self.names and len(self.names) >= MAX_SEGMENT_COLUMNS):
            return None
        names = self.names.setdefault(column, [])
        if value not in names and sum(map(len, self.names.values())) < MAX_SEGMENTS:
            names.append(value)
        value = value if value in names else OTHER
        # A bare value such as `plan=pro` would share its name, and so its watch, with another column's segment.
        return str(value) if column == DEFAULT_SEGMENT and "=" not in value else f"{column}={value}"


@dataclass(slots=True)
class Mix:
    """Of one factor: how many ticks each level has usually had, and has had lately."""

    since: Moment | None = None
    usual: dict[str, int] = field(default_factory=dict)
    lately: dict[str, int] = field(default_factory=dict)

    def count(self, levels: Factor) -> None:
        for level, ticks, _ in levels.tallies(room=MAX_SEGMENTS - len(self.lately)):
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

    def add(self, strata: Coded[str], values: Floats) -> None:
        slots: dict[str, int] = {}
        slot_of = dict.fromkeys(strata.values, 0)
        for key, _, _ in strata.tallies(room=_MAX_STRATA - len(self.strata)):
            slot_of[key] = slots.setdefault(self._admit(key), len(slots))
        # Each value is added to its total in turn, since these sums are not exact.
        table, rows = np.array([self.strata[key] for key in slots]).T, np.array([*slot_of.values()])[strata.codes]
        np.add.at(table[0], rows, 1.0)
        np.add.at(table[1], rows, values)
        np.add.at(table[2], rows, values * values)
        self.strata.update(zip(slots, table.T.tolist(), strict=True))

    def fade(self) -> None:
        if sum(tally[0] for tally in self.strata.values()) > PROFILE_TICKS:
            self.strata = {key: [value / 2 for value in tally] for key, tally in self.strata.items() if tally[0] > 0.2}

    def view(self) -> Iterator[Stratum]:
        for key, (ticks, total, squares) in sorted(self.strata.items()):
            weekend, context, outcome = key.split("\0", 2)
            day = {"weekend": True, "weekday": False}.get(weekend)
            yield Stratum(context=context, outcome=outcome, weekend=day, ticks=ticks, total=total, squares=squares)

    def _admit(self, key: str) -> str:
        """The key itself, or past the limit one that later strata share."""
        if key not in self.strata and len(self.strata) >= _MAX_STRATA:
            _, context, outcome = key.split("\0", 2)
            key = f"\0{OTHER if context else ''}\0{OTHER if outcome else ''}"
        self.strata.setdefault(key, [0.0, 0.0, 0.0])
        return key


def strata(factors: Mapping[str, Factor], count: int) -> Coded[str]:
    """Each tick's key in a `Record`."""
    names = [name for name in factors if name != HOUR]
    cells = together([factors[name] for name in names], count)
    return coded([_stratum(dict(zip(names, cell, strict=True))) for cell in cells.values]).take(cells.codes)


def _stratum(levels: Mapping[str, str | None]) -> str:
    day = levels.get(WEEKDAY) and ("weekend" if levels[WEEKDAY] in ("Saturday", "Sunday") else "weekday")
    context = ", ".join(level for factor, level in levels.items() if level and is_declared(factor)).replace("\0", "")
    return f"{day or ''}\0{context}\0{levels.get(CLASS) or ''}"
