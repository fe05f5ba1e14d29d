"""Runs the rules service in a sandbox: restored from its log to test one rule, or blank to relearn a history."""

from collections import Counter
from collections.abc import Mapping

from pydantic import JsonValue

from bardo_contracts.base import Event
from bardo_contracts.errors import Refused
from bardo_contracts.intake import DeathHeard, LifeOpened, SettingsApplied
from bardo_contracts.rule_requests import ListRules, ProposeRule, ReadRegister
from bardo_contracts.rules import Rule, RuleChange
from bardo_contracts.traces import TracesAdmitted
from bardo_contracts.values import quoted
from bardo_rules import service
from bardo_sandbox.experiments import Consolidation, Result, RuleHypothesis
from bardo_sandbox.scoring import MOST_NAMED
from bardo_sandbox.snapshot import Snapshot
from bardo_sandbox.standin import StandIn

_VALUES_SHOWN = 5
_STATEMENT_CHARS = 1_000


def restored(snapshot: Snapshot) -> StandIn:
    return StandIn(service.build, snapshot.golem).restored(snapshot.records("rules"), snapshot.start("rules"))


def analyse(snapshot: Snapshot, hypothesis: RuleHypothesis) -> Result:
    wish = ProposeRule(task=hypothesis.task, conditions=hypothesis.conditions, decision=hypothesis.decision)
    stand_in = restored(snapshot)
    rule = stand_in.consider(wish)
    known = bool(stand_in.ask(ListRules(id=rule.id)).rules)
    evidence = rule.evidence.model_dump(mode="json") if rule.evidence else None
    fate = f"exists as {rule.id}, with this recorded evidence, and is" if known else "would be"
    operation = f"The rule for {quoted(rule.task)} ({_statement(rule)}) {fate}: {rule.status.replace('_', ' ')}."
    findings: dict[str, JsonValue] = {"status": rule.status, "evidence": evidence, "exists": rule.id if known else None}
    return Result(operations=[operation], findings=findings)


def consolidate(snapshot: Snapshot, consolidation: Consolidation) -> Result:
    if others := [name for name in consolidation.settings if not name.startswith("rules.")]:
        raise Refused(f"only rules.* settings bear on a consolidation, not {quoted(others[0])}")
    blank, operations = StandIn(service.build, snapshot.golem), []
    for record in snapshot.inputs(LifeOpened, SettingsApplied, TracesAdmitted, DeathHeard):
        if record.type == DeathHeard.TYPE:
            break
        for event in blank.follow(record, _changed(record.event, consolidation.settings)):
            if isinstance(event, RuleChange):
                what = event.TYPE.partition(".")[2].replace("-", " ")
                operations.append(f"{event.at:%Y-%m-%d} {event.rule.id} {what}: {event.reason}")
    rules, tasks = blank.ask(ListRules()).rules, blank.ask(ReadRegister()).tasks
    rules = sorted(rules, key=lambda rule: (rule.status != "active", not rule.compiled_at, rule.created, rule.id))
    findings: dict[str, JsonValue] = {
        "traces": sum(task.traces for task in tasks),
        "covered": sum(task.covered for task in tasks),
        "formed": len(rules),
        "compiled": sum(rule.compiled_at is not None for rule in rules),
        "statuses": dict(Counter(rule.status for rule in rules).items()),
        "rules": [_summary(rule) for rule in rules[:MOST_NAMED]],
    }
    return Result(operations=operations, findings=findings)


def _changed(event: Event, settings: Mapping[str, JsonValue]) -> Event:
    if isinstance(event, LifeOpened):
        birth = event.birth.model_copy(update={"settings": event.birth.settings.changed(settings)})
        return event.model_copy(update={"birth": birth})
    if isinstance(event, SettingsApplied):
        return event.model_copy(update={"settings": event.settings.changed(settings)})
    return event


def _summary(rule: Rule) -> JsonValue:
    return {
        "id": rule.id,
        "task": rule.task,
        "statement": _statement(rule),
        "status": rule.status,
        "traces": rule.evidence.counts.traces if rule.evidence else 0,
        "accuracy": rule.evidence.accuracy if rule.evidence else None,
    }


def _statement(rule: Rule) -> str:
    return rule.statement(_VALUES_SHOWN)[:_STATEMENT_CHARS]
