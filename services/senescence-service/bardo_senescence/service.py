"""What senescence listens to. Once a golem is dead, nothing about it is decided again."""

from collections.abc import Iterator

from bardo_contracts.base import Event
from bardo_contracts.fitness import EndReached, ScoringBegan, ScoringRetuned, StudyScored, TicksScored
from bardo_contracts.senescence import (
    Aged,
    AllVitals,
    ClocksRetuned,
    ClocksStarted,
    DeathAdvised,
    Died,
    ListVitals,
    StageChanged,
    Studied,
)
from bardo_runtime import Context, Environment, Service
from bardo_senescence import census, clocks, dice, mortal
from bardo_senescence.mortal import Mortal


def build(environment: Environment) -> Service[Mortal]:
    return build_with(dice.keyring(environment.secret_key))


def build_with(keyring: dice.Keyring) -> Service[Mortal]:
    service = Service("senescence", Mortal, partitioned=True)
    service.fold(ClocksStarted, ClocksRetuned, Aged, Studied, StageChanged, DeathAdvised, Died)(mortal.evolve)
    service.announce(StageChanged, DeathAdvised, Died)
    service.gauge("golems", "Golems in each stage.", census.stages, by="stage")
    service.gauge("golems_by_phase", "Living golems in each phase of vitality.", census.phases, by="phase")
    service.counter("deaths", "Deaths since the clade began.", census.deaths, by="cause")
    service.on(ScoringBegan)(lambda context, began: [mortal.start(began, keyring)])

    @service.on(ScoringRetuned)
    def retune(context: Context[Mortal], retuned: ScoringRetuned) -> Iterator[Event]:
        if not context.states[retuned.golem].death:
            yield ClocksRetuned(**dict(retuned))

    @service.on(TicksScored)
    def age(context: Context[Mortal], scored: TicksScored) -> list[Event]:
        golem = context.states[scored.golem]
        return [] if golem.death else clocks.age(golem, scored, keyring)

    @service.on(StudyScored)
    def pass_on(context: Context[Mortal], study: StudyScored) -> Iterator[Event]:
        golem = context.states[study.golem]
        if not golem.death:
            yield Studied(**dict(study), age=golem.age, stage=golem.clock.stage, phase=golem.clock.phase)

    @service.on(EndReached)
    def end(context: Context[Mortal], reached: EndReached) -> list[Event]:
        golem = context.states[reached.golem]
        return [] if golem.death else [mortal.end(golem, reached, keyring)]

    @service.query(ListVitals)
    def list_vitals(context: Context[Mortal], request: ListVitals) -> AllVitals:
        return AllVitals(golems={golem: mortal.view(one) for golem, one in context.selected(request).items()})

    return service
