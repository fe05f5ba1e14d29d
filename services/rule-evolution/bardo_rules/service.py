"""What rule evolution listens to. It has one log, since a vote needs every golem's traces at one moment."""

from collections.abc import Callable
from typing import Any

from bardo_contracts.base import Event, LifeEvent, Model
from bardo_contracts.evolution import EVOLVABLE, SandboxLogged, SettingEvolved, SettingJudged, SettingRestored
from bardo_contracts.intake import DeathHeard, LifeOpened, SettingsApplied
from bardo_contracts.rule_requests import (
    Approve,
    ListRules,
    LogSandbox,
    ProposeRule,
    ProposeSetting,
    ReadRegister,
    ReadServing,
    Register,
    RequestReview,
    ReviewDue,
    RollBack,
)
from bardo_contracts.rules import RULE_CHANGES, NodeTuned
from bardo_contracts.settings import Settings
from bardo_contracts.traces import TracesAdmitted
from bardo_rules import adjustments, census, fold, monitoring, owner, register, upkeep, views
from bardo_rules.docket import Docket
from bardo_rules.state import Node
from bardo_runtime import Context, Environment, Outcome, Service

Step = Callable[[Docket, str, Any], Model | None]


def _deciding(step: Step) -> Callable[[Context[Node], Any], Outcome]:
    def decide(context: Context[Node], message: Any) -> Outcome:
        docket = Docket(context.states, context.time)
        reply = step(docket, context.key, message)
        return Outcome(docket.events, reply)

    return decide


def _tune(docket: Docket, event: LifeEvent, settings: Settings) -> None:
    was, flat = docket.nodes.get(event.golem), settings.flat()
    place = {name: getattr(event, name) for name in ("golem", "seq", "settings_version")}
    docket.emit(NodeTuned(**place, settings=settings.rules, evolvable={name: flat[name] for name in EVOLVABLE}))
    if was:
        adjustments.yield_to_owner(docket, event.golem, was)


def build(environment: Environment) -> Service[Node]:
    service = Service("rules", Node)
    service.fold(*fold.EVENTS)(lambda node, event, header: fold.evolve(node, event, header.time))
    service.tag(SandboxLogged)(lambda logged: [f"{logged.golem}\t{logged.log.id}"])
    service.chore(lambda node: min(node.alarms.values(), default=None), lambda node: (node.golem, ReviewDue()))
    service.announce(*RULE_CHANGES, SettingJudged, SettingEvolved, SettingRestored)
    service.counter("decision_traces", "Decisions that agents have traced.", census.traces)
    service.counter("rule_hits", "Traces that a rule covered, and those that it answered alone.", census.hits)
    service.gauge("rules", "Rules with each status.", census.statuses, by="status")
    service.gauge("approvals_waiting", "Rules and settings that wait for the owner.", census.approvals)

    def on(event: type[Event], step: Step) -> None:
        service.on(event)(lambda context, message: _deciding(step)(context, message).events)

    on(LifeOpened, lambda docket, golem, opened: _tune(docket, opened, opened.birth.settings))
    on(SettingsApplied, lambda docket, golem, applied: _tune(docket, applied, applied.settings))
    on(TracesAdmitted, lambda docket, golem, it: monitoring.take(docket, it) if docket.node(golem).alive else None)
    on(DeathHeard, lambda docket, golem, heard: upkeep.bury(docket, golem))
    service.command(ProposeRule)(_deciding(owner.propose))
    service.command(RequestReview)(_deciding(owner.request_review))
    service.command(Approve)(_deciding(lambda docket, golem, wish: owner.approve(docket, wish)))
    service.command(RollBack)(_deciding(lambda docket, golem, wish: owner.roll_back(docket, wish)))
    service.command(ProposeSetting)(_deciding(adjustments.propose))
    service.command(ReviewDue)(_deciding(lambda docket, key, due: upkeep.wake(docket, key)))

    @service.command(LogSandbox)
    def log_sandbox(context: Context[Node], request: LogSandbox) -> Outcome:
        if earlier := next(context.history([f"{context.key}\t{request.log.id}"]), None):
            return Outcome([], earlier)
        return _deciding(adjustments.log_sandbox)(context, request.log)

    service.query(ReadServing)(lambda it, request: views.serving(Docket(it.states, it.time), it.key, request))
    service.query(ListRules)(lambda it, request: views.listing(Docket(it.states, it.time), it.key, request))

    @service.query(ReadRegister)
    def read_register(context: Context[Node], request: ReadRegister) -> Register:
        nodes = {context.key: Docket(context.states, context.time).node(context.key)} if context.key else None
        nodes = nodes or {golem: node for golem, node in sorted(context.selected().items()) if node.alive}
        tasks = ((golem, *item) for golem, node in nodes.items() for item in sorted(node.tasks.items()))
        return Register(tasks=[register.row(*task) for task in tasks])

    return service
