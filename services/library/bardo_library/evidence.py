"""An entry's confidence in the Library changes only with golems' evidence: one net verdict for each golem."""

from typing import Any

from bardo_contracts.knowledge import MAX_CONFIDENCE, Origin
from bardo_contracts.library import EquipOutcome, LibraryEntry, Use
from bardo_library.state import Draft, flagged

_CONTRADICTION_FACTOR = 0.7
_BATTLE_TESTED_GOLEMS, _BATTLE_TESTED_BOOST = 5, 1.1
_MISLEADING_CITATIONS = 30
_MOST_USES = 100


def with_use(entry: LibraryEntry, golem: Origin, **changes: Any) -> dict[str, Use]:
    assert golem.golem
    use = entry.uses.get(golem.golem) or Use(lineage=golem.lineage, generation=golem.generation)
    return dict(list((entry.uses | {golem.golem: use.model_copy(update=changes)}).items())[-_MOST_USES:])


def judge(
    draft: Draft,
    entry: LibraryEntry,
    golem: Origin,
    outcome: EquipOutcome,
    confidence: float | None,
    event: str | None,
) -> LibraryEntry:
    use = entry.uses.get(golem.golem or "") or Use()
    # The author's own confidence already reflects its contradictions, so that figure is used and no factor is applied.
    author, given = entry.origin.golem == golem.golem, entry.confidence if confidence is None else confidence
    stronger = outcome == "validated" and given > max(entry.confidence, use.confidence or 0)
    weaker = outcome == "contradicted" and author and given < entry.confidence
    if use.outcome == outcome and not (stronger or weaker):
        return entry
    counts = {"validated": entry.validations, "contradicted": entry.contradictions, "pending": 0, "unused": 0}
    counts[use.outcome] -= 1
    counts[outcome] += 1
    changes: dict[str, Any] = {"validations": counts["validated"], "contradictions": counts["contradicted"]}
    trust = entry.confidence
    if use.outcome == "contradicted" and not author:  # It changed its mind, so its verdict is taken back.
        trust = min(max(trust, MAX_CONFIDENCE), trust / _CONTRADICTION_FACTOR)
    if outcome == "contradicted":
        trust = min(trust, given) if author else trust * _CONTRADICTION_FACTOR
    if outcome == "validated":
        trust = max(trust, given)
        changes |= {"handovers": {}, "touched_at": draft.now, "flags": flagged(entry, "stale", on=False)}
    uses = with_use(entry, golem, outcome=outcome, confidence=confidence, event=event)
    return promote(draft, draft.change(entry, outcome, golem.golem, confidence=trust, uses=uses, **changes))


def promote(draft: Draft, entry: LibraryEntry) -> LibraryEntry:
    if entry.validations < _BATTLE_TESTED_GOLEMS or "battle_tested" in entry.flags:
        return entry
    boosted = max(entry.confidence, min(MAX_CONFIDENCE, entry.confidence * _BATTLE_TESTED_BOOST))
    return draft.change(entry, "promoted", confidence=boosted, flags=flagged(entry, "battle_tested"))


def attribute(
    draft: Draft, entry: LibraryEntry, golem: Origin, citations: int, gain: float, instead: Use | None = None
) -> None:
    """Adds what a whole life's citations of the entry did for its accuracy, `instead` of an earlier count."""
    instead = instead or Use()
    total, total_gain = entry.citations + citations - instead.citations, entry.gain + gain - instead.gain
    flags = flagged(entry, "misleading", on=total >= _MISLEADING_CITATIONS and total_gain < -(total**0.5))
    uses = with_use(entry, golem, citations=citations, gain=gain)
    draft.change(entry, "attributed", golem.golem, citations=total, gain=total_gain, flags=flags, uses=uses)
