"""Decisions on events that only fitness's logic 1 wrote, when it copied turning points and did not mark them.

They serve audits, and any such event that was still unread at an upgrade.
"""

from collections.abc import Iterator

from bardo_contracts.base import Event
from bardo_contracts.fitness import EndReached, ScoringBegan, ScoringRetuned, StudyScored
from bardo_contracts.senescence import ClocksRetuned, Studied
from bardo_runtime import Context, Service
from bardo_senescence import mortal
from bardo_senescence.dice import Keyring
from bardo_senescence.mortal import Mortal


def _unmarked(context: Context[Mortal]) -> bool:
    return context.followed is not None and context.followed.header.logic == 1


def register(service: Service[Mortal], keyring: Keyring) -> None:
    service.fold(Studied)(lambda golem, studied, header: golem.model_copy(update={"studies": True}))
    service.on(ScoringBegan)(lambda context, began: [mortal.start(began.birth, keyring)] if _unmarked(context) else [])

    @service.on(ScoringRetuned)
    def retune(context: Context[Mortal], retuned: ScoringRetuned) -> Iterator[Event]:
        if _unmarked(context) and not context.states[retuned.golem].death:
            yield ClocksRetuned(**dict(retuned))

    @service.on(StudyScored)
    def copy_study(context: Context[Mortal], study: StudyScored) -> Iterator[Event]:
        if not (golem := context.states[study.golem]).death:
            yield Studied(**dict(study), age=golem.age, stage=golem.clock.stage, phase=golem.clock.phase)

    @service.on(EndReached)
    def end(context: Context[Mortal], reached: EndReached) -> Iterator[Event]:
        if not (golem := context.states[reached.golem]).death:
            yield mortal.end(golem, reached, reached.figures, keyring)
