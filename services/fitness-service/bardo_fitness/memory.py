"""What the scorer remembers of a golem between batches, and how an event records the part that changed.

Recording the change lets the fold restore the memory without scoring anything twice.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from bardo_fitness.constancy import Constancy
from bardo_fitness.decline import Baseline, Decline
from bardo_fitness.errors import Contest, RSquared
from bardo_fitness.naive import Forecaster
from bardo_fitness.scales import Level, Profit, Recalls, Skill
from bardo_fitness.understudies import Audition
from bardo_fitness.yardstick import Yardstick

T = TypeVar("T")
Json = dict[str, Any]


@dataclass(slots=True)
class DimensionMemory:
    forecaster: Forecaster = field(default_factory=Forecaster)
    constancy: Constancy = field(default_factory=Constancy)
    fitness: float = 0.5
    recalls: Recalls | None = None
    contest: Contest | None = None
    r2: RSquared | None = None


@dataclass(slots=True)
class RegimeMemory:
    """Kept for each regime, so that a hard season is compared only with itself."""

    skill: Skill = field(default_factory=Skill)
    decline: Decline = field(default_factory=lambda: Decline(Baseline()))
    level: Level | None = None


@dataclass(slots=True)
class Memory:
    dimensions: dict[str, DimensionMemory] = field(default_factory=dict)
    regimes: dict[str, RegimeMemory] = field(default_factory=dict)
    level: Level = field(default_factory=Level)
    lead: float = 0.0
    raw: float = 0.5
    profit: Profit | None = None
    wins: list[float] = field(default_factory=list)
    audition: Audition | None = None
    yardsticks: dict[str, Yardstick] | None = None


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def thaw(frozen: Json, kind: type[T]) -> T:
    """A private copy that a decision may change."""
    copy: T = _adapter(kind).validator.validate_python(frozen)
    return copy


def freeze(memory: object) -> Json:
    frozen: Json = _adapter(type(memory)).serializer.to_python(memory, exclude_none=True)
    return frozen


def difference(old: Json, new: Json, ticks: int) -> Json:
    """A JSON merge patch. A window that slid by `ticks` is given as how much to keep and what to add."""
    patch: Json = {} if old.keys() <= new.keys() else dict.fromkeys(sorted(old.keys() - new.keys()))
    for name, value in new.items():
        if (before := old.get(name)) == value:
            continue
        if type(value) is dict and type(before) is dict:
            value = difference(before, value, ticks)
        elif type(value) is list and before and (keep := len(value) - ticks) > 0 and before[-keep:] == value[:keep]:
            value = {"keep": keep, "add": value[keep:]}
        patch[name] = value
    return patch


def patched(old: Json, patch: Json) -> Json:
    new = old.copy()
    for name, value in patch.items():
        before = old.get(name)
        if value is None:
            del new[name]
        elif type(value) is dict and type(before) is list:
            new[name] = before[-value["keep"] :] + value["add"]
        elif type(value) is dict and type(before) is dict:
            new[name] = patched(before, value)
        else:
            new[name] = value
    return new
