"""A stored event as plain JSON, and the lessons, ticks and traces in it. Their shapes tell them, in any event."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeAlias

from pydantic_core import from_json

from bardo_contracts import dreams
from bardo_contracts.erasure import TOKEN
from bardo_contracts.knowledge import LATER, Lesson, Memory
from bardo_contracts.library import LibraryEntry
from bardo_contracts.retention import CheckpointState
from bardo_contracts.runtime import Parked
from bardo_contracts.ticks import CREDITS
from bardo_rules.state import Case
from bardo_runtime import Record

Node: TypeAlias = dict[str, Any]

_LESSON_FIELDS = {*Memory.model_fields, *LibraryEntry.model_fields, "subject"}
# Users choose the keys of these, so a key in them says nothing about its value.
_OPEN = {"attributes", "annotations", "conditions", "segments", "scores", "understudies", "outcomes", "early"}
_OPEN |= {"predicted", "actual", "baseline", "findings", "value", "cases", "runs", "grades"}


def document(record: Record) -> Node:
    """Its data, with the parts of its header that users can fill."""
    cause = record.header.cause
    data = from_json(record.data)
    if LATER.encode() in record.data:
        # That annotation only carries some of an entry's own fields.
        for _, node in list(nodes(data)):
            if type(annotations := node.get("annotations")) is dict and LATER in annotations:
                node |= inner(str(annotations.pop(LATER))) or {}
    if record.type == CheckpointState.TYPE:
        data["state"] = inner(data["state"])
    message = inner(parked_body(data) if record.type == Parked.TYPE else cause.command or "")
    return {"key": record.key, "sent_for": cause.key, "message": message, "data": data}


def parked_body(parked: Node) -> str:
    return str(parked["body"]).encode("latin-1").decode(errors="replace")


def inner(text: str) -> Node | None:
    """The object that a string holds as JSON, if it does."""
    if text.startswith("{"):
        with suppress(ValueError):
            return dict(from_json(text))
    return None


def nodes(value: Any, field: str = "") -> Iterator[tuple[str, Node]]:
    """Every object whose keys may be Bardo's, the outer first, each with the name of the field that holds it."""
    if type(value) is dict:
        yield field, value
        for name, part in value.items():
            if type(part) in (dict, list) and name not in _OPEN:
                yield from nodes(part, name)
    elif dict in (kinds := set(map(type, value))) or (list in kinds and field not in CREDITS):
        for part in value:
            if type(part) in (dict, list):
                yield from nodes(part, field)


def strings(*values: Any, keys: set[str] | None = None) -> set[str]:
    """The strings that are values, at any depth. Those that are keys are added to `keys`."""
    found: set[str] = set()
    waiting: list[Any] = [values]
    while waiting:
        value = waiting.pop()
        if type(value) is dict:
            if keys is not None:
                keys.update(value)
            value = value.values()
        kinds = set(map(type, value))
        if str in kinds:
            found.update(value if len(kinds) == 1 else (part for part in value if type(part) is str))
        if dict in kinds or list in kinds:
            waiting += (part for part in value if type(part) in (dict, list))
    return found


def every_string(*values: Any) -> set[str]:
    keys: set[str] = set()
    return strings(*values, keys=keys) | keys


def is_lesson(node: Node) -> bool:
    return type(node.get("content")) is str and node.keys() <= _LESSON_FIELDS


def is_trace(node: Node) -> bool:
    return "decision" in node and "task" in node and "conditions" not in node and type(node.get("id")) is str


def cases(checkpointed: Node) -> Iterator[Node]:
    """The cases that rules are mined from, as the traces that they were. Retention keeps them for longer."""
    for task, kept in (checkpointed["state"] or {}).get("tasks", {}).items():
        for case in (Case(*fields) for fields in kept["cases"]):
            yield case._asdict() | {"task": task, "decision": case.spelled, "outcome": case.truth}


def is_summary(lesson: Node) -> bool:
    """Whether the Library wrote it, from a testament's reflection or playbook."""
    category, claim = lesson.get("category"), lesson.get("claim")
    titled = type(claim) is dict and str(claim.get("subject")).startswith(f"The {category} of ")
    return titled and category in ("reflection", "playbook")


def is_dreamt(lesson: Node) -> bool:
    """Whether a dream wrote it, from the values of ticks."""
    return lesson.get("domain") == dreams.DOMAIN and "on_1" in (lesson.get("annotations") or ())


def lesson_id(lesson: Node) -> str:
    """Empty for a parked one that is not valid."""
    with suppress(ValueError):
        said = {
            name: lesson[name] for name in ("content", "domain", "claim", "scope", "subject_keys") if name in lesson
        }
        return str(lesson.get("id") or Lesson.model_validate(said).identity())
    return ""


def lesson_texts(lesson: Node) -> set[str]:
    if is_dreamt(lesson):
        return strings(lesson["content"], (lesson.get("claim") or {}).get("subject"))
    parts = ("content", "domain", "claim", "link", "hindsight", "regime", "tags", "subject_keys", "source")
    return strings(*map(lesson.get, parts)) | every_string(lesson.get("annotations"))


def is_gone(lesson: Node) -> bool:
    return TOKEN.fullmatch(lesson["content"]) is not None
