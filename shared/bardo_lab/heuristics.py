"""What a learner knows, as records that a person can read and an heir can adopt one by one."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Condition(NamedTuple):
    """A test of one feature or, with `was`, of a dimension's latest known outcome.

    A missing value passes no test.
    """

    name: str
    test: Literal["is", "above", "at most", "was"]
    value: str | float

    def holds(self, features: Mapping[str, str | float | None], last: Mapping[str, str | None]) -> bool:
        found = (last if self.test == "was" else features).get(self.name)
        if self.test in ("is", "was"):
            return found == self.value
        if found is None or isinstance(found, str):
            return False
        return (found > float(self.value)) == (self.test == "above")

    @property
    def text(self) -> str:
        value = self.value if isinstance(self.value, str) else repr(self.value).removesuffix(".0")
        if self.test == "was":
            return f"the last {self.name} was {value}"
        if self.test == "is":
            return f"{self.name} is {value}"
        return f"{self.name} is {self.test} {value}"


def claim_id(dimension: str, conditions: tuple[Condition, ...], label: str | None) -> str:
    """The same claim has the same id in every learner, whatever evidence each has for it."""
    tests = sorted(
        json.dumps([name, test, value if isinstance(value, str) else value + 0.0]) for name, test, value in conditions
    )
    return "h-" + hashlib.sha256(json.dumps([dimension, tests, label]).encode()).hexdigest()[:16]


@dataclass(frozen=True, slots=True)
class Heuristic:
    """When all `conditions` hold, expect `label` in `dimension`. No label means "same as last time".

    `support` (the rows it was tested on) and `hit_rate` count only rows after it was formed or adopted,
    since the rows that suggested it would flatter it. `confidence` is the hit rate that the learner
    expects from it next, which gives recent rows more weight.
    """

    dimension: str
    conditions: tuple[Condition, ...]
    label: str | None
    support: int = 0
    hit_rate: float = 0.0
    confidence: float = 0.0

    @property
    def id(self) -> str:
        return claim_id(self.dimension, self.conditions, self.label)

    @property
    def statement(self) -> str:
        when = " and ".join(condition.text for condition in self.conditions)
        label = "the same as last time" if self.label is None else self.label
        claim = f"expect {self.dimension} to be {label}"
        return f"when {when}, {claim}" if when else claim

    @property
    def text(self) -> str:
        times = "1 time" if self.support == 1 else f"{self.support:,} times"
        record = f"right {self.hit_rate:.0%} of {times}" if self.support else "not yet tested"
        return f"{self.statement} ({record})"
