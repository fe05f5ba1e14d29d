"""Looks at a prediction log for the traits that call for other settings."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise

from bardo_contracts.base import Model
from bardo_contracts.succession import Registration
from bardo_files.golems import LoggedGolem
from bardo_files.predictions import PredictionLog

_LEAST_OUTCOMES = 50
_LOPSIDED = 0.9
_MANY_CLASSES = 1_000
_LOW_VOLUME_PER_DAY = 50
_DAY_S = 86_400
_LOW_VOLUME = (
    "senescence.preset=low-volume",
    f"With under {_LOW_VOLUME_PER_DAY} outcomes a day, the standard grace takes weeks to run out.",
)
_ADVICE = {
    ("imbalance", "classic"): (
        "fitness.scale=balanced",
        "One class is over 90% of outcomes, so a useful model can trail the naive forecaster on accuracy.",
    ),
    ("repeating", "classic"): (
        "fitness.scale=balanced",
        "Over 90% of outcomes repeat the one before. If predictions are made far ahead, set fitness.horizon too.",
    ),
    ("repeating", "standard"): (
        "fitness.horizon=N",
        "Over 90% of outcomes repeat the one before, so the naive forecaster is hard to beat. "
        "If predictions are made N ticks ahead, it should not know the newer outcomes either.",
    ),
    ("low_volume", "classic"): _LOW_VOLUME,
    ("low_volume", "standard"): _LOW_VOLUME,
}
"""By trait and judge. The standard judge needs no setting for rare classes."""


class Suggestion(Model):
    trait: str
    set: str
    why: str
    golems: list[str]


def suggestions(log: PredictionLog, golems: Mapping[str, Registration]) -> list[Suggestion]:
    having: dict[tuple[str, str, str], list[str]] = {(trait, *advice): [] for (trait, _), advice in _ADVICE.items()}
    for golem in log.golems:
        for trait in set(_traits(log, golem)):
            if advice := _ADVICE.get((trait, golems[golem.id].birth.judge)):
                having[trait, *advice].append(golem.id)
    return [Suggestion(trait=trait, set=it, why=why, golems=ids) for (trait, it, why), ids in having.items() if ids]


def _traits(log: PredictionLog, golem: LoggedGolem) -> Iterator[str]:
    classes = {name: Counter[object]() for name in golem.dimensions if golem.kind == "labels"}
    totals, repeats, times = Counter[str](), Counter[str](), list[float]()
    for ticks in log.batches(golem):
        stated = [*times, *(time for time in ticks.time or () if time is not None)]
        times = [min(stated), max(stated)] if stated else []
        for name, counts in classes.items():
            outcomes = [cell for cell in (ticks.actual or {}).get(name, ()) if cell is not None]
            totals[name] += len(outcomes)
            repeats[name] += sum(before == after for before, after in pairwise(outcomes))
            if len(counts) < _MANY_CLASSES:
                counts.update(outcomes)
    for name, counts in classes.items():
        if totals[name] >= _LEAST_OUTCOMES and max(counts.values()) > _LOPSIDED * totals[name]:
            yield "imbalance"
        elif totals[name] >= _LEAST_OUTCOMES and repeats[name] > _LOPSIDED * totals[name]:
            yield "repeating"
    days = (times[1] - times[0]) / _DAY_S if times else 0
    if days >= 1 and golem.rows / days < _LOW_VOLUME_PER_DAY:
        yield "low_volume"
