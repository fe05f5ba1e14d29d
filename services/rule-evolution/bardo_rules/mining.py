"""Searches cases for the conditions that would add the most coverage.

A set of cases is an integer, with a bit for each. From a few seeds, the search takes one attribute at a time and
keeps each value whose cases gain more than their errors cost. Choosing values fits noise, so a third of the cases
are held out, and only a pattern that holds there too is fitted to them all.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bardo_contracts.limits import MAX_CONDITION_VALUES
from bardo_contracts.settings import RuleSettings
from bardo_rules.gate import lower_bound
from bardo_rules.state import Case

LEAST_GAIN = 10
_LEAST_SUPPORT = 3
_MOST_CONDITIONS = 3
_MOST_DECISIONS = 20
_MOST_ATTRIBUTES = 8
_SEEDS = 2
_ROUNDS = 4
_ONE_SIDED_99 = 2.326
_HELD_OUT_SLACK = 0.1

Box = dict[str, list[str]]


class Pattern(NamedTuple):
    gain: int
    """The cases that it gets right and no rule covers yet."""
    truth: str
    conditions: Box
    held_out: tuple[int, int]


def _bits(places: Sequence[int], size: int) -> int:
    data = bytearray(size // 8 + 1)
    for place in places:
        data[place >> 3] |= 1 << (place & 7)
    return int.from_bytes(data, "little")


def _index(column: Sequence[str | None], most: int) -> dict[str, int]:
    """Only values that recur get a set, so a column of unique ids costs nothing more."""
    common = (item for item in Counter(column).most_common(most + 1) if item[0] is not None)
    places: dict[str | None, list[int]] = {value: [] for value, count in common if count >= _LEAST_SUPPORT}
    for place, value in enumerate(column if places else ()):
        if value in places:
            places[value].append(place)
    return {value: _bits(found, len(column)) for value, found in list(places.items())[:most] if value is not None}


class Mine:
    def __init__(self, cases: Sequence[Case], open_ids: set[str], settings: RuleSettings) -> None:
        """`open_ids` are the cases that no rule covers yet."""
        size, self._settings = len(cases), settings
        names = sorted(set().union(*(case.attributes for case in cases)))
        columns = {name: _index([case.attributes.get(name) for case in cases], MAX_CONDITION_VALUES) for name in names}
        self._columns = {name: column for name, column in columns.items() if column}
        self._truths = _index([case.truth for case in cases], MAX_CONDITION_VALUES)
        self._all = (1 << size) - 1
        self._held = _bits([place for place, case in enumerate(cases) if case.lot % 3 == 0], size)
        self._open = _bits([place for place, case in enumerate(cases) if case.id in open_ids], size)
        self._found: dict[str, Pattern | None] = {}

    def best(self) -> Pattern | None:
        """The pattern that would add the most. Until it is `taken` or `dropped`, it stays the best."""
        ceilings = sorted((-(bits & self._open).bit_count(), truth) for truth, bits in self._truths.items())
        best = None
        for ceiling, truth in ceilings[:_MOST_DECISIONS]:
            if -ceiling < max(LEAST_GAIN, best.gain + 1 if best else 0):
                break
            if truth not in self._found:
                self._found[truth] = _Search(self, truth).pattern()
            if (found := self._found[truth]) and (best is None or found.gain > best.gain):
                best = found
        return best

    def taken(self, pattern: Pattern) -> None:
        self._open &= ~self.inside(pattern.conditions)
        del self._found[pattern.truth]

    def dropped(self, pattern: Pattern) -> None:
        self._found[pattern.truth] = None

    def inside(self, box: Box) -> int:
        bits = self._all
        for name, values in box.items():
            bits &= sum(self._columns[name][value] for value in values)
        return bits


class _Search:
    """For one decision."""

    def __init__(self, mine: Mine, truth: str) -> None:
        self._mine, self._truth, self._settings = mine, truth, mine._settings
        self._right = mine._truths[truth]
        self._wanted, self._wrong = self._right & mine._open, mine._all & ~self._right
        # At this price a value pays for itself just when it would pass the gate alone.
        tolerance = min(self._settings.max_false_positives, 1 - self._settings.consistency)
        self._price, self._tolerance = (1 - tolerance) / tolerance, tolerance
        useful = {
            name: {value: bits for value, bits in column.items() if bits & self._wanted}
            for name, column in mine._columns.items()
        }
        training = mine._all & ~mine._held
        self._promise = {
            name: sorted((-self._lift(bits & training), value) for value, bits in column.items())
            for name, column in useful.items()
            if column
        }
        names = sorted(self._promise, key=lambda name: (sum(lift for lift, _ in self._promise[name] if lift < 0), name))
        self._columns = {name: useful[name] for name in names[:_MOST_ATTRIBUTES]}
        self._fits: dict[tuple[str, int], tuple[float, list[str]]] = {}

    def pattern(self) -> Pattern | None:
        mine = self._mine
        climbed = (self._climb(seed, mine._all & ~mine._held) for seed in self._seeds())
        _, box = max(climbed, key=lambda found: (found[0], -len(found[1])))
        held = mine.inside(box) & mine._held & mine._open
        right, count = (held & self._right).bit_count(), held.bit_count()
        if not self._holds(right, count):
            return None
        _, box = self._climb(box, mine._all, grow=False)
        gain = (mine.inside(box) & self._wanted).bit_count()
        conditions = {name: sorted(box[name]) for name in sorted(box)}
        return Pattern(gain, self._truth, conditions, (right, count)) if gain >= LEAST_GAIN else None

    def _holds(self, right: int, count: int) -> bool:
        if lower_bound(right, count) < self._settings.consistency - _HELD_OUT_SLACK:
            return False
        chance = self._wanted.bit_count() / self._mine._open.bit_count()
        beats_chance = chance > 1 - self._tolerance or lower_bound(right, count, _ONE_SIDED_99) > chance
        return beats_chance and count - right < self._tolerance * count

    def _lift(self, cases: int) -> float:
        """Its wanted cases, discounted twice for the wrong ones among them."""
        wanted, wrong = (cases & self._wanted).bit_count(), (cases & self._wrong).bit_count()
        return wanted * (wanted / (wanted + wrong + 1)) ** 2

    def _seeds(self) -> Iterator[Box]:
        yield {}
        for name in self._columns:
            yield from ({name: [value]} for _, value in self._promise[name][:_SEEDS])

    def _score(self, cases: int) -> float:
        return (cases & self._wanted).bit_count() - self._price * (cases & self._wrong).bit_count()

    def _climb(self, box: Box, among: int, *, grow: bool = True) -> tuple[float, Box]:
        """Changes one condition at a time for as long as that helps."""
        inside = self._mine.inside
        score = self._score(inside(box) & among)
        for first in [grow] + [False] * _ROUNDS:
            moves = []
            for name in self._columns:
                rest = {other: values for other, values in box.items() if other != name}
                if name in box and not first:
                    moves.append((self._score(inside(rest) & among), rest))
                if (not first) if name in box else (grow and len(box) < _MOST_CONDITIONS):
                    gain, values = self._fit(name, inside(rest) & among)
                    moves += [(gain, rest | {name: values})] if values else []
            better, moved = max(moves, key=lambda move: (move[0], -len(move[1])), default=(score, box))
            if (better, -len(moved)) > (score, -len(box)):
                score, box = better, moved
            elif not first:
                break
        return score, box

    def _fit(self, name: str, cases: int) -> tuple[float, list[str]]:
        """The best values of one attribute, within these cases."""
        if (name, cases) not in self._fits:
            wanted, right, wrong = cases & self._wanted, cases & self._right, cases & self._wrong
            total, values = 0.0, []
            for value, bits in self._columns[name].items():
                if (gained := (bits & wanted).bit_count()) and (bits & right).bit_count() >= _LEAST_SUPPORT:
                    gain = gained - self._price * (bits & wrong).bit_count()
                    if gain > 0:
                        total += gain
                        values.append(value)
            self._fits[name, cases] = total, values
        return self._fits[name, cases]
