"""Would past decisions have been better served by another Grimoire?"""

from collections import defaultdict
from typing import Any

from pydantic import JsonValue

from bardo_contracts.curator import LessonsKept
from bardo_contracts.errors import Refused
from bardo_contracts.intake import StudyAdmitted
from bardo_contracts.runtime import Cause
from bardo_contracts.senescence import Moment
from bardo_contracts.values import quoted
from bardo_curator.book import Book
from bardo_curator.revision import Revision
from bardo_curator.study import study
from bardo_sandbox import grimoires, scoring
from bardo_sandbox.experiments import Result, StateHypothesis
from bardo_sandbox.grimoires import Curator
from bardo_sandbox.snapshot import Snapshot

_SHOWN = ("status", "confidence", "domain", "content")


def run(snapshot: Snapshot, diff: StateHypothesis) -> Result:
    if not (diff.add or diff.remove or diff.confidence or diff.domain or diff.edit):
        raise Refused("a state hypothesis needs a change: --add, --remove, --confidence, --domain or --edit")
    curator, age = grimoires.standing(snapshot)
    replayed = [case for case in scoring.cases(snapshot) if case.cites]

    def qualities() -> list[float]:
        return [case.quality(curator.recalled(case.trace.query or "", age, diff)) for case in replayed]

    before, without = curator.book, qualities()
    _apply(curator, diff, age)
    operations, findings = _differences(before, curator.book, age)
    return Result(scoring.compare(replayed, without, qualities()), operations, findings)


def _apply(curator: Curator, diff: StateHypothesis, age: int) -> None:
    book, cause = curator.book, Cause(type=StudyAdmitted.TYPE)
    place: dict[str, Any] = {"golem": curator.golem, "seq": 0, "settings_version": 0, "age": age}
    changes: dict[str, dict[str, Any]] = defaultdict(dict)
    for field, wanted in (("domain", diff.domain), ("content", diff.edit)):
        for name, text in wanted.items():
            changes[_entry(book, name)][field] = text
    for start, confidence in diff.confidence.items():
        name = _entry(book, start)
        changes[name] |= {"confidence": confidence, "anchor": confidence, "anchor_age": age}
        if book.memories[name].status == "archived":
            changes[name]["status"] = "active"
    # No command rewrites an entry, so the fold does. The id stays, or the traces that cite it would lose it.
    rewritten = [book.memories[name].model_copy(update=fields) for name, fields in changes.items()]
    curator.record([LessonsKept(**place, memories=rewritten)], cause, curator.time)
    retracted = [_entry(book, name) for name in diff.remove]
    studied = StudyAdmitted(**place, lessons=diff.add, retracted=retracted)
    moment = Moment(**place, stage="healthy", phase="stable")
    curator.record(
        list(study(Revision(curator.book, moment, curator.time), studied, moment, "", curator.history)),
        cause,
        curator.time,
    )


def _entry(book: Book, start: str) -> str:
    found = [name for name in book.memories if name.startswith(start)]
    if not found:
        raise Refused(f"the Grimoire has no entry {quoted(start)}; `bardo grimoire` lists them", "not_found")
    if len(found) > 1:
        raise Refused(f"{len(found):,} entries start with {quoted(start)}; give more of the id")
    return found[0]


def _differences(before: Book, after: Book, age: int) -> tuple[list[str], dict[str, JsonValue]]:
    earlier = {memory.id: memory for memory in before.as_of(age)}
    operations: list[str] = []
    created: list[JsonValue] = []
    modified: list[JsonValue] = []
    for memory in after.as_of(age):
        if (old := earlier.get(memory.id)) is None:
            created.append(memory.id)
            operations.append(f"{memory.id} was added: {quoted(memory.content)}")
        elif fields := [name for name in _SHOWN if getattr(old, name) != getattr(memory, name)]:
            modified.append(memory.id)
            steps = (f"{name} {_shown(getattr(old, name))} to {_shown(getattr(memory, name))}" for name in fields)
            operations.append(f"{memory.id} changed: {', '.join(steps)}")
    return operations, {"created": created, "modified": modified}


def _shown(value: object) -> str:
    return f"{value:.2f}" if isinstance(value, float) else quoted(value)
