"""Admits entries: those that golems share or bequeath, and those that the owner pulls, buys or imports."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from bardo_contracts.curator import EntriesShared
from bardo_contracts.errors import Refused
from bardo_contracts.knowledge import Channel, Entry, Lesson, Origin
from bardo_contracts.library import Holding, LibraryEntry
from bardo_contracts.library_requests import Admit, Admitted
from bardo_library import disputes, evidence, scopes, withdrawal
from bardo_library.state import Draft

_TRUST: dict[Channel, float] = {
    "death_testament": 0.7,
    "live_export": 0.6,
    "clade_sync": 0.5,
    "purchase": 0.5,
    "manual_import": 0.5,
}
_QUARANTINE_BELOW = 0.3
_RECENT = timedelta(days=90)


def ingestion_score(channel: Channel, validations: int, age: timedelta, similarity: float | None) -> float:
    """`similarity` is None for a fresh lesson, which scores high enough without any credit for novelty."""
    novelty = 0.0 if similarity is None else 1 - similarity
    recency = min(1.0, max(0.0, 1 - age / _RECENT))
    return round(0.4 * _TRUST[channel] + 0.3 * novelty + 0.2 * min(1, validations / 3) + 0.1 * recency, 6)


def admit(draft: Draft, request: Admit) -> Admitted:
    if any(arrival.lesson.scope == "private" for arrival in request.arrivals):
        raise Refused("a private lesson stays with its golem, so the Library takes none")
    counts = dict.fromkeys(("imported", "duplicates", "quarantined", "withheld"), 0)
    names = [arrival.lesson.identity() for arrival in request.arrivals]
    last_said = {arrival.lesson.subject(): name for name, arrival in zip(names, request.arrivals, strict=True)}
    for name, arrival in zip(names, request.arrivals, strict=True):
        # A seller's golems are not this clade's, whatever their names.
        origin = Origin() if request.channel == "purchase" else arrival.origin
        entry = draft.get(name).entry
        if entry is None:
            age = draft.now - arrival.created_at if arrival.created_at else timedelta(0)
            # With no model to compare them, a text that is not in the Library is new.
            similarity = arrival.similarity or 0.0 if arrival.created_at else None
            score = ingestion_score(request.channel, arrival.validations, age, similarity)
            fresh = Entry(**dict(arrival.lesson), id=name, origin=origin, learned_at=arrival.learned_at)
            entry = add(draft, fresh, request.channel, origin, score)
            counts["imported"] += 1
            counts["quarantined"] += entry.status == "quarantined"
        elif (
            entry.status == "superseded"
            and entry.claim
            and request.channel != "purchase"
            and last_said[entry.subject()] == name
        ):
            # The owner says that an earlier value holds again. Only the last word on a subject counts, so that
            # repeating an import changes nothing.
            entry = draft.change(entry, "reasserted", origin.golem, status="active", replaced_by=None)
            for rival in draft.rivals(entry, name):
                withdrawal.replace(draft, rival, name, origin.golem)
            counts["imported"] += 1
        else:
            counts["withheld" if entry.status == "deleted" else "duplicates"] += 1
        entry = draft.change(draft.entry(name), "tagged", origin.golem, subject_keys=entry.keys_with(arrival.lesson))
        entry = _restate(draft, entry, arrival.lesson, arrival.learned_at, origin, origin)
        if origin.golem and arrival.validations and request.channel == "live_export" and entry.status != "deleted":
            evidence.judge(draft, entry, origin, "validated", arrival.lesson.confidence, None)
    for name, arrival in zip(names, request.arrivals, strict=True):
        # A seller may not call the owner's entries into question.
        if request.channel != "purchase" or draft.entry(name).channel == "purchase":
            for newer in arrival.disputed_by or ():
                disputes.record(draft, name, newer, arrival.origin.golem or "import")
    return Admitted(**counts, ids=names)


def receive_shared(draft: Draft, shared: EntriesShared, event: str) -> None:
    for entry in shared.entries:
        held = receive(draft, entry, "clade_sync", shared.by)
        if held and entry.validations > entry.contradictions:
            evidence.judge(draft, held, shared.by, "validated", entry.confidence, event)
    record_disputes(draft, shared.entries, shared.by)


def record_disputes(draft: Draft, entries: Iterable[Entry], by: Origin) -> None:
    """Those that a golem has found between entries that are now in the Library."""
    for entry in entries:
        for newer in entry.disputed_by or ():
            disputes.record(draft, entry.id, newer, by.golem)


def receive(draft: Draft, entry: Entry, channel: Channel, by: Origin, *, own: bool = False) -> LibraryEntry | None:
    """Adds a golem's entry, or finds it. A known entry gains no confidence, and a deleted or private one gives None."""
    if entry.scope == "private":
        return None
    held, dying = draft.get(entry.id).entry, channel == "death_testament"
    if held is None:
        fresh = entry.model_copy(update={"bloodstain": entry.bloodstain or dying})
        return add(draft, fresh, channel, by, ingestion_score(channel, entry.validations, timedelta(0), None))
    if held.status == "deleted":
        return None
    held = _restate(draft, held, entry, entry.learned_at, entry.origin, by)
    archetypes = sorted({*held.archetypes, *filter(None, [by.archetype])}) if held.archetypes else []
    upgrade = {"channel": channel, "bloodstain": True} if dying and own else {}
    return draft.change(
        held, "brought again", by.golem, archetypes=archetypes, subject_keys=held.keys_with(entry), **upgrade
    )


def _restate(
    draft: Draft, held: LibraryEntry, lesson: Lesson, at: datetime | None, origin: Origin, by: Origin
) -> LibraryEntry:
    """A known entry may come with another scope, or have been stated again since."""
    changes = scopes.rescoped(held, lesson, origin, by)
    if at and at > disputes.stated_at(held):
        changes["learned_at"] = at
    # Bundles and summaries must lose an entry that is no longer for all.
    draft.withdrew |= "scope" in changes and not lesson.unrestricted
    return draft.change(held, "rescoped" if "scope" in changes else "restated", by.golem, **changes)


def add(draft: Draft, entry: Entry, channel: Channel, by: Origin, score: float, **more: object) -> LibraryEntry:
    fields = dict(entry) | {"validations": 0, "contradictions": 0, "citations": 0, "gain": 0.0, "disputed_by": None}
    fields |= {"channel": channel, "score": score, "added_at": draft.now, "touched_at": draft.now}
    fields |= {
        "archetypes": [*filter(None, [by.archetype])],
        "status": "quarantined" if score < _QUARANTINE_BELOW else "active",
    }
    if any((base := draft.get(name).entry) and base.status in ("deleted", "superseded") for name in entry.rests_on):
        fields["flags"] = ["shaky"]
    added = LibraryEntry.model_validate(fields | more)
    draft.put(Holding(entry=added), "admitted", by.golem)
    if added.status == "active":
        _settle_rivals(draft, added, by)
    return draft.entry(added.id)


def _settle_rivals(draft: Draft, entry: LibraryEntry, by: Origin) -> None:
    """The owner, or a lineage that has held the old value, replaces it. Anyone else disputes it.

    With no date there is no telling which is newer, so that is left to the owner, as a conflict.
    """
    for rival in draft.rivals(entry, entry.id):
        lineages = {rival.origin.lineage, *(use.lineage for use in rival.uses.values())}
        knew_it = by.lineage in lineages if by.lineage else entry.channel == "manual_import"
        if knew_it and (entry.unrestricted or scopes.overlap(rival, entry)):
            withdrawal.replace(draft, rival, entry.id, by.golem)
        elif not scopes.overlap(rival, entry):
            continue
        elif entry.learned_at:
            older, newer = sorted((rival, entry), key=disputes.stated_at)
            disputes.record(draft, older.id, newer.id, "their claims")
        else:
            draft.open_conflict((rival.id, entry.id), "claims_differ")
