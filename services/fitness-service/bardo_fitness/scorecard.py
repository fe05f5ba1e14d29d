"""A golem's scorecard: its fold, and the decision that scores newly admitted ticks."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from bardo_contracts.base import Event, LifeEvent, Model
from bardo_contracts.fitness import (
    TREND_TICKS,
    DeclineCleared,
    DeclineWarned,
    Figures,
    FirstDecline,
    Notice,
    Score,
    ScoringBegan,
    ScoringReached,
    ScoringRetuned,
    Span,
    TicksScored,
    Totals,
    Upstaging,
    VariedAgain,
    WentConstant,
)
from bardo_contracts.intake import COMPLETED, PENDING, SCORED, EndRequested, LifeOpened, SettingsApplied, TicksAdmitted
from bardo_contracts.runtime import Header, Reference
from bardo_contracts.settings import DeclineSettings, FitnessSettings, Scale, Shared, UnderstudySettings
from bardo_contracts.succession import Dimension
from bardo_contracts.ticks import Kind, Ticks
from bardo_fitness import gaps, measuring, series
from bardo_fitness.measuring import Batch
from bardo_fitness.memory import DimensionMemory, Memory, RegimeMemory, difference, freeze, patched, thaw
from bardo_fitness.understudies import Audition

MAX_REGIMES = 256
OTHER_REGIMES = "(other)"
_MEASURE = {
    "labels": measuring.labels,
    "numbers": measuring.numbers,
    "score": measuring.score,
    "pnl": measuring.pnl,
}


class Scorecard(Model):
    kind: Kind
    scale: Scale
    dimensions: list[Dimension]
    settings: Shared[FitnessSettings]
    decline: Shared[DeclineSettings]
    understudies: Shared[UnderstudySettings]
    totals: Totals = Totals()
    figures: Figures = Figures()
    latest_fitness: list[float] = [0.5] * TREND_TICKS
    first_decline: FirstDecline | None = None
    memory: dict[str, Any] = {}


def evolve(card: Scorecard, event: ScoringBegan | ScoringRetuned | TicksScored, header: Header) -> Scorecard:
    match event:
        case ScoringBegan(birth=birth):
            return Scorecard(
                kind=birth.kind,
                scale=birth.scale,
                dimensions=birth.dimensions,
                settings=birth.settings.fitness,
                decline=birth.settings.decline,
                understudies=birth.settings.understudies,
            )
        case ScoringRetuned(settings=settings):
            parts = {"settings": settings.fitness, "decline": settings.decline, "understudies": settings.understudies}
            return card.model_copy(update=parts)
        case TicksScored():
            totals = event.totals_after(len(event.tick))
            return card.model_copy(
                update={
                    "totals": totals,
                    "figures": event.figures_after(len(event.tick), totals),
                    "latest_fitness": (card.latest_fitness + event.fitness[-TREND_TICKS:])[-TREND_TICKS:],
                    "first_decline": event.first_decline,
                    "memory": patched(card.memory, event.carry),
                }
            )


def reach(card: Scorecard | None, event: LifeEvent, reference: Reference) -> list[Event]:
    """Takes from a turning point what scoring needs, and marks its place among the scores."""
    figures, own = card.figures if card else Figures(), list[Event]()
    match event:
        case LifeOpened(birth=birth):
            own = [ScoringBegan(**event.place(), birth=birth)]
        case SettingsApplied(settings=settings):
            own = [ScoringRetuned(**event.place(), settings=settings)]
        case EndRequested(pending=pending):
            figures = figures.model_copy(update={"pending": pending})
    return [*own, ScoringReached(**event.place(), input=reference, figures=figures)]


def score(card: Scorecard, admitted: TicksAdmitted) -> list[Event]:
    ticks = admitted.ready()
    if ticks is None:
        return []
    count, age, memory = len(ticks.tick), card.totals.ticks, thaw(card.memory)
    for dimension in card.dimensions:
        if dimension.name not in memory.dimensions:
            memory.dimensions[dimension.name] = DimensionMemory()
    regimes = _regimes(memory, ticks)
    batch = Batch(ticks, age, list(series.runs(regimes, count)), card.scale, card.dimensions, card.settings)
    measured = _MEASURE[card.kind](memory, batch)
    too_young = max(0, min(count, card.settings.min_ticks - 1 - age))
    place = admitted.place()
    notices = [
        *_declines(memory, batch, measured.accuracy, card.decline, place),
        *_constants(memory, batch, place),
    ]
    notices.sort(key=lambda notice: notice.age)
    warnings = [FirstDecline(age=n.age, tick=n.tick) for n in notices if isinstance(n, DeclineWarned)]
    # These columns were computed from validated input, so they are not checked again.
    scored = TicksScored.model_construct(
        None,
        **place,
        before=card.totals,
        tick=ticks.tick,
        fitness=[0.5] * too_young + measured.fitness[too_young:],
        accuracy=measured.accuracy,
        naive=measured.naive,
        measures=measured.measures,
        domains=measured.domains,
        confidence=ticks.confidence,
        regime=regimes,
        pnl=ticks.pnl,
        cited=ticks.cited,
        warned=[warning.age for warning in warnings] or None,
        upstaged=list(_upstagings(memory, batch, card.understudies)) or None,
        balance=ticks.balance,
        time=[admitted.received if t is None else t for t in ticks.time] if ticks.time else admitted.received,
        pending=_pending(admitted),
        earlier_fitness=card.latest_fitness[:count],
        first_decline=card.first_decline or next(iter(warnings), None),
        min_ticks=card.settings.min_ticks,
        failing_below=card.settings.failing_below,
        carry=difference(card.memory, freeze(memory), count),
    )
    return [*notices, scored]


def view(card: Scorecard) -> Score:
    regimes, dimensions = card.memory.get("regimes", {}), card.memory.get("dimensions", {})
    return Score(
        figures=card.figures,
        declining=sorted(name for name, regime in regimes.items() if "warned_ticks" in regime["decline"]),
        constant=sorted(name for name, dimension in dimensions.items() if dimension["constancy"]["stuck"]),
    )


def _regimes(memory: Memory, ticks: Ticks) -> list[str] | None:
    """Each tick's regime. Past the limit new ones share a name, so that a unique tag buys no grace."""
    names = {}
    for tag in dict.fromkeys(ticks.regime or (None,)):
        name = tag or ""
        if name and name not in memory.regimes and len(memory.regimes) >= MAX_REGIMES:
            name = OTHER_REGIMES
        if name not in memory.regimes:
            memory.regimes[name] = RegimeMemory()
        names[tag] = name
    return [names[tag] for tag in ticks.regime] if ticks.regime else None


def _pending(admitted: TicksAdmitted) -> list[int] | int:
    """How many ticks were pending when each one was scored."""
    if admitted.fates is None:
        return admitted.pending_before
    changes = accumulate((fate == PENDING) - (fate == COMPLETED) for fate in admitted.fates)
    pairs = zip(admitted.fates, changes, strict=True)
    return [admitted.pending_before + change for fate, change in pairs if fate in (SCORED, COMPLETED)]


def _at(batch: Batch, i: int, place: dict[str, Any]) -> dict[str, Any]:
    return place | {"tick": batch.ticks.tick[i], "age": batch.age + i + 1}


def _declines(
    memory: Memory, batch: Batch, accuracy: list[float], settings: DeclineSettings, place: dict[str, Any]
) -> Iterator[Notice]:
    ticks, timed = batch.ticks, bool(batch.ticks.time) and None not in (batch.ticks.time or ())
    moments: Sequence[Any] = ticks.time or () if timed else ticks.tick
    if not timed and str in map(type, moments):
        moments = range(batch.age + 1, batch.age + 1 + len(accuracy))
    for regime, start, stop in batch.runs:
        for alarm in memory.regimes[regime].decline.watch(accuracy, moments, start, stop, settings):
            if alarm.what != "warned":
                yield DeclineCleared(**_at(batch, alarm.at, place), regime=regime, why=alarm.what)
                continue
            yield DeclineWarned(
                **_at(batch, alarm.at, place),
                regime=regime,
                usual_accuracy=alarm.usual,
                recent_accuracy=alarm.recent,
                recent_ticks=alarm.recent_ticks,
                span=Span(axis="time" if timed else "tick", start=alarm.onset, end=moments[alarm.at]),
            )


def _upstagings(memory: Memory, batch: Batch, settings: UnderstudySettings) -> Iterator[Upstaging]:
    if not (settings.enabled and batch.ticks.understudies):
        return
    memory.audition, memory.yardsticks = memory.audition or Audition(), memory.yardsticks or {}
    for i, differences in gaps.by_tick(memory.yardsticks, batch):
        age = batch.age + i + 1
        if proof := memory.audition.watch(differences, age, batch.ticks.tick[i], settings.false_deaths):
            yield Upstaging(
                age=age,
                understudy=proof.understudy,
                evidence=proof.evidence,
                needed=1 / settings.false_deaths,
                since=proof.record.since,
                won=proof.record.won,
                lost=proof.record.lost,
            )


def _constants(memory: Memory, batch: Batch, place: dict[str, Any]) -> Iterator[Notice]:
    for dimension in batch.dimensions:
        name, predicted = dimension.name, batch.cells("predicted", dimension)
        constancy = memory.dimensions[name].constancy
        for i, run in constancy.watch(predicted, batch.cells("actual", dimension), batch.settings.constant_ticks):
            if run:
                stuck = "" if predicted[i] is None else predicted[i]
                yield WentConstant(**_at(batch, i, place), dimension=name, predicted=stuck, run_ticks=run)
            else:
                yield VariedAgain(**_at(batch, i, place), dimension=name)
