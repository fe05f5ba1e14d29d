"""One decision's working copy of a Grimoire. It collects the events that its changes amount to."""

from collections.abc import Iterator
from typing import Any

from bardo_contracts.base import Event
from bardo_contracts.curator import (
    EntriesArchived,
    EntriesShared,
    EvidenceCounted,
    InheritanceTried,
    LessonsKept,
    Trial,
)
from bardo_contracts.knowledge import MAX_CONFIDENCE, Judgement, Memory, Verdict, dependants
from bardo_contracts.senescence import Moment
from bardo_contracts.values import TickId
from bardo_curator.book import Book, confidence, judged

IN_USE = ("active", "archived")
WITHDRAWN = ("superseded", "retracted")


class Revision:
    def __init__(self, book: Book, moment: Moment) -> None:
        self.book, self.moment, self.settings = book, moment, book.settings.knowledge
        self.place: dict[str, Any] = moment.place() | {"age": moment.age}
        self.memories = dict(book.memories)
        self.turned_away: dict[str, str] = {}
        self._changed: dict[str, None] = {}
        self.judgements: list[Judgement] = []
        self._subjects: dict[tuple[str, str], list[str]] | None = None
        self._withdrawn = sum(memory.status in WITHDRAWN for memory in self.memories.values())

    def put(self, memory: Memory, **changes: Any) -> None:
        was = self.memories.get(memory.id)
        self._withdrawn += (changes.get("status", memory.status) in WITHDRAWN) - bool(was and was.status in WITHDRAWN)
        if (subject := memory.subject()) and self._subjects is not None and memory.id not in self.memories:
            self._subjects.setdefault(subject, []).append(memory.id)
        self.memories[memory.id] = memory.model_copy(update=changes)
        self._changed[memory.id] = None

    def count_with(self, name: str) -> int:
        """How many entries would count toward the limit with this one in use."""
        held = self.memories.get(name)
        return len(self.memories) - self._withdrawn + (held is None or held.status in WITHDRAWN)

    def rivals(self, memory: Memory) -> list[Memory]:
        """The entries in use that it replaces, or that give its subject another value."""
        names = [memory.replaces] if memory.replaces in self.memories else []
        if subject := memory.subject():
            if self._subjects is None:
                self._subjects = {}
                for name, other in self.memories.items():
                    if about := other.subject():
                        self._subjects.setdefault(about, []).append(name)
            names += self._subjects.get(subject, [])
        others = [self.memories[name] for name in dict.fromkeys(names) if name and name != memory.id]
        return [other for other in others if other.status in IN_USE]

    def adopt(self, memory: Memory) -> None:
        for rival in self.rivals(memory):
            self.withdraw(rival, "superseded", memory.id)
        self.put(memory, status="active", replaced_by=None)

    def withdraw(self, memory: Memory, status: str, replaced_by: str | None = None) -> None:
        self.put(memory, status=status, replaced_by=replaced_by)

    def _flag_shaky(self) -> None:
        """Flags all that rests, however indirectly, on something withdrawn, and clears what no longer does."""
        if resting := [memory for memory in self.memories.values() if memory.rests_on]:
            withdrawn = {name for name, memory in self.memories.items() if memory.status in WITHDRAWN}
            shaky = dependants(resting, withdrawn)
            for memory in resting:
                if memory.shaky != (memory.id in shaky):
                    self.put(memory, shaky=not memory.shaky)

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
        self.memories[name] = judged(self.memories[name], judgement, None, self.settings.archive_below)

    def kept(self, **more: Any) -> Iterator[Event]:
        changed = list(self._changed)
        if changed:
            self._flag_shaky()
        if changed or self.turned_away or more:
            memories = [self.memories[name] for name in self._changed]
            yield LessonsKept(**self.place, memories=memories, turned_away=self.turned_away, **more)
        yield from self.tell([self.memories[name] for name in changed if self.memories[name].status == "retracted"])
        self._changed, self.turned_away = {}, {}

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

    def upkeep(self) -> Iterator[Event]:
        """Archives what has faded, and shares what is proven. The nearer death is, the less proof it takes."""
        settings, moment = self.settings, self.moment
        bar = settings.share_senescent_above if moment.stage == "senescent" else settings.share_above
        bar = settings.share_terminal_above if moment.phase == "terminal" else bar
        faded, proven = [], []
        for name, memory in self.memories.items():
            now = confidence(memory, moment.age, settings) if memory.status == "active" else None
            if now is not None and now < settings.archive_below:
                faded.append(name)
            elif (
                now is not None
                and now >= bar
                and not memory.shared
                and memory.validations >= settings.share_validations
            ):
                proven.append(memory.entry())
        if faded:
            yield EntriesArchived(**self.place, entries=faded, unwell=moment.stage != "healthy")
        if proven:
            yield EntriesShared(**self.place, by=self.book.owner_of, bar=bar, entries=proven)
