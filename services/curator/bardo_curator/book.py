"""A Grimoire's state and fold, and demurrage, which is a function of age and needs no event."""

import re
from datetime import datetime
from typing import Any

from pydantic import PrivateAttr, field_validator

from bardo_contracts.base import Model
from bardo_contracts.curator import (
    Change,
    CitationsTallied,
    EntriesArchived,
    EntriesShared,
    EvidenceCounted,
    GrimoireOpened,
    GrimoireRetuned,
    GrimoireSealed,
    LessonsKept,
    ReflectionAnswered,
    ReflectionRequested,
    Reflections,
    Tally,
)
from bardo_contracts.knowledge import Judgement, Memory, Origin
from bardo_contracts.runtime import Header
from bardo_contracts.senescence import Died
from bardo_contracts.settings import KnowledgeSettings, Settings, Shared

_SLOW_FADE = 1 / 3


class _Cache(dict[str, Any]):
    def __eq__(self, other: object) -> bool:
        """Books are equal whatever has been worked out from them."""
        return isinstance(other, _Cache)


class Book(Model):
    owner_of: Origin
    settings: Shared[Settings]
    memories: dict[str, Memory] = {}
    tallies: dict[str, Tally] = {}
    heard: dict[str, int] = {}
    reflections: Reflections = Reflections()
    archived_while_unwell: int = 0
    _cache: _Cache = PrivateAttr(default_factory=_Cache)

    @property
    def cache(self) -> dict[str, Any]:
        """Room for its search index. The fold's copies share it, and it is never stored."""
        return self._cache

    @field_validator("memories")
    @classmethod
    def _without_erased(cls, memories: dict[str, Memory]) -> dict[str, Memory]:
        """A checkpoint may hold a lesson that was erased since, which the fold would have left out."""
        return {name: memory for name, memory in memories.items() if not memory.erased}

    def as_of(self, age: int) -> list[Memory]:
        """Every memory with its present confidence and its citations, in the order in which they came."""
        return [self.shown(memory, age) for memory in self.memories.values()]

    def shown(self, memory: Memory, age: int) -> Memory:
        tally, now = self.tallies.get(memory.id) or Tally(), confidence(memory, age, self.settings.knowledge)
        faded = memory.status == "active" and now < self.settings.knowledge.archive_below
        changes = {"confidence": now, "citations": tally.citations, "gain": tally.gain, "profit": tally.profit}
        return memory.model_copy(update=changes | {"status": "archived" if faded else memory.status})


def confidence(memory: Memory, age: int, settings: KnowledgeSettings) -> float:
    """Always from the last anchor, so no interval is charged twice."""
    intervals = max(0, age - memory.anchor_age) // settings.interval_ticks
    return max(0.0, memory.anchor - fading(memory, settings) * intervals) if intervals else memory.anchor


def fading(memory: Memory, settings: KnowledgeSettings) -> float:
    """The confidence that it loses in each interval."""
    if memory.innate:
        return 0.0
    domains, domain = settings.domains, memory.domain.casefold()
    rate = settings.demurrage * domains.get(memory.domain, domains.get(re.split(r"[\W_]", domain)[0], 1.0))
    slow = memory.bloodstain or memory.category == "warning"
    return rate * (_SLOW_FADE if slow else 1)


def judged(memory: Memory, judgement: Judgement, event: str | None, floor: float) -> Memory:
    count = "validations" if judgement.verdict == "validated" else "contradictions"
    revived = memory.status == "archived" and judgement.after >= floor
    return memory.model_copy(
        update={
            "confidence": judgement.after,
            "anchor": judgement.after,
            "anchor_age": judgement.age,
            count: getattr(memory, count) + 1,
            "status": "active" if revived else memory.status,
            "innate": memory.innate and judgement.verdict == "validated",
            "last_evidence": event,
        }
    )


def evolve(book: Book, event: GrimoireOpened | GrimoireRetuned | Change, header: Header) -> Book:
    if isinstance(event, GrimoireOpened):
        return Book(owner_of=event.owner_of, settings=event.settings)
    changes: dict[str, Any] = {}
    memories: dict[str, Memory] = {}
    match event:
        case GrimoireRetuned(settings=settings):
            changes = {"settings": settings}
        case LessonsKept():
            # An erased lesson is left out, so the events that follow may name entries that are not here.
            for memory in (memory for memory in event.memories if not memory.erased):
                # A decision cannot know the ids of its own events.
                known = book.memories.get(memory.id)
                memories[memory.id] = memory.model_copy(update={"last_evidence": known and known.last_evidence})
            if event.sibling and event.sibling_seq is not None:
                changes["heard"] = book.heard | {event.sibling: event.sibling_seq}
        case EvidenceCounted(judgements=judgements):
            for one in judgements:
                if before := memories.get(one.entry) or book.memories.get(one.entry):
                    memories[one.entry] = judged(before, one, header.id, book.settings.knowledge.archive_below)
        case CitationsTallied(tallies=tallies):
            changes = {"tallies": book.tallies | tallies}
        case EntriesArchived(entries=names, unwell=unwell):
            memories = _updated(book, names, status="archived")
            changes = {"archived_while_unwell": book.archived_while_unwell + unwell * len(names)}
        case EntriesShared(entries=entries):
            memories = _updated(book, [one.id for one in entries], shared=True)
        case ReflectionRequested():
            asked = {"requested": book.reflections.requested + 1, "open": event}
            changes = {"reflections": book.reflections.model_copy(update=asked)}
        case ReflectionAnswered():
            answered = {"answered": book.reflections.answered + 1, "open": None}
            changes = {"reflections": book.reflections.model_copy(update=answered)}
    return book.model_copy(update=changes | ({"memories": book.memories | memories} if memories else {}))


def _updated(book: Book, names: list[str], **changes: Any) -> dict[str, Memory]:
    return {name: book.memories[name].model_copy(update=changes) for name in names if name in book.memories}


def seal(book: Book, died: Died, event: str, time: datetime) -> GrimoireSealed:
    return GrimoireSealed(
        **{name: getattr(died, name) for name in ("golem", "seq", "settings_version", "age")},
        **{
            name: getattr(book, name)
            for name in ("owner_of", "settings", "heard", "reflections", "archived_while_unwell")
        },
        died=died,
        death_event=event,
        died_at=time,
        memories=book.as_of(died.age),
    )
