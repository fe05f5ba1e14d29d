"""What a Grimoire makes of a golem's own lessons and verdicts, and of what others offer it."""

from collections.abc import Iterable, Iterator
from typing import Any

from bardo_contracts.base import Event
from bardo_contracts.curator import EvidenceCounted, ReflectionAnswered
from bardo_contracts.erasure import is_erased
from bardo_contracts.intake import StudyFields
from bardo_contracts.knowledge import Lesson, Memory, Offer
from bardo_contracts.senescence import Moment
from bardo_curator.revision import Revision
from bardo_runtime.service import History

MAX_ENTRIES = 20_000
_FULL = f"the Grimoire is full, at {MAX_ENTRIES:,} entries"


def tags(counted: EvidenceCounted) -> Iterable[str]:
    return {_tag(counted.golem, one.entry, one.source) for one in counted.judgements}


def _tag(golem: str, entry: str, source: str) -> str:
    return f"{golem}\t{entry}\t{source!a}"


def study(revision: Revision, studied: StudyFields, moment: Moment, event: str, history: History) -> Iterator[Event]:
    """`event` is the id that new memories name as their source."""
    for offer in studied.offers:
        _receive(revision, offer, event)
    for lesson in studied.lessons:
        _record(revision, lesson, event)
    for name in studied.retracted:
        if (memory := revision.memories.get(name)) and memory.status != "retracted":
            revision.withdraw(memory, "retracted")
    yield from revision.kept(
        **{"sibling": studied.sibling, "sibling_seq": studied.sibling_seq} if studied.sibling else {}
    )
    _weigh(revision, studied, history)
    yield from revision.evidence()
    yield from revision.kept()
    yield from revision.upkeep(moment)
    if revision.book.reflections.open and not (studied.offers or studied.dreamt):
        yield ReflectionAnswered(**revision.place)


def _record(revision: Revision, lesson: Lesson, event: str) -> None:
    name, age = lesson.identity(), revision.age
    if revision.count_with(name) > MAX_ENTRIES:
        revision.turned_away[name] = _FULL
    elif held := revision.memories.get(name):
        if lesson.subject_keys and (keys := held.keys_with(lesson)) != held.subject_keys:
            revision.put(held, subject_keys=keys)
        revision.restate(name, lesson)
    else:
        source: dict[str, Any] = {"origin": revision.book.owner_of, "event": event, "learned_at": revision.now}
        revision.adopt(Memory(**dict(lesson), **source, id=name, anchor=lesson.confidence, anchor_age=age))


def _receive(revision: Revision, offer: Offer, event: str) -> None:
    """A loadout is adopted after its checks. What a sibling sends, or what disagrees, must first be validated."""
    entry = offer.entry
    if entry.id in revision.memories:
        return
    # A lesson that only quoted erased text lives on, under a random id.
    genuine = entry.id == entry.identity() or is_erased(entry.id)
    if not genuine or revision.count_with(entry.id) > MAX_ENTRIES:
        revision.turned_away[entry.id] = _FULL if genuine else "it is not what its id says"
        return
    memory = Memory(
        **dict(entry),
        anchor=entry.confidence,
        anchor_age=revision.age,
        event=event,
        provenance=offer.provenance,
        offered=entry.confidence,
        innate=offer.innate,
    )
    doubtful = offer.provenance == "sibling" or revision.rivals(memory)
    revision.put(memory, status="quarantined" if doubtful else "active")
    if not doubtful:
        revision.compare_later(memory, memory.learned_at)


def _weigh(revision: Revision, studied: StudyFields, history: History) -> None:
    pieces = {_tag(studied.golem, one.entry, one.source) for one in studied.evidence}
    earlier = history(pieces) if pieces else ()
    counted = {tag for event in earlier if isinstance(event, EvidenceCounted) for tag in tags(event)}
    for one in studied.evidence:
        tag = _tag(studied.golem, one.entry, one.source)
        if one.entry not in revision.memories:
            revision.turned_away[one.entry] = "there is evidence for it, but no such entry"
        elif tag not in counted:
            counted.add(tag)
            revision.judge(one.entry, one.verdict, one.source, one.note, revision.age)
