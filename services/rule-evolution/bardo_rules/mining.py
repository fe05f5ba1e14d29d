"""Searches cases for the conditions that would add the most coverage.

A set of cases is an integer, with a bit for each. From a few seeds, the search takes one attribute at a time and
keeps each value whose cases gain more than their errors cost. Choosing values fits noise, so a third of the cases
are held out, and only a pattern that holds there too is fitted to them all.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import exp, lgamma
from typing import NamedTuple

from bardo_contracts.limits import MAX_CONDITION_VALUES
from bardo_contracts.settings import RuleSettings
from bardo_rules.gate import lower_bound
from bardo_rules.state import Case

LEAST_GAIN = 10
_LEAST_SEARCHED = 20
"""With fewer uncovered cases, too few are held out to show anything."""
_SUPPORTS = (2, 6)
"""How many cases a value needs. The first finds more, and the second fits less noise."""
_MOST_CONDITIONS = 3
_MOST_DECISIONS = 100
_MOST_ATTRIBUTES = 16
_SEEDS = 2
_ROUNDS = 4
_BEYOND_CHANCE = 0.001
_HELD_OUT_SLACK = 0.1

Conditions = dict[str, list[str]]


class Pattern(NamedTuple):
    gain: int
    """The recent cases that it gets right and no rule covers yet."""
    truth: str
    conditions: Conditions
    since: float
    """The start of the window in which it holds."""
    held_out: tuple[int, int]


def _bits(places: Iterable[int], size: int) -> int:
    data = bytearray(size // 8 + 1)
    for place in places:
        data[place >> 3] |= 1 << (place & 7)
    return int.from_bytes(data, "little")


def _index(column: Sequence[str | None]) -> dict[str, int]:
    """Only values that recur get a set, so a column of unique ids costs nothing more."""
    common = Counter(filter(None, column)).most_common(MAX_CONDITION_VALUES)
    places: dict[str | None, list[int]] = {value: [] for value, count in common if count >= min(_SUPPORTS)}
    for place, value in enumerate(column if places else ()):
        if value in places:
            places[value].append(place)
    return {str(value): _bits(found, len(column)) for value, found in places.items()}


def _by_luck(right: int, drawn: int, all_right: int, everything: int) -> float:
    """Fisher's exact test: the chance that as many cases, drawn blindly, would hold as many right ones."""

    def ways(total: int, chosen: int) -> float:
        return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)

    return sum(
        exp(ways(all_right, found) + ways(everything - all_right, drawn - found) - ways(everything, drawn))
        for found in range(right, min(drawn, all_right) + 1)
    )


class CaseSets:
    """Bit sets of the cases: by attribute and value, by truth, held out, not yet covered, and by time window."""

    def __init__(self, cases: Sequence[Case], open_ids: set[str], starts: Sequence[float]) -> None:
        size, names = len(cases), sorted(set().union(*(case.attributes for case in cases)))
        self.columns = {name: _index([case.attributes.get(name) for case in cases]) for name in names}
        self.truths = _index([case.truth for case in cases])
        self.all = (1 << size) - 1
        self.held = _bits((place for place, case in enumerate(cases) if case.sample_key % 3 == 0), size)
        self.open = _bits((place for place, case in enumerate(cases) if case.id in open_ids), size)
        windows = {_bits((i for i, case in enumerate(cases) if case.time >= start), size): start for start in starts}
        self.windows = {start: bits for bits, start in windows.items() if bits}
        """The longest first."""

    def inside(self, conditions: Conditions) -> int:
        bits = self.all
        for name, values in conditions.items():
            bits &= sum(map(self.columns[name].__getitem__, values))
        return bits

    def gain(self, cases: int) -> int:
        """Counts only uncovered cases of the latest window, which best predict the cases to come."""
        return (cases & self.open & self.windows[max(self.windows)]).bit_count() if self.windows else 0


class Miner:
    def __init__(self, sets: CaseSets, settings: RuleSettings) -> None:
        self._sets, self._settings = sets, settings
        self._found: dict[str, Pattern | None] = {}

    def best(self) -> Pattern | None:
        """The pattern that would add the most. Until it is `taken` or `dropped`, it stays the best."""
        sets, best = self._sets, None
        ceilings = sorted((-sets.gain(bits), truth) for truth, bits in sets.truths.items())
        for ceiling, truth in ceilings[:_MOST_DECISIONS]:
            if -ceiling <= (best.gain if best else 0):
                break
            if truth not in self._found:
                starts = [
                    s
                    for s, bits in sets.windows.items()
                    if (bits & sets.open & sets.truths[truth]).bit_count() >= _LEAST_SEARCHED
                ]
                found = (p for start in starts for p in _Search(sets, truth, start, self._settings).patterns())
                self._found[truth] = max(found, key=lambda pattern: pattern.gain, default=None)
            if (pattern := self._found[truth]) and (best is None or pattern.gain > best.gain):
                best = pattern
        return best

    def taken(self, pattern: Pattern) -> None:
        self._sets.open &= ~self._sets.inside(pattern.conditions)
        del self._found[pattern.truth]

    def dropped(self, pattern: Pattern) -> None:
        self._found[pattern.truth] = None


class _Search:
    """The search for one decision's conditions, in one window."""

    def __init__(self, sets: CaseSets, truth: str, start: float, settings: RuleSettings) -> None:
        self._sets, self._truth, self._start, self._settings = sets, truth, start, settings
        self._window = sets.windows[start]
        self._right = sets.truths[truth] & self._window
        self._wanted, self._wrong = self._right & sets.open, self._window & ~self._right
        self._tolerance = min(settings.max_false_positives, 1 - settings.consistency)
        # With this cost for an error, a value breaks even exactly when it is as consistent as a rule must be.
        self._price = settings.consistency / (1 - settings.consistency)
        self._training = self._window & ~sets.held
        useful = {
            name: {value: bits for value, bits in column.items() if bits & self._wanted}
            for name, column in sets.columns.items()
        }
        self._promise = {
            name: sorted((-self._purity(bits & self._training), value) for value, bits in column.items())
            for name, column in useful.items()
            if column
        }
        names = sorted(self._promise, key=lambda name: (sum(merit for merit, _ in self._promise[name]), name))
        self._columns = {name: useful[name] for name in names[:_MOST_ATTRIBUTES]}
        self._tallies: dict[tuple[str, int], list[tuple[str, int, float]]] = {}

    def patterns(self) -> Iterator[Pattern]:
        sets = self._sets
        for support in _SUPPORTS:
            climbed = (self._climb(seed, self._training, support, grow=True) for seed in self._seeds())
            _, conditions = max(climbed, key=lambda found: (found[0], -len(found[1])))
            held = sets.inside(conditions) & self._window & sets.held & sets.open
            right, count = (held & self._right).bit_count(), held.bit_count()
            if self._holds(right, count):
                _, conditions = self._climb(conditions, self._window, support, grow=False)
                won = sets.inside(conditions) & self._wanted
                if won.bit_count() >= LEAST_GAIN and (gain := sets.gain(won)):
                    ordered = {name: sorted(conditions[name]) for name in sorted(conditions)}
                    yield Pattern(gain, self._truth, ordered, self._start, (right, count))

    def _holds(self, right: int, count: int) -> bool:
        if lower_bound(right, count) < self._settings.consistency - _HELD_OUT_SLACK:
            return False
        chance = self._wanted.bit_count() / (self._sets.open & self._window).bit_count()
        held = self._sets.held & self._sets.open & self._window
        luck = _by_luck(right, count, (held & self._right).bit_count(), held.bit_count())
        beats_chance = chance > 1 - self._tolerance or luck < _BEYOND_CHANCE
        return beats_chance and right >= self._settings.consistency * count

    def _purity(self, cases: int) -> float:
        """Its wanted cases, discounted twice for the wrong ones among them."""
        wanted, wrong = (cases & self._wanted).bit_count(), (cases & self._wrong).bit_count()
        return wanted * (wanted / (wanted + wrong + 1)) ** 2

    def _seeds(self) -> Iterator[Conditions]:
        yield {}
        for name in self._columns:
            yield from ({name: [value]} for _, value in self._promise[name][:_SEEDS])

    def _score(self, cases: int) -> float:
        return (cases & self._wanted).bit_count() - self._price * (cases & self._wrong).bit_count()

    def _climb(self, conditions: Conditions, among: int, support: int, *, grow: bool) -> tuple[float, Conditions]:
        """Changes one condition at a time for as long as that helps. A seed is first narrowed, not replaced."""
        inside = self._sets.inside
        score = self._score(inside(conditions) & among)
        for narrowing in [grow] + [False] * _ROUNDS:
            moves = []
            for name in self._columns:
                if narrowing if name in conditions else not grow or len(conditions) == _MOST_CONDITIONS:
                    continue
                rest = {other: values for other, values in conditions.items() if other != name}
                cases = inside(rest) & among
                paying = [(value, gain) for value, right, gain in self._tally(name, cases) if right >= support]
                moves += [(sum(g for _, g in paying), rest | {name: [v for v, _ in paying]})] if paying else []
                moves += [(self._score(cases), rest)] if name in conditions else []
            better, moved = max(moves, key=lambda move: (move[0], -len(move[1])), default=(score, conditions))
            if (better, -len(moved)) > (score, -len(conditions)):
                score, conditions = better, moved
            elif not narrowing:
                break
        return score, conditions

    def _tally(self, name: str, cases: int) -> list[tuple[str, int, float]]:
        """Each value that pays within these cases, with its right cases and its gain."""
        if (name, cases) not in self._tallies:
            wanted, right, wrong = cases & self._wanted, cases & self._right, cases & self._wrong
            self._tallies[name, cases] = [
                (value, (bits & right).bit_count(), gain)
                for value, bits in self._columns[name].items()
                if (found := bits & wanted)
                and (gain := found.bit_count() - self._price * (bits & wrong).bit_count()) > 0
            ]
        return self._tallies[name, cases]
