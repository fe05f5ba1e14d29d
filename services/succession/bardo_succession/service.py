"""What succession listens to."""

from collections.abc import Iterator

from bardo_contracts.senescence import Died
from bardo_contracts.succession import (
    ChangeSettings,
    DeathRegistered,
    GolemBorn,
    ListRegistrations,
    Registration,
    Registrations,
    SettingsChanged,
    Succeed,
    SuccessionDecided,
    Summon,
)
from bardo_runtime import Context, Environment, Outcome, Service
from bardo_succession import register


def build(environment: Environment) -> Service[Registration]:
    service = Service("succession", Registration)
    service.fold(GolemBorn, SettingsChanged, DeathRegistered, SuccessionDecided)(register.evolve)

    @service.command(Summon)
    def summon(context: Context[Registration], wish: Summon) -> Outcome:
        return Outcome(*register.summon(context.states, context.key, wish))

    @service.command(Succeed)
    def succeed(context: Context[Registration], wish: Succeed) -> Outcome:
        return Outcome(*register.succeed(context.states, context.key, wish))

    @service.command(ChangeSettings)
    def change_settings(context: Context[Registration], wish: ChangeSettings) -> Outcome:
        return Outcome(register.change_settings(context.states, context.key, wish))

    @service.on(Died)
    def register_death(context: Context[Registration], died: Died) -> Iterator[DeathRegistered]:
        yield DeathRegistered(golem=died.golem, death=died.death(context.event_id))

    @service.query(ListRegistrations)
    def list_registrations(context: Context[Registration], request: ListRegistrations) -> Registrations:
        return Registrations(golems=context.selected())

    return service
