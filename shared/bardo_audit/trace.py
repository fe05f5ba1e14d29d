"""Follows one lesson through every Grimoire, testament and shelf that it has been in."""

import re
from collections.abc import Iterator

from bardo.link import Link
from bardo.reasons import signed
from bardo_contracts.base import Event, Model
from bardo_contracts.curator import EntriesArchived, EntriesShared, EvidenceCounted, LessonsKept
from bardo_contracts.errors import Refused
from bardo_contracts.knowledge import Memory
from bardo_contracts.library import Shelved
from bardo_contracts.thanatopsis import TestamentWritten
from bardo_contracts.values import quoted
from bardo_runtime import Record
from bardo_runtime.transport import in_time_order, records

_READ: dict[str, tuple[type[Event], ...]] = {
    "curator": (LessonsKept, EvidenceCounted, EntriesArchived, EntriesShared),
    "thanatopsis": (TestamentWritten,),
    "library": (Shelved,),
}


class Step(Model):
    event: str
    golem: str | None
    what: str
    confidence: float | None = None
    detail: str = ""


class Trace(Model):
    entry: str
    content: str
    steps: list[Step]


def trace(link: Link, prefix: str) -> Trace:
    if not re.fullmatch(r"[0-9a-f]{4,16}", prefix):
        raise Refused(f"{quoted(prefix)} is not an entry's id, or its first four or more characters")
    link.settle(through="heirs")
    logs = (
        records(link.transport, log, types=[model.TYPE for model in models])
        for service, models in _READ.items()
        for log in link.topology.logs(service)
    )
    tracer = _Tracer(prefix)
    # Most events can be passed over without being decoded.
    mentions = (record for record in in_time_order(logs) if f'"{prefix}'.encode() in record.data)
    steps = [step for record in mentions for step in tracer.steps(record)]
    if len(tracer.contents) != 1:
        raise Refused(
            f"{'several entries have' if tracer.contents else 'no entry has'} an id that starts {prefix}", "unknown"
        )
    ((name, content),) = tracer.contents.items()
    return Trace(entry=name, content=content, steps=steps)


class _Tracer:
    def __init__(self, prefix: str) -> None:
        self.contents: dict[str, str] = {}
        self._prefix = prefix
        self._holders: set[str] = set()

    def steps(self, record: Record) -> Iterator[Step]:
        def step(golem: str | None, what: str, confidence: float | None, detail: str) -> Step:
            return Step(event=record.id, golem=golem, what=what, confidence=confidence, detail=detail)

        match event := record.event:
            case LessonsKept():
                for memory in (m for m in event.memories if self._is_it(m.id, m.content)):
                    what, detail = self._kept(event.golem, memory)
                    yield step(event.golem, what, memory.anchor, f"at age {event.age:,}{detail}")
            case EvidenceCounted():
                for one in (one for one in event.judgements if self._is_it(one.entry)):
                    detail = f"at age {one.age:,}, by {one.source}" + (f": {one.note}" if one.note else "")
                    yield step(event.golem, one.verdict, one.after, detail)
            case EntriesArchived() if any(map(self._is_it, event.entries)):
                yield step(event.golem, "faded", None, f"by age {event.age:,}")
            case EntriesShared() if any(self._is_it(entry.id) for entry in event.entries):
                yield step(event.golem, "shared", None, "with its siblings and the Library")
            case TestamentWritten(testament=testament):
                for memory in (m for m in testament.entries if self._is_it(m.id, m.content)):
                    detail = f"after its death ({testament.death.cause}) at age {testament.death.age:,}"
                    yield step(event.golem, "bequeathed", memory.confidence, detail)
            case Shelved() if (entry := event.holding.entry) and self._is_it(entry.id, entry.content):
                act = f", {signed(by, record.time)}" if (by := record.header.cause.by) else ""
                yield step(event.by, event.why, entry.confidence, f"in the Library, where it is {entry.status}{act}")

    def _is_it(self, name: str, content: str | None = None) -> bool:
        if content and name.startswith(self._prefix):
            self.contents.setdefault(name, content)
        return name.startswith(self._prefix)

    def _kept(self, golem: str, memory: Memory) -> tuple[str, str]:
        if golem in self._holders and memory.disputed_by:
            return "disputed", f", by {', '.join(memory.disputed_by)}"
        if golem in self._holders:
            return ("flagged" if memory.shaky else "adopted") if memory.status == "active" else memory.status, ""
        self._holders.add(golem)
        if memory.offered is None:
            return "learned", ""
        return "received", f", as {memory.provenance} knowledge, {memory.status}"
