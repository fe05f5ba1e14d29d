"""Records what was found on comparing new lessons with held ones, and the owner's rulings on it."""

from collections.abc import Iterable, Iterator
from itertools import islice

from bardo_contracts.base import Event
from bardo_contracts.curator import (
    Dispute,
    Disputes,
    DisputeSettled,
    EntriesShared,
    LessonsChecked,
    RecordChecks,
    SettleDispute,
)
from bardo_contracts.disputes import Check, cleared, in_dispute
from bardo_contracts.errors import Refused
from bardo_contracts.knowledge import Entry
from bardo_contracts.values import quoted
from bardo_curator.book import Book
from bardo_curator.memories import IN_USE
from bardo_curator.revision import Revision
from bardo_runtime.service import History

_MOST_LISTED = 1_000


def tags(event: LessonsChecked | DisputeSettled) -> Iterable[str]:
    if isinstance(event, LessonsChecked):
        return {_tag("found", event.golem, one.entry, other) for one in event.checks for other in one.contradicts}
    return {_tag("agree", event.golem, event.entry, other) for other in event.others if event.both}


def _tag(kind: str, golem: str, *pair: str) -> str:
    return "\t".join([golem, "", kind, *sorted(pair)])


def record(golem: str, book: Book, found: RecordChecks, history: History) -> Iterator[Event]:
    """A check of a lesson that has been said again since is out of date, and another will follow."""
    if not (current := [one for one in found.checks if book.unchecked.get(one.entry) == one.stated]):
        return
    yield LessonsChecked(golem=golem, checks=found.checks)
    revision = Revision(book, book.latest(golem))
    for one in current:
        for name in one.contradicts:
            checked, other = revision.memories.get(one.entry), revision.memories.get(name)
            if not (checked and other and checked.status in IN_USE and other.status in IN_USE):
                continue
            if not any(history([_tag("agree", golem, one.entry, name)])):
                revision.put_all(in_dispute(checked, one.stated, other))
    yield from revision.kept()
    if not book.sealed:
        yield from _share_corrections(revision, current)


def _share_corrections(revision: Revision, checks: list[Check]) -> Iterator[Event]:
    """Whoever was sent a lesson is sent what disputes it, unproven, or they would have only the older."""
    entries: dict[str, Entry] = {}
    for one in checks:
        if not (newer := revision.memories.get(one.entry)) or not newer.unrestricted:
            continue
        for older in revision.memories.disputed(newer.id):
            if (older.shared or older.id in entries) and older.unrestricted and older.id in one.contradicts:
                entries |= {newer.id: newer.entry(), older.id: older.entry()}
    if entries:
        yield EntriesShared(**revision.place, by=revision.book.owner_of, bar=0, entries=list(entries.values()))


def settle(golem: str, book: Book, ruling: SettleDispute) -> Iterator[Event]:
    if (memory := book.memories.get(ruling.entry)) is None:
        raise Refused(f"{quoted(golem)} holds no lesson {quoted(ruling.entry)}", "not_found")
    if book.sealed:
        raise Refused(f"{quoted(golem)} has died and its Grimoire is sealed; settle the dispute in its heir", "dead")
    if memory.status not in IN_USE:
        raise Refused(f"the lesson {memory.id} is {memory.status}, so it cannot be the one that stands")
    revision = Revision(book, book.latest(golem))
    opponents = revision.opponents(memory)
    if not (others := list(dict.fromkeys([*(memory.disputed_by or ()), *(other.id for other in opponents)]))):
        return
    yield DisputeSettled(golem=golem, entry=memory.id, others=others, both=ruling.both, by=ruling.by, why=ruling.why)
    if ruling.both:
        revision.put(memory, disputed_by=None)
        revision.put_all(cleared(other, memory.id) for other in opponents if memory.id in (other.disputed_by or ()))
    else:
        revision.prevail(memory)
    yield from revision.kept()


def listed(golem: str, book: Book, age: int, history: History) -> Disputes:
    """The latest first. An inherited lesson may be disputed by one that did not come with it, and is left out."""

    def found_by(older: str, newer: str) -> str:
        events = (it for it in history([_tag("found", golem, older, newer)]) if isinstance(it, LessonsChecked))
        checks = (one for it in events for one in it.checks if {older, newer} <= {one.entry, *one.contradicts})
        return next((one.by for one in checks if one.by), "inheritance")

    pairs = (
        (book.shown(older, age), book.shown(book.memories[name], age))
        for older in reversed(book.memories.disputed())
        for name in reversed(older.disputed_by or ())
        if name in book.memories
    )
    return Disputes(
        disputes=[Dispute(older=a, newer=b, found_by=found_by(a.id, b.id)) for a, b in islice(pairs, _MOST_LISTED)]
    )
