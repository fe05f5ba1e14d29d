"""What the daimon listens to."""

from collections.abc import Iterable, Iterator

from bardo_contracts.base import Event
from bardo_contracts.daimon import (
    AppraisalJudged,
    Appraise,
    Arc,
    Attuned,
    Felt,
    Heart,
    Mourned,
    ReadArc,
    ReadMood,
    TrustChanged,
    WentFlat,
)
from bardo_contracts.fitness import ScoringBegan, ScoringRetuned, StudyScored, TicksScored
from bardo_contracts.senescence import Died
from bardo_daimon import appraisal, feelings, psyche, validation, views
from bardo_daimon.psyche import Psyche
from bardo_runtime import Context, Environment, Service


def build(environment: Environment) -> Service[Psyche]:
    service = Service("daimon", Psyche, unhurried=True)
    service.fold(Attuned, Felt, Mourned, AppraisalJudged)(psyche.evolve)
    service.tag(Felt)(feelings.tags)
    service.announce(WentFlat, TrustChanged)
    service.on(Died)(lambda context, died: [Mourned(golem=died.golem)])
    service.command(Appraise)(lambda context, wish: validation.judge(context.state, context.key, wish))
    service.query(ReadMood)(lambda context, wish: views.mood(context.state, context.key, brief=wish.brief))

    @service.on(ScoringBegan)
    def attune(context: Context[Psyche], began: ScoringBegan) -> Iterator[Event]:
        birth, settings = began.birth, began.birth.settings.affect
        if settings.enabled:
            dead = psyche.siblings(context.states, birth.lineage, birth.archetype).dead
            yield Attuned(
                golem=birth.golem,
                lineage=birth.lineage,
                archetype=birth.archetype,
                whim=birth.golem if birth.seed is None else f"{birth.seed} {birth.generation}",
                settings=settings,
                heart=Heart(mood=settings.personality(), balance=birth.funding, mourned=dead),
            )

    @service.on(ScoringRetuned)
    def retune(context: Context[Psyche], retuned: ScoringRetuned) -> Iterator[Event]:
        own = context.state
        if own and own.attuned and own.attuned.settings != retuned.settings.affect:
            yield own.attuned.model_copy(update={"settings": retuned.settings.affect, "heart": own.heart})

    @service.on(TicksScored)
    def feel(context: Context[Psyche], scored: TicksScored) -> Iterable[Event]:
        if not ((own := context.state) and (who := own.attuned)):
            return ()
        return feelings.of_ticks(own, scored, lambda: psyche.siblings(context.states, who.lineage, who.archetype))

    @service.on(StudyScored)
    def reflect(context: Context[Psyche], study: StudyScored) -> Iterable[Event]:
        return feelings.of_study(own, study, context.history) if (own := context.state) and own.attuned else ()

    @service.query(ReadArc)
    def read_arc(context: Context[Psyche], wish: ReadArc) -> Arc:
        psyche.feeling(context.state, context.key)
        felt = (event for event in context.history([context.key]) if isinstance(event, Felt))
        pleasures = [pleasure for event in felt for pleasure in event.pleasures]
        return appraisal.arc(pleasures if wish.age is None else pleasures[: wish.age // feelings.STRETCH_TICKS])

    return service
