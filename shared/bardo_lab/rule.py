"""Heuristics while they are being judged, and the index that finds the ones that apply to a row."""

from collections.abc import Iterable, Iterator
from math import inf

from bardo_lab.heuristics import Condition, Heuristic, claim_id
from bardo_lab.induction import Facts, Key

MAX_RULES = 2000
# Rules that name no exact feature value must be tried on every row, so their number limits the speed.
MAX_SCANNED_RULES = 30
# A starting confidence counts as this many rows, and later evidence fades over about this many.
PRIOR_ROWS = 3
MEMORY_ROWS = 30
# A rule that has not been right for this long is worth half as much when room is short.
IDLE_ROWS = 200


class Rule:
    """`confidence` is how often it is right. `weight` is how much it adds to what the others say."""

    def __init__(self, dimension: str, conditions: tuple[Condition, ...], label: str | None, confidence: float) -> None:
        self.id = claim_id(dimension, conditions, label)
        self.dimension = dimension
        self.conditions = conditions
        self.label = label
        self.confidence = self.weight = confidence
        self.support = self.hits = self.repeats = self.useful_at = 0
        self.equals: list[tuple[Key, str | float]] = []
        self.ranges: list[tuple[Key, float, float]] = []
        for name, test, value in conditions:
            if test == "is":
                self.equals.append((name, value))
            elif test == "was":
                self.equals.append(((name,), value))
            elif test == "above":
                self.ranges.append((name, float(value), inf))
            else:
                self.ranges.append((name, -inf, float(value)))
        self.anchor = next((fact for fact in self.equals if isinstance(fact[0], str)), None)

    def record(self, hit: bool, *, repeated: bool = False) -> None:
        """`repeated` is whether repeating the last outcome was right on the same row."""
        self.support += 1
        self.hits += hit
        self.repeats += repeated
        self.confidence += (hit - self.confidence) / min(self.support + PRIOR_ROWS, MEMORY_ROWS)

    def heuristic(self) -> Heuristic:
        hit_rate = self.hits / self.support if self.support else 0.0
        return Heuristic(self.dimension, self.conditions, self.label, self.support, hit_rate, self.confidence)


def matching(rules: Iterable[Rule], facts: Facts) -> list[Rule]:
    matched = []
    # Written out, because this is the learner's hottest loop.
    for rule in rules:
        for key, expected in rule.equals:
            if facts.get(key) != expected:
                break
        else:
            for key, low, high in rule.ranges:
                value = facts.get(key)
                if not (isinstance(value, float) and low < value <= high):
                    break
            else:
                matched.append(rule)
    return matched


class RuleIndex:
    """A bounded set of rules. When it is full, the weakest and longest idle go."""

    def __init__(self) -> None:
        self._by_id: dict[str, Rule] = {}
        self._anchored: dict[tuple[Key, str | float], list[Rule]] = {}
        self._scanned: list[Rule] = []

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._by_id.values())

    def matching(self, facts: Facts) -> list[Rule]:
        candidates = self._scanned.copy()
        for fact in facts.items():
            candidates += self._anchored.get(fact, ())
        return matching(candidates, facts)

    def add(self, rule: Rule, now: int) -> None:
        """A claim that is already held keeps its own record."""
        if self._by_id.setdefault(rule.id, rule) is not rule:
            return
        rule.useful_at = now
        (self._anchored.setdefault(rule.anchor, []) if rule.anchor else self._scanned).append(rule)

        def worth(held: Rule) -> float:
            return held.weight * held.confidence / (1 + (now - held.useful_at) / IDLE_ROWS)

        if len(self._scanned) > MAX_SCANNED_RULES:
            self.discard(min(self._scanned, key=worth))
        if len(self._by_id) > MAX_RULES:
            for weak in sorted(self, key=worth)[: MAX_RULES // 10]:
                self.discard(weak)

    def discard(self, rule: Rule) -> None:
        # A delayed outcome can discard a rule that is already gone, or has been replaced by an equal one.
        if self._by_id.get(rule.id) is not rule:
            return
        del self._by_id[rule.id]
        (self._anchored[rule.anchor] if rule.anchor else self._scanned).remove(rule)
        if rule.anchor and not self._anchored[rule.anchor]:
            del self._anchored[rule.anchor]
