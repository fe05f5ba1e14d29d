"""Takes back what outcomes said of a Grimoire's entries, when those outcomes are restated."""

from collections.abc import Iterator

from bardo_contracts.base import Event
from bardo_contracts.corrections import CitationsRewound, TalliesSaved, Waypoint, WaypointLived
from bardo_contracts.curator import EvidenceCounted
from bardo_contracts.knowledge import Judgement, Memory
from bardo_contracts.runtime import Header
from bardo_contracts.senescence import Moment
from bardo_curator.book import Book, for_event
from bardo_curator.revision import Revision
from bardo_runtime.service import History

_PAGE_BITS = 8


def tags(event: EvidenceCounted | CitationsRewound) -> list[str]:
    return [_tag(event.golem, event.seq >> _PAGE_BITS)]


def _tag(golem: str, page: int) -> str:
    return f"{golem}\t\t\t{page}"


def evolve(book: Book, rewound: CitationsRewound, header: Header) -> Book:
    held = (memory for memory in rewound.memories if memory.id in book.memories)
    memories = (it.model_copy(update={"evidence": _evidence_left(book.memories[it.id], rewound)}) for it in held)
    return book.model_copy(update={"tallies": rewound.tallies, "memories": book.memories.put(memories)})


def _evidence_left(memory: Memory, rewound: CitationsRewound) -> list[Judgement] | None:
    return [one for one in memory.evidence or () if one.tick is None or one.age <= rewound.waypoint.age] or None


def reach(book: Book, lived: WaypointLived, history: History) -> Iterator[Event]:
    if book.tallies and lived.rewound:
        yield from _rewind(book, lived.waypoint, lived.rewound, history)
    elif book.tallies:
        state = {name: tally.model_dump() for name, tally in book.tallies.items()}
        yield TalliesSaved(golem=lived.golem, waypoint=lived.waypoint, state=state)


def _rewind(book: Book, waypoint: Waypoint, moment: Moment, history: History) -> Iterator[Event]:
    revision, names = Revision(book, moment), []
    for name, judgements in _standing(waypoint, moment, history).items():
        if name in book.memories and (undone := judgements[_first_after(judgements, waypoint.age) :]):
            names.append(name)
            _undo(revision, name, undone)
    saved = next(history([waypoint.tag(moment.golem)]), None)
    memories = [for_event(revision.memories[name]) for name in names]
    tallies = saved.state if isinstance(saved, TalliesSaved) else {}
    yield CitationsRewound(
        **revision.place, waypoint=waypoint, tallies=tallies, memories=memories, again=revision.judgements
    )
    yield from revision.tell(memories)


def _standing(waypoint: Waypoint, now: Moment, history: History) -> dict[str, list[Judgement]]:
    """Each entry's judgements since the waypoint, without those that an earlier restatement took back."""
    found: dict[str, list[Judgement]] = {}
    pages = range(waypoint.seq >> _PAGE_BITS, (now.seq >> _PAGE_BITS) + 1)
    for event in history([_tag(now.golem, page) for page in pages]):
        assert isinstance(event, EvidenceCounted | CitationsRewound)
        if isinstance(event, CitationsRewound):
            found = {name: own[: _first_after(own, event.age)] for name, own in found.items()}
        for one in event.again if isinstance(event, CitationsRewound) else event.judgements:
            found.setdefault(one.entry, []).append(one)
    return found


def _first_after(judgements: list[Judgement], age: int) -> int:
    """The place of the first that came of outcomes after this age. Only those of outcomes have a tick."""
    return next((i for i, one in enumerate(judgements) if one.tick is not None and one.age > age), len(judgements))


def _undo(revision: Revision, name: str, undone: list[Judgement]) -> None:
    memory, first = revision.memories[name], undone[0]
    validated = sum(one.verdict == "validated" for one in undone)
    revived = memory.status == "archived" and first.before >= revision.settings.archive_below
    revision.put(
        memory,
        confidence=first.before,
        anchor=first.before,
        anchor_age=first.age,
        validations=memory.validations - validated,
        contradictions=memory.contradictions - (len(undone) - validated),
        status="active" if revived else memory.status,
    )
    for one in undone:
        if one.tick is None:
            revision.judge(name, one.verdict, one.source, one.note, one.age)
