"""Which rule answers a case. The client and the rules service share this, so they cannot disagree."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from bardo_contracts.rules import Rule
from bardo_contracts.traces import spelling


class Rulebook:
    """One task's rules, indexed so that a look-up does not visit them: each rule is a bit."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules = list(rules)
        self._all = (1 << len(self._rules)) - 1
        self._index: dict[str, tuple[int, dict[str | None, int]]] = {}
        for place, rule in enumerate(self._rules):
            for name, values in rule.conditions.items():
                indifferent, accepting = self._index.get(name) or (self._all, {})
                for value in values:
                    accepting[value] = accepting.get(value, 0) | 1 << place
                self._index[name] = indifferent & ~(1 << place), accepting

    def covers(self, attributes: Mapping[str, str]) -> int:
        """Non-zero if any rule does. The attributes must be `canonical`."""
        bits = self._all
        for name, (indifferent, accepting) in self._index.items():
            bits &= indifferent | accepting.get(attributes.get(name), 0)
        return bits

    def covering(self, attributes: Mapping[str, str]) -> list[Rule]:
        bits, found = self.covers(attributes), []
        while bits:
            place = bits.bit_length() - 1
            found.append(self._rules[place])
            bits ^= 1 << place
        return found


class Ruling(NamedTuple):
    rule: Rule | None
    settled_by: str


def resolve(rules: Sequence[Rule], golem: str, *, shared: bool = False) -> Ruling:
    """The fixed order: the latest proof, the higher confidence, the golem's own rule, and else no rule at all.

    For a decision about `shared` state, a clade rule comes before all of that.
    """
    rules = [rule for rule in rules if golem not in rule.flagged_by and (shared or golem not in rule.dissenters)]
    if len(rules) < 2:
        return Ruling(rules[0] if rules else None, "no rival in force")
    steps: dict[str, Callable[[Rule], Any]] = {
        "shared state": lambda rule: shared and rule.golem is None,
        "recency": lambda rule: rule.proven_at,
        "confidence": lambda rule: rule.confidence,
        "domain owner": lambda rule: rule.golem is not None,
    }
    for step, merit in steps.items():
        best = max(map(merit, rules))
        rules = [rule for rule in rules if merit(rule) == best]
        if len({spelling(rule.decision) for rule in rules}) == 1:
            return Ruling(min(rules, key=lambda rule: rule.id), step)
    return Ruling(None, "human")
