"""Joins what each service knows of a golem into one status."""

from datetime import UTC, datetime, timedelta

from bardo.link import Link
from bardo.reasons import reason
from bardo_contracts.base import Model
from bardo_contracts.fitness import ListScores, Score
from bardo_contracts.intake import Activity, ListActivity
from bardo_contracts.lookout import CladeDropped
from bardo_contracts.senescence import ListVitals, Phase, Stage, Vitals
from bardo_contracts.settings import Scale
from bardo_contracts.succession import Choice, Death, ListRegistrations, Registration
from bardo_contracts.values import TickId

_PAGE = 500
_EARLY_TICKS, _EARLY_EXPLORATION = 100, 0.2


class GolemStatus(Model):
    """A dead golem's figures are those of its last tick."""

    id: str
    lineage: str
    generation: int
    scale: Scale
    stage: Stage
    phase: Phase
    reason: str
    ticks: int
    accuracy: float | None
    naive_accuracy: float | None
    fitness: float
    insufficient_data: bool
    trend: float
    trail: str
    """Its fitness at every 25th tick of the last 1,000, oldest first, as one digit of tenths each."""
    peak: float | None
    peak_tick: TickId | None
    vitality: float
    measures: dict[str, float]
    domains: dict[str, float]
    failing_domains: list[str]
    brier: float | None
    regime: str | None
    balance: float | None
    pending: int
    last_seen: datetime | None
    silent: bool
    declining: bool
    declined_at: TickId | None
    constant: list[str]
    senescent_at: TickId | None
    advised: list[Death]
    """In advisory mode, the deaths that the clocks would have caused."""
    death: Death | None
    choice: Choice | None
    successor: str | None
    inherited: int
    """How many entries it was given at birth."""
    exploration: float
    """How much more than usual it should explore: 0.2 in a successor's first 100 ticks."""


class CladeStatus(Model):
    golems: list[GolemStatus]
    drops: list[CladeDropped] = []
    """The latest times that most of the clade declined at once."""


def read_status(link: Link, golem: str = "", now: datetime | None = None) -> list[GolemStatus]:
    """One golem or all. With `now`, golems from which nothing has lately arrived count as silent too."""
    found, after = read_page(link, golem, now)
    while after:
        more, after = read_page(link, now=now, after=after)
        found += more
    return sorted(found, key=lambda status: (status.lineage, status.generation, status.id))


def read_page(
    link: Link, golem: str = "", now: datetime | None = None, after: str = "", limit: int = _PAGE
) -> tuple[list[GolemStatus], str | None]:
    """The next golems in the order of their ids, and the id to go on after if there may be more."""
    (register,) = link.ask(ListRegistrations(after=after, limit=limit), golem)
    last = max(register.golems, default="")
    activity = {
        k: v for part in link.ask(ListActivity(after=after, through=last), golem) for k, v in part.golems.items()
    }
    scores = {k: v for part in link.ask(ListScores(after=after, through=last), golem) for k, v in part.golems.items()}
    vitals = {k: v for part in link.ask(ListVitals(after=after, through=last), golem) for k, v in part.golems.items()}
    found = [
        _joined(registration, activity[name], scores[name], vitals[name], now)
        for name, registration in register.golems.items()
        # A golem born a moment ago may not have reached every service.
        if name in activity and name in scores and name in vitals
    ]
    return found, last if len(register.golems) == limit and not golem else None


def _joined(
    registration: Registration, activity: Activity, score: Score, vitals: Vitals, now: datetime | None
) -> GolemStatus:
    birth, clock, alive = registration.birth, vitals.clock, vitals.death is None
    figures = vitals.final or score.figures.model_copy(update={"pending": activity.pending})
    patience = timedelta(hours=registration.settings.intake.silence_hours)
    quiet = activity.silent or (now is not None and now - activity.last_received > patience)
    silent = alive and quiet and not registration.successor
    return GolemStatus(
        **{name: value for name, value in figures if name in GolemStatus.__pydantic_fields__},
        id=birth.golem,
        lineage=birth.lineage,
        generation=birth.generation,
        scale=birth.scale,
        stage=clock.stage,
        phase=clock.phase,
        reason=reason(registration, figures, score, vitals, silent=silent),
        vitality=clock.vitality,
        last_seen=None if figures.time is None else datetime.fromtimestamp(figures.time, UTC),
        silent=silent,
        declining=alive and bool(score.declining),
        constant=score.constant if alive else [],
        senescent_at=clock.senescent_at,
        advised=vitals.advised,
        death=vitals.death,
        choice=registration.choice,
        successor=registration.successor,
        inherited=registration.inherited,
        exploration=_EARLY_EXPLORATION if alive and birth.generation and figures.ticks < _EARLY_TICKS else 0.0,
    )
