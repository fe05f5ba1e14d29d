"""What thanatopsis listens to."""

from bardo_contracts.base import Event
from bardo_contracts.corrections import SealReconsidered, TestamentReconsidered
from bardo_contracts.curator import GrimoireSealed
from bardo_contracts.thanatopsis import (
    DeathAccepted,
    LastWords,
    LifeReviewed,
    Proceed,
    Progress,
    ReadTestament,
    Settled,
    TestamentWritten,
)
from bardo_runtime import Context, Environment, Outcome, Service
from bardo_thanatopsis import past, phases
from bardo_thanatopsis.erased import without_erased
from bardo_thanatopsis.phases import Dying


def _next_step(dying: Dying) -> tuple[str, Proceed]:
    from bardo_thanatopsis.commentary import consult

    sealed, settled, checks = dying.sealed, dying.settled, None
    if not (dying.phase == "settlement" and sealed and settled):
        return dying.golem, Proceed(phase=dying.phase)
    if settled.lessons or sealed.unchecked:
        from bardo_thanatopsis.checking import check

        checks = check(sealed, settled)
    return dying.golem, Proceed(phase=dying.phase, commentary=consult(sealed), checks=checks)


def build(environment: Environment) -> Service[Dying]:
    service = Service("thanatopsis", Dying, partitioned=True)
    service.fold(DeathAccepted, Settled, LifeReviewed, TestamentWritten, TestamentReconsidered)(phases.evolve)
    service.tag(TestamentWritten)(lambda written: [written.golem])
    service.announce(TestamentWritten)
    service.chore(phases.due, _next_step)
    service.on(GrimoireSealed)(lambda context, sealed: [phases.accept(sealed)])
    service.command(LastWords)(lambda context, it: Outcome(phases.hear(context.key, context.state, it, context.time)))
    service.command(Proceed)(past.proceed)
    service.command(Proceed, logic=2)(lambda context, step: Outcome(phases.proceed(context.state, step, context.time)))

    @service.on(SealReconsidered)
    def reconsider(context: Context[Dying], news: SealReconsidered) -> list[Event]:
        assert context.followed
        return phases.reconsider(context.states[news.golem], news, context.followed.header)

    @service.query(ReadTestament)
    def read(context: Context[Dying], request: ReadTestament) -> Progress:
        if (dying := context.state) is None or dying.reinstated:
            return Progress()
        written = [event.testament for event in context.history([context.key]) if isinstance(event, TestamentWritten)]
        testament = without_erased(written[-1]) if dying.testament_event else None
        return Progress(phase=dying.phase, deadline=dying.deadline, testament=testament, event=dying.testament_event)

    return service
