"""Turns the owner's wishes into all that is fixed at a birth."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from bardo_contracts.errors import Refused
from bardo_contracts.objectives import MEASURABLE, Objective
from bardo_contracts.settings import SCALES, FitnessSettings, Settings
from bardo_contracts.succession import Birth, Dimension, Summon
from bardo_contracts.tasks import Judge, Task
from bardo_contracts.ticks import DEFAULT_DIMENSION, Kind
from bardo_contracts.values import checked_id, quoted

# Weight and rate. Gas patterns turn over in minutes and protocols in weeks, so each has its own pace.
MARKET = {
    "price_direction": (0.35, 0.02),
    "volatility_regime": (0.25, 0.005),
    "yield_trend": (0.20, 0.003),
    "gas_condition": (0.10, 0.05),
    "protocol_state": (0.10, 0.001),
}


class _LastSettings:
    """Golems that are born together ask for the same settings, which are most of a birth's cost."""

    _last: tuple[Settings, str, Settings, Judge] | None = None

    def settled(self, defaults: Settings, changes: Mapping[str, Any]) -> tuple[Settings, Judge]:
        last, asked = self._last, repr(changes)
        if last is None or last[0] is not defaults or last[1] != asked:
            settings = defaults.changed(changes, defaults)
            last = self._last = defaults, asked, settings, judge_for(settings)
        return last[2:]


_LAST = _LastSettings()


@cache
def todays_defaults() -> Settings:
    return Settings()


def conceive(golem: str, wish: Summon, predecessor: Birth | None, defaults: Settings) -> Birth:
    settings, judge = _LAST.settled(defaults, wish.settings)
    kind = _kind(wish.kind, settings.fitness)
    declared = None if wish.kind == "numbers" and not wish.exactly else wish.kind
    task: Task | None = "probabilities" if settings.fitness.positive else declared
    task = task or (kind if kind in ("score", "pnl") else None)
    birth = Birth(
        golem=checked_id(golem),
        lineage=predecessor.lineage if predecessor else checked_id(wish.lineage or golem, "lineage"),
        generation=predecessor.generation + 1 if predecessor else 0,
        predecessor=predecessor.golem if predecessor else None,
        archetype=wish.archetype,
        strategy=wish.strategy,
        kind=kind,
        scale=settings.fitness.scale or SCALES[kind][0],
        dimensions=_dimensions(wish.dimensions, kind, settings.fitness),
        funding=wish.funding,
        seed=wish.seed,
        settings=settings,
        equip=wish.equip,
        by=wish.by,
        judge=judge,
        task=task if judge == "standard" else None,
    )
    check_objectives(birth, settings)
    return birth


def check_objectives(birth: Birth, settings: Settings) -> None:
    possible = [birth.task] if birth.task else {birth.kind, "probabilities", "numbers"}
    for objective in map(Objective.parse, settings.fitness.objectives or ()):
        if birth.judge == "classic":
            raise Refused("objectives need the standard judge, and this golem has the classic one")
        if not {*possible} & {*(tasks := MEASURABLE[objective.measure].tasks)}:
            raise Refused(f"{objective} is an objective for {' or '.join(tasks)}, not for {birth.task or birth.kind}")
        if len(birth.dimensions) > 1 and objective.measure != "accuracy":
            raise Refused(f"{objective} cannot be measured over several dimensions; only accuracy can")


def judge_for(settings: Settings) -> Judge:
    if settings.fitness.judge == "standard" and settings.fitness.scale:
        raise Refused("fitness.scale is a setting of the classic judge; leave out one of it and fitness.judge")
    return settings.fitness.judge or settings.implied_judge()


def _kind(declared: Task | None, settings: FitnessSettings) -> Kind:
    if settings.positive and declared in ("score", "pnl"):
        raise Refused(f"fitness.positive names the outcome that a probability is of, and {declared} has none")
    if declared == "probabilities":
        # Intake takes outcomes that are words only as labels.
        declared = "labels" if settings.positive else "numbers"
    kinds = [kind for kind, scales in SCALES.items() if settings.scale in (None, *scales)]
    if declared and declared not in kinds:
        choices = " or ".join(SCALES[declared])
        raise Refused(f"the scale {settings.scale} cannot score a golem that reports {declared}; use {choices}")
    return declared or kinds[0]


def _dimensions(names: list[str], kind: Kind, settings: FitnessSettings) -> list[Dimension]:
    if kind in ("score", "pnl"):
        if names:
            raise Refused(f"a golem that reports {kind} has no dimensions")
        return []
    names = names or (list(MARKET) if settings.preset == "market" else [DEFAULT_DIMENSION])
    if len(set(names)) < len(names):
        raise Refused("a dimension is named twice")
    if strangers := {*settings.weights, *settings.rates} - {*names}:
        raise Refused(f"a weight or rate is set for {quoted(min(strangers))}, which is not a dimension")
    foreign = [name for name in names if name not in MARKET]
    if foreign and settings.preset == "market":
        raise Refused(f"the market preset has no dimension {quoted(foreign[0])}; it has {', '.join(MARKET)}")
    preset = {} if foreign or settings.preset == "equal" else MARKET
    dimensions = []
    for name in names:
        weight, rate = preset.get(checked_id(name, "dimension"), (1.0, settings.fast_rate))
        weight, rate = settings.weights.get(name, weight), settings.rates.get(name, rate)
        dimensions.append(Dimension(name=name, weight=weight, rate=rate))
    return dimensions
