"""Admits eval traces: spells them one way, drops repeats, and joins each late outcome to its trace."""

from collections.abc import Iterable
from typing import Any

from bardo_contracts.base import Event
from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_TASKS
from bardo_contracts.traces import (
    RecordTraces,
    RuleKind,
    Trace,
    TraceReceipt,
    TracesAdmitted,
    Value,
    canonical,
    latest_allowed,
    moment,
    spelling,
    template_of,
)
from bardo_contracts.values import checked_id, quoted
from bardo_intake.life import Life
from bardo_runtime.service import History


def tags(admitted: TracesAdmitted) -> Iterable[str]:
    names = {*(trace.id for trace in (*admitted.traces, *admitted.completed)), *admitted.early}
    return [_tag(admitted.golem, name) for name in names]


def _tag(golem: str, trace: str) -> str:
    return f"\t{golem}\t{trace}"


def admit(life: Life, request: RecordTraces, history: History, now_s: float) -> tuple[list[Event], TraceReceipt]:
    names = {checked_id(name, "trace id") for name in (*(trace.id for trace in request.traces), *request.outcomes)}
    known: dict[str, Trace] = {}
    waiting: dict[str, Value] = {}
    for event in history([_tag(life.golem, name) for name in names]):
        assert isinstance(event, TracesAdmitted)
        known |= {trace.id: trace for trace in (*event.traces, *event.completed)}
        waiting |= event.early
    new: dict[str, Trace] = {}
    completed: dict[str, Trace] = {}
    early: dict[str, Value] = {}
    kinds, latest, accepted = dict(life.tasks), life.last_trace, 0

    def complete(name: str, outcome: Value) -> bool:
        trace = known.get(name)
        outcome = _outcome(name, outcome, trace)
        if (earlier := trace.outcome if trace else waiting.get(name)) is not None:
            _check_same(name, "outcome", spelling(earlier), spelling(outcome))
        elif trace is None:
            early[name] = waiting[name] = outcome
        else:
            known[name] = trace.model_copy(update={"outcome": outcome})
            (new if name in new else completed)[name] = known[name]
        return earlier is None

    for given in request.traces:
        usual = given.kind == "classification_shortcut"
        kind = kinds.get(given.task, given.kind) if usual else given.kind
        trace, is_new = _spelled(given, kind, now_s), given.id not in known
        if is_new:
            latest = _check_time(trace, latest, now_s)
            _check_task(trace, kinds)
            known[trace.id] = new[trace.id] = trace
            if trace.id in waiting:
                complete(trace.id, waiting[trace.id])
        else:
            earlier = known[trace.id]
            _check_same(trace.id, "task", earlier.task, trace.task)
            _check_same(trace.id, "attributes", earlier.attributes, trace.attributes)
            _check_same(trace.id, "decision", spelling(earlier.decision), spelling(trace.decision))
        accepted += (given.outcome is not None and complete(trace.id, given.outcome)) or is_new
    accepted += sum(complete(name, outcome) for name, outcome in request.outcomes.items())
    receipt = TraceReceipt(
        accepted=accepted,
        duplicates=len(request.traces) + len(request.outcomes) - accepted,
        after_death=accepted if life.death else 0,
    )
    parts: dict[str, Any] = {"traces": list(new.values()), "completed": list(completed.values()), "early": early}
    return [TracesAdmitted(**life.next_place(), age=life.scored, **parts)] if accepted else [], receipt


def _spelled(trace: Trace, kind: RuleKind, now_s: float) -> Trace:
    """Without its outcome. A template keeps the spelling of its attributes, which a late outcome will need."""
    if not spelling(trace.decision):
        raise Refused(f"the trace {quoted(trace.id)} has a blank decision")
    attributes: dict[str, Any] = canonical(trace.attributes)
    changes: dict[str, Any] = {"time": now_s if trace.time is None else trace.time, "outcome": None, "kind": kind}
    if kind == "condensation_template":
        attributes = {name: str(trace.attributes[name]).strip() for name in attributes}
        changes["decision"] = _template(trace.decision, attributes)
    return trace.model_copy(update=changes | {"attributes": attributes})


def _outcome(name: str, outcome: Value, trace: Trace | None) -> Value:
    if not spelling(outcome):
        raise Refused(f"the trace {quoted(name)} has a blank outcome")
    return _template(outcome, trace.attributes) if trace and trace.kind == "condensation_template" else outcome


def _template(text: Value, attributes: dict[str, Any]) -> str:
    template = template_of(text, attributes)
    spelling(template)  # Slots can make it longer than a label may be.
    return template


def _check_same(name: str, part: str, earlier: object, given: object) -> None:
    if earlier != given:
        problem = f"the trace {quoted(name)} was recorded with the {part} {quoted(earlier)}, not {quoted(given)}"
        raise Refused(problem, "conflict")


def _check_time(trace: Trace, latest: float, now_s: float) -> float:
    time = trace.time or 0
    if time > latest_allowed(latest, now_s):
        raise Refused(f"the trace {quoted(trace.id)} is dated {moment(time):%Y-%m-%d}, too far ahead")
    return max(latest, time)


def _check_task(trace: Trace, kinds: dict[str, Any]) -> None:
    if kinds.setdefault(trace.task, trace.kind) != trace.kind:
        raise Refused(f"the task {quoted(trace.task)} is a {kinds[trace.task]}, not a {trace.kind}")
    if len(kinds) > MAX_TASKS:
        raise Refused(f"the task {quoted(trace.task)} is one too many: a golem may have {MAX_TASKS}")
