"""A golem under the clocks: its state and fold, and the decisions at the two ends of its life."""

from typing import Any

from bardo_contracts.base import LifeEvent, Model
from bardo_contracts.fitness import EndReached, Figures, ScoringBegan
from bardo_contracts.runtime import Header
from bardo_contracts.senescence import (
    Aged,
    Clock,
    ClocksRetuned,
    ClocksStarted,
    DeathAdvised,
    Died,
    StageChanged,
    Studied,
    Vitals,
)
from bardo_contracts.settings import Settings, Shared
from bardo_contracts.succession import Death
from bardo_senescence.dice import Keyring
from bardo_senescence.vitality import phase_of, vitality


class Mortal(Model):
    golem: str
    funding: float | None
    seed: int | None
    commitment: str
    settings: Shared[Settings]
    clock: Clock
    age: int = 0
    studies: bool = False
    """Whether it has a Grimoire with anything in it."""
    regime_ticks: dict[str, int] = {}
    advised: list[Death] = []
    death: Death | None = None
    final: Figures | None = None

    def secret(self, keyring: Keyring) -> str | None:
        """Null if the clade key has been lost since the birth."""
        dice = keyring(self.golem, self.seed)
        return dice.secret if dice.commitment == self.commitment else None


def evolve(
    mortal: Mortal,
    event: ClocksStarted | ClocksRetuned | Aged | Studied | StageChanged | DeathAdvised | Died,
    header: Header,
) -> Mortal:
    changes: dict[str, Any]
    match event:
        case ClocksStarted():
            return Mortal(**{name: value for name, value in event if name in Mortal.model_fields})
        case ClocksRetuned(settings=settings):
            changes = {"settings": settings}
        case Studied():
            changes = {"studies": True}
        case Aged(age=age, clock=clock, regime_ticks=regime_ticks):
            changes = {"age": age, "clock": clock, "regime_ticks": mortal.regime_ticks | (regime_ticks or {})}
        case StageChanged(stage=stage):
            recovered = stage == "healthy"
            changes = {
                "advised": [a for a in mortal.advised if a.understudy or not (recovered and a.cause == "epistemic")]
            }
        case DeathAdvised():
            standing = [a for a in mortal.advised if not (a.understudy and event.upstaging)]
            changes = {"advised": [*standing, event.death(header.id)]}
        case Died(clock=clock, figures=figures):
            changes = {"age": event.age, "clock": clock, "death": event.death(header.id), "final": figures}
    return mortal.model_copy(update=changes)


def place_of(event: LifeEvent) -> dict[str, Any]:
    return {"golem": event.golem, "seq": event.seq, "settings_version": event.settings_version}


def start(began: ScoringBegan, keyring: Keyring) -> ClocksStarted:
    birth = began.birth
    value = vitality(Figures().fitness, 1.0 if birth.funding else None, 0, birth.settings.vitality)
    return ClocksStarted(
        **place_of(began),
        origin=birth.origin(),
        funding=birth.funding,
        seed=birth.seed,
        settings=birth.settings,
        clock=Clock(phase=phase_of(value), vitality=value, balance=birth.funding),
        commitment=keyring(birth.golem, birth.seed).commitment,
    )


def end(mortal: Mortal, reached: EndReached, keyring: Keyring) -> Died:
    """A requested end is no clock's verdict, so it holds in advisory mode too."""
    return Died(
        **place_of(reached),
        cause=reached.cause,
        rule="request",
        tick=reached.figures.tick,
        age=reached.figures.ticks,
        figures=reached.figures,
        clock=mortal.clock.model_copy(update={"stage": "dead"}),
        note=reached.note,
        by=reached.by,
        secret=mortal.secret(keyring),
    )


def view(mortal: Mortal) -> Vitals:
    return Vitals(clock=mortal.clock, age=mortal.age, death=mortal.death, final=mortal.final, advised=mortal.advised)
