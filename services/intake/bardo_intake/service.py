"""What intake listens to."""

from collections.abc import Iterator

from bardo_contracts.errors import Refused
from bardo_contracts.intake import (
    Activities,
    AdvanceClock,
    CheckReport,
    DeathHeard,
    EndRequested,
    Kill,
    LifeOpened,
    ListActivity,
    Quit,
    Receipt,
    Report,
    SettingsApplied,
    Study,
    StudyAdmitted,
    TicksAdmitted,
    WentSilent,
)
from bardo_contracts.senescence import Died
from bardo_contracts.succession import GolemBorn, KnowledgeOffered, SettingsChanged
from bardo_contracts.traces import RecordTraces, TracesAdmitted
from bardo_contracts.values import quoted
from bardo_intake import admission, life, traces
from bardo_intake.life import Life
from bardo_runtime import Context, Environment, Outcome, Service

_CLOCK_EVERY_S = 60


def _born(context: Context[Life]) -> Life:
    if context.state is None:
        raise Refused(f"no golem {quoted(context.key)} has been born; summon it first", "unborn")
    return context.state


def build(environment: Environment) -> Service[Life]:
    service = Service("intake", Life, partitioned=True)
    service.fold(LifeOpened, TicksAdmitted, StudyAdmitted, SettingsApplied, EndRequested, DeathHeard, WentSilent)(
        life.evolve
    )
    service.fold(TracesAdmitted)(life.evolve)
    service.tag(TracesAdmitted)(traces.tags)
    service.tag(TicksAdmitted)(admission.tags)
    service.every(_CLOCK_EVERY_S, lambda now: AdvanceClock(now=now))

    @service.on(GolemBorn)
    def open_life(context: Context[Life], born: GolemBorn) -> Iterator[LifeOpened]:
        yield LifeOpened(golem=born.golem, seq=0, settings_version=0, birth=born.birth)

    @service.on(SettingsChanged)
    def apply_settings(context: Context[Life], changed: SettingsChanged) -> Iterator[SettingsApplied]:
        yield life.apply_settings(_born(context), changed)

    @service.on(KnowledgeOffered)
    def offer(context: Context[Life], offered: KnowledgeOffered) -> Iterator[StudyAdmitted]:
        yield StudyAdmitted(**dict(offered) | _born(context).next_place())

    @service.command(Study, restate=lambda it: Study(lessons=it.lessons, evidence=it.evidence, retracted=it.retracted))
    def study(context: Context[Life], request: Study) -> Outcome:
        place = _born(context).next_place()
        return Outcome([StudyAdmitted(**place, **dict(request))] if any(dict(request).values()) else [])

    @service.on(Died)
    def hear_death(context: Context[Life], died: Died) -> Iterator[DeathHeard]:
        yield DeathHeard(golem=died.golem, death=died.death(context.event_id))

    @service.command(Report, restate=lambda admitted: Report(ticks=admitted.ticks))
    def report(context: Context[Life], request: Report) -> Outcome:
        now_s = context.time.timestamp()
        return Outcome(*admission.admit(_born(context), request.ticks, context.history, now_s))

    @service.command(RecordTraces)
    def record_traces(context: Context[Life], request: RecordTraces) -> Outcome:
        return Outcome(*traces.admit(_born(context), request, context.history, context.time.timestamp()))

    @service.query(CheckReport)
    def check(context: Context[Life], request: CheckReport) -> Receipt:
        return admission.admit(_born(context), request.ticks, context.history, context.time.timestamp())[1]

    def end(context: Context[Life], request: Kill | Quit) -> Outcome:
        return Outcome(life.end(_born(context), request))

    service.command(Kill)(end)
    service.command(Quit)(end)

    @service.command(AdvanceClock)
    def advance_clock(context: Context[Life], request: AdvanceClock) -> Outcome:
        # One row dated in the future must not silence a whole clade.
        return Outcome(list(life.notice_silence(context.states, min(request.now, context.time))))

    @service.query(ListActivity)
    def list_activity(context: Context[Life], request: ListActivity) -> Activities:
        return Activities(golems={golem: life.activity(one) for golem, one in context.selected(request).items()})

    return service
