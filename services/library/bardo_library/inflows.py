"""The ways in: testaments, what siblings share, and what the owner exports, buys or imports."""

from collections.abc import Iterator
from datetime import timedelta

from bardo_contracts.curator import EntriesShared
from bardo_contracts.knowledge import Channel, Entry, Lesson, Memory, Origin
from bardo_contracts.library import Deposit, Holding, LibraryEntry
from bardo_contracts.library_requests import Admit, Admitted
from bardo_contracts.limits import MAX_LESSON_CHARS
from bardo_contracts.settings import LibrarySettings
from bardo_contracts.thanatopsis import Obituary, Testament, TestamentWritten
from bardo_library import bundles, standing, withdrawal
from bardo_library.shelves import Shelves

_TRUST: dict[Channel, float] = {
    "death_testament": 0.7,
    "live_export": 0.6,
    "clade_sync": 0.5,
    "purchase": 0.5,
    "manual_import": 0.5,
}
_QUARANTINE_BELOW = 0.3
_RECENT = timedelta(days=90)
_REFLECTION_CONFIDENCE = 0.6
_REFLECTED = ("what_killed_me", "what_i_got_wrong", "what_i_would_change")


def ingestion_score(channel: Channel, validations: int, age: timedelta, similarity: float | None) -> float:
    """Novelty is measured only where it can decide: what is fresh passes without it."""
    novelty = 0.0 if similarity is None else 1 - similarity
    recency = min(1.0, max(0.0, 1 - age / _RECENT))
    return round(0.4 * _TRUST[channel] + 0.3 * novelty + 0.2 * min(1, validations / 3) + 0.1 * recency, 6)


def admit(shelves: Shelves, request: Admit) -> Admitted:
    counts = dict.fromkeys(("imported", "duplicates", "quarantined", "withheld"), 0)
    names = [arrival.lesson.identity() for arrival in request.arrivals]
    for name, arrival in zip(names, request.arrivals, strict=True):
        if held := shelves.get(name).entry:
            counts["withheld" if held.status == "deleted" else "duplicates"] += 1
            continue
        age = shelves.now - arrival.created_at if arrival.created_at else timedelta(0)
        # With no model to compare them, a text that is not in the Library is new.
        similarity = arrival.similarity or 0.0 if arrival.created_at else None
        score = ingestion_score(request.channel, arrival.validations, age, similarity)
        # A seller's golems are not this clade's, whatever their names.
        origin = Origin() if request.channel == "purchase" else arrival.origin
        entry = _shelve(shelves, Entry(**dict(arrival.lesson), id=name, origin=origin), request.channel, origin, score)
        if origin.golem and arrival.validations and request.channel == "live_export":
            standing.judge(shelves, entry, origin, "validated", entry.confidence, None)
        counts["imported"] += 1
        counts["quarantined"] += entry.status == "quarantined"
    return Admitted(**counts, ids=names)


def hear_shared(shelves: Shelves, shared: EntriesShared, event: str) -> None:
    for entry in shared.entries:
        held = _bring(shelves, entry, "clade_sync", shared.by)
        if held and entry.validations > entry.contradictions:
            standing.judge(shelves, held, shared.by, "validated", entry.confidence, event)


def deposit(shelves: Shelves, written: TestamentWritten, event: str) -> None:
    testament, golem, admitted = written.testament, written.testament.of, []
    # What replaces an entry must get in however unsure it is, or heirs would be given the old one.
    for memory in testament.entries:
        known = shelves.get(memory.id).entry
        if not (known or _passes(memory, written.admission) or shelves.rivals(memory, memory.id)):
            continue
        if entry := _bring(shelves, memory.entry(), "death_testament", golem, asserted=_asserts(memory)):
            admitted.append(entry.id)
            entry = standing.judge(shelves, entry, golem, memory.verdict() or "pending", memory.anchor, event)
            if memory.citations and memory.offered is None:
                standing.attribute(shelves, entry, golem, memory.citations, memory.gain)
    _keep_history(shelves, written)
    for lesson in _summaries(testament):
        _bring(shelves, Entry(**dict(lesson), id=lesson.identity(), origin=golem), "death_testament", golem)
    _close_loadout(shelves, written, event)
    obituary = Obituary(**{name: getattr(testament, name) for name in Obituary.model_fields})
    record = Deposit(obituary=obituary, event=event, at=shelves.now, admitted=admitted)
    shelves.put(Holding(deposit=record), "deposited", written.golem)
    if admitted:
        bundles.refresh(shelves)


def _passes(memory: Memory, bar: LibrarySettings) -> bool:
    match memory.category:
        case "warning" | "hypothesis":
            return True
        case "causal_edge":
            return memory.confidence >= bar.admit_causal_above and memory.validations >= bar.admit_causal_evidence
        case "skill":
            return memory.confidence >= bar.admit_skill_above and bool(memory.citations or memory.validations)
        case "insight" | "heuristic" | "retrospective" | "strategy":
            return memory.confidence >= bar.admit_above
    return False


def _asserts(memory: Memory) -> bool:
    return memory.offered is None or memory.verdict() == "validated"


def _bring(
    shelves: Shelves, entry: Entry, channel: Channel, by: Origin, *, asserted: bool = False
) -> LibraryEntry | None:
    """Adds a golem's entry, or finds it. Holding it again raises nothing, and the deleted stay deleted."""
    held, dying = shelves.get(entry.id).entry, channel == "death_testament"
    if held is None:
        fresh = entry.model_copy(update={"bloodstain": entry.bloodstain or dying})
        return _shelve(shelves, fresh, channel, by, ingestion_score(channel, entry.validations, timedelta(0), None))
    if held.status == "deleted":
        return None
    if asserted:
        if held.status == "superseded":
            held = shelves.change(held, "reasserted", by.golem, status="active", replaced_by=None)
        if held.status == "active":
            _meet_rivals(shelves, held, by)
    archetypes = sorted({*held.archetypes, *filter(None, [by.archetype])}) if held.archetypes else []
    upgrade = {"channel": channel, "bloodstain": True} if dying and asserted else {}
    return shelves.change(held, "brought again", by.golem, archetypes=archetypes, **upgrade)


def _shelve(shelves: Shelves, entry: Entry, channel: Channel, by: Origin, score: float, **more: object) -> LibraryEntry:
    fields = dict(entry) | {"validations": 0, "contradictions": 0, "citations": 0, "gain": 0.0}
    fields |= {"channel": channel, "score": score, "added_at": shelves.now, "touched_at": shelves.now}
    fields |= {
        "archetypes": [*filter(None, [by.archetype])],
        "status": "quarantined" if score < _QUARANTINE_BELOW else "active",
    }
    if any((base := shelves.get(name).entry) and base.status in ("deleted", "superseded") for name in entry.rests_on):
        fields["flags"] = ["shaky"]
    shelved = LibraryEntry.model_validate(fields | more)
    shelves.put(Holding(entry=shelved), "admitted", by.golem)
    if shelved.status == "active":
        _meet_rivals(shelves, shelved, by)
    return shelves.entry(shelved.id)


def _meet_rivals(shelves: Shelves, entry: LibraryEntry, by: Origin) -> None:
    """The owner, or a lineage that has held the old value, may replace it. Strangers only disagree."""
    for rival in shelves.rivals(entry, entry.id):
        lineages = {rival.origin.lineage, *(use.lineage for use in rival.uses.values())}
        knew_it = by.lineage in lineages if by.lineage else entry.channel == "manual_import"
        if knew_it:
            withdrawal.supersede(shelves, rival, entry.id, by.golem)
        else:
            shelves.dispute((rival.id, entry.id), "claims_differ")


def _keep_history(shelves: Shelves, written: TestamentWritten) -> None:
    """Files the earlier versions of what was admitted, and links each to the one that followed it."""
    golem, following = written.testament.of, {memory.id: memory.replaced_by for memory in written.superseded}
    for memory in written.superseded:
        last: str | None = memory.id
        for _ in range(len(following)):
            last = following.get(last or "", last)
        if shelves.get(last or "").entry is None:
            continue
        if held := shelves.get(memory.id).entry:
            if held.status == "superseded" and held.replaced_by == last:
                shelves.change(held, "superseded", golem.golem, replaced_by=memory.replaced_by)
        else:
            score = ingestion_score("death_testament", memory.validations, timedelta(0), None)
            _shelve(
                shelves,
                memory.entry(),
                "death_testament",
                golem,
                score,
                status="superseded",
                replaced_by=memory.replaced_by,
            )


def _summaries(testament: Testament) -> Iterator[Lesson]:
    """A golem that held nothing leaves nothing to read."""
    if not (testament.census.entries or testament.last_words):
        return
    points = [point.text for part in _REFLECTED for point in getattr(testament.reflection, part)[:2]]
    text = " ".join([f"The reflection of {testament.golem}.", *points, testament.last_words]).strip()
    yield Lesson(content=text[:MAX_LESSON_CHARS], category="reflection", confidence=_REFLECTION_CONFIDENCE)
    if testament.playbook:
        text = f"The playbook of {testament.golem}\n\n{testament.playbook}"
        yield Lesson(content=text[:MAX_LESSON_CHARS], category="playbook")


def _close_loadout(shelves: Shelves, written: TestamentWritten, event: str) -> None:
    loadout, golem = shelves.get(f"loadout/{written.golem}").loadout, written.testament.of
    for name in dict.fromkeys([*((loadout and loadout.chosen) or ()), *written.usage]):
        entry = shelves.get(name).entry
        if entry is None or entry.status == "deleted":
            continue
        if name in written.usage:
            standing.attribute(shelves, entry, golem, *written.usage[name])
        elif (use := entry.uses.get(written.golem)) and use.outcome == "pending" and use.event is None:
            standing.judge(shelves, entry, golem, "unused", None, event)
