"""One decision's working copy of a Grimoire. It collects the events that its changes amount to."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from bardo_contracts.base import Event
from bardo_contracts.curator import (
    Change,
    EntriesArchived,
    EntriesShared,
    EvidenceCounted,
    InheritanceTried,
    LessonsKept,
    Trial,
)
from bardo_contracts.disputes import asserts, cleared, overruled
from bardo_contracts.knowledge import MAX_CONFIDENCE, Judgement, Lesson, Memory, Verdict
from bardo_contracts.senescence import Moment
from bardo_contracts.values import TickId
from bardo_curator.book import Book, for_event, judged
from bardo_curator.demurrage import confidence
from bardo_curator.memories import IN_USE, WITHDRAWN

_FRESH = Lesson.model_fields["confidence"].default


class Revision:
    def __init__(self, book: Book, at: Moment | Change, now: datetime | None = None) -> None:
        """With `now`, what it learns or adopts is dated, and queued to be compared with what is held."""
        self.book, self.age, self.now, self.settings = book, at.age, now, book.settings.knowledge
        self.place: dict[str, Any] = at.place() | {"age": at.age}
        self.memories = book.memories
        self.turned_away: dict[str, str] = {}
        self.judgements: list[Judgement] = []
        self._changed: dict[str, None] = {}
        self._unchecked: dict[str, datetime] = {}

    def put(self, memory: Memory, **changes: Any) -> None:
        self.memories = self.memories.put([memory.model_copy(update=changes) if changes else memory])
        self._changed[memory.id] = None

    def put_all(self, memories: Iterable[Memory]) -> None:
        for memory in memories:
            self.put(memory)

    def count_with(self, name: str) -> int:
        """How many entries would count toward the limit with this one in use."""
        held = self.memories.get(name)
        return len(self.memories) - self.memories.withdrawn() + (held is None or held.status in WITHDRAWN)

    def rivals(self, memory: Memory) -> list[Memory]:
        """The entries in use that it replaces, or that give its subject another value."""
        replaced, subject = self.memories.get(memory.replaces or ""), memory.subject()
        others = [*([replaced] if replaced else []), *(self.memories.claiming(subject) if subject else [])]
        return list({it.id: it for it in others if it.id != memory.id and it.status in IN_USE}.values())

    def adopt(self, memory: Memory) -> None:
        for rival in self.rivals(memory):
            self.withdraw(rival, "superseded", memory.id)
        self.put(self.memories.get(memory.id, memory), status="active", replaced_by=None)
        self.compare_later(memory, self.now)

    def withdraw(self, memory: Memory, status: str, replaced_by: str | None = None) -> None:
        """That ends its disputes."""
        self.put(self.memories[memory.id], status=status, replaced_by=replaced_by, disputed_by=None)
        self.put_all(cleared(other, memory.id) for other in self.memories.disputed(memory.id))

    def restate(self, name: str, lesson: Lesson) -> None:
        """Saying a held lesson again is no evidence. If something had displaced it, though, it is a correction."""
        held = self.memories[name]
        if lesson.scope not in (None, held.scope):
            # A narrower scope is counted from the golem that asked for it.
            self.put(held, scope=lesson.scope, origin=held.origin if lesson.unrestricted else self.book.owner_of)
        held = self.memories[name].model_copy(update={"replaces": lesson.replaces or held.replaces})
        if held.status not in IN_USE or held.disputed_by or (lesson.replaces and self.rivals(held)):
            self.put(held, learned_at=self.now, source=lesson.source or held.source)
            self._revive(name, lesson.confidence)
            self.adopt(self.memories[name])
            self._come_first(name)
        elif self.book.unchecked or self._unchecked:
            # What has displaced it may be among the lessons that are not yet compared.
            self.compare_later(held, self.now)

    def compare_later(self, memory: Memory, stated: datetime | None) -> None:
        others = self.memories.in_plain_words() if memory.claim else len(self.memories) - 1
        if stated and others and asserts(memory):
            self._unchecked.pop(memory.id, None)
            self._unchecked[memory.id] = stated

    def opponents(self, memory: Memory) -> list[Memory]:
        """The held entries that it disputes, then those that dispute it."""
        newer = [self.memories[name] for name in memory.disputed_by or () if name in self.memories]
        return [other for other in [*self.memories.disputed(memory.id), *newer] if other.status not in WITHDRAWN]

    def prevail(self, memory: Memory) -> None:
        """It supersedes all that it is in dispute with."""
        for other in self.opponents(memory):
            self.withdraw(other, "superseded", memory.id)
        self.put(self.memories[memory.id], disputed_by=None)
        self._revive(memory.id, _FRESH)

    def _come_first(self, name: str) -> None:
        """Turns round the disputes in which it was the older."""
        if disputers := self.memories[name].disputed_by:
            for other in (self.memories.get(one) for one in disputers):
                if other and other.status not in WITHDRAWN:
                    self.put_all(overruled(other, self.memories[name]))
            self.put(self.memories[name], disputed_by=None)

    def _revive(self, name: str, anchor: float) -> None:
        """What takes another's place must not have faded, or neither would be recalled."""
        memory = self.memories[name]
        if confidence(memory, self.age, self.settings) < self.settings.archive_below:
            self.put(memory, status="active", confidence=anchor, anchor=anchor, anchor_age=self.age)

    def _flag_shaky(self, changed: list[str]) -> None:
        """Flags all that rests, however indirectly, on something withdrawn, and clears what no longer does."""
        memories, affected = self.memories, self._with_dependants(changed)

        def undermined(name: str) -> bool:
            bases = (memories[base] for base in memories[name].rests_on if base in memories)
            return any(base.status in WITHDRAWN or (base.shaky and base.id not in affected) for base in bases)

        shaky = self._with_dependants(filter(undermined, affected))
        for memory in memories.in_order(affected):
            if memory.shaky != (memory.id in shaky):
                self.put(memory, shaky=not memory.shaky)

    def _with_dependants(self, names: Iterable[str]) -> set[str]:
        found, waiting = set[str](), list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += (memory.id for memory in self.memories.resting_on(name))
        return found

    def judge(self, name: str, verdict: Verdict, source: str, note: str, age: int, tick: TickId | None = None) -> None:
        before = confidence(self.memories[name], age, self.settings)
        if verdict == "validated":
            after = max(before, min(MAX_CONFIDENCE, before + self.settings.validation_gain * (1 - before)))
        else:
            after = before * self.settings.contradiction_factor
        judgement = Judgement(
            entry=name, verdict=verdict, source=source, note=note, age=age, tick=tick, before=before, after=after
        )
        self.judgements.append(judgement)
        self.memories = self.memories.put([judged(self.memories[name], judgement, None, self.settings.archive_below)])

    def kept(self, **more: Any) -> Iterator[Event]:
        changed = list(self._changed)
        self._flag_shaky(changed)
        if changed or self.turned_away or self._unchecked or more:
            yield LessonsKept(
                **self.place,
                memories=[for_event(self.memories[name]) for name in self._changed],
                turned_away=self.turned_away,
                unchecked=self._unchecked or None,
                **more,
            )
        yield from self.tell([self.memories[name] for name in changed if self.memories[name].status == "retracted"])
        self._changed, self.turned_away, self._unchecked = {}, {}, {}

    def tell(self, memories: list[Memory]) -> Iterator[Event]:
        """The Library hears of what it gave the golem, and of what the golem gave it."""
        if trials := [Trial.of(memory) for memory in memories if memory.offered is not None or memory.shared]:
            yield InheritanceTried(**self.place, by=self.book.owner_of, trials=trials)

    def evidence(self) -> Iterator[Event]:
        """The judgements so far, and what follows from them."""
        if not self.judgements:
            return
        yield EvidenceCounted(**self.place, judgements=self.judgements)
        tried = [self.memories[name] for name in dict.fromkeys(one.entry for one in self.judgements)]
        yield from self.tell(tried)
        for memory in tried:
            if memory.status == "quarantined" and memory.verdict() == "validated":
                self.adopt(memory)
        # Both sides of a dispute are recalled and cited together, so outcomes cannot tell them apart. Verdicts can.
        self._weigh_disputes({one.entry: one.verdict for one in self.judgements if one.tick is None})

    def _weigh_disputes(self, verdicts: dict[str, Verdict]) -> None:
        """The dispute may be a false one, so only evidence against a lesson puts it away."""
        for name, verdict in verdicts.items():
            memory = self.memories[name]
            opponents = self.opponents(memory)
            if memory.status not in IN_USE or any(verdicts.get(other.id) == verdict for other in opponents):
                continue
            if verdict == "contradicted" and opponents:
                self.withdraw(memory, "superseded", opponents[-1].id)
            elif verdict == "validated":
                self._come_first(name)

    def upkeep(self, moment: Moment) -> Iterator[Event]:
        """Archives what has faded, and shares what is proven. The nearer death is, the less proof it takes."""
        settings = self.settings
        bar = settings.share_senescent_above if moment.stage == "senescent" else settings.share_above
        bar = settings.share_terminal_above if moment.phase == "terminal" else bar
        if faded := [memory.id for memory in self.memories.faded(self.age)]:
            yield EntriesArchived(**self.place, entries=faded, unwell=moment.stage != "healthy")
        least = max(bar, settings.archive_below)
        if proven := [it.entry() for it in self.memories.proven() if confidence(it, self.age, settings) >= least]:
            yield EntriesShared(**self.place, by=self.book.owner_of, bar=bar, entries=proven)
