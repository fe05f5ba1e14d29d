"""The form in which a trace is stored, and what counts as a conflict with a stored one.

Intake decides by these functions. File readers use them too, to refuse a file before any of it is sent.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_TASKS
from bardo_contracts.traces import RuleKind, Trace, Value, canonical, spelling, template_of
from bardo_contracts.values import Cell, quoted


class Content(NamedTuple):
    """What a repeat of a trace must agree on. None stands for a part that is not known yet."""

    task: str | None = None
    attributes: Mapping[str, Any] | None = None
    decision: str | None = None
    outcome: str | None = None

    @classmethod
    def of(cls, stored: Trace) -> "Content":
        outcome = None if stored.outcome is None else spelling(stored.outcome)
        return cls(stored.task, stored.attributes, spelling(stored.decision), outcome)


def stored_form(trace: Trace, kind: RuleKind, **changes: Any) -> Trace:
    """The trace as one of a task of this kind. `changes` are made in the same copy, and take precedence."""
    attributes = canonical(trace.attributes)
    if kind == "condensation_template":
        # A template keeps the spelling of its attributes, because a late outcome is cut into slots by them.
        attributes = {name: str(trace.attributes[name]).strip() for name in attributes}
        changes.setdefault("decision", stored_answer(trace.decision, kind, attributes))
        if trace.outcome is not None and "outcome" not in changes:
            changes["outcome"] = stored_answer(trace.outcome, kind, attributes)
    return trace.model_copy(update={"kind": kind, "attributes": attributes} | changes)


def stored_answer(answer: Value, kind: RuleKind, attributes: Mapping[str, Cell]) -> Value:
    """A decision or an outcome. That of a template gets slots, and is refused if they make it too long."""
    if kind != "condensation_template":
        return answer
    template = template_of(answer, attributes)
    spelling(template)
    return template


def disagreement(earlier: Sequence[Any], given: Sequence[Any]) -> tuple[str, str, str] | None:
    """The first part in which two `Content`s differ, with both of its values quoted."""
    for part, one, other in zip(Content._fields, earlier, given, strict=True):
        if one is not None and other is not None and one != other:
            return part, quoted(one), quoted(other)
    return None


def register_task(kinds: dict[str, Any], task: str, kind: RuleKind, golem: str = "a golem") -> None:
    """Adds a task to a golem's. A task keeps the kind of its first trace, and their number is limited."""
    if kinds.setdefault(task, kind) != kind:
        raise Refused(f"the task {quoted(task)} is a {kinds[task]}, not a {kind}")
    if len(kinds) > MAX_TASKS:
        raise Refused(f"the task {quoted(task)} is one too many: {golem} may have {MAX_TASKS}")
