"""Checks the record, and explains a death or a rule from it. Nothing here writes to it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bardo.link import Link
from bardo.place import Place
from bardo_audit import rule_story, story
from bardo_audit import verify as verifying
from bardo_audit.export.format import Kept
from bardo_audit.export.loading import Progress
from bardo_audit.heads import heads_of, read_heads
from bardo_audit.offline import verify_export
from bardo_audit.story import Story
from bardo_audit.verify import Verification
from bardo_contracts.errors import Refused
from bardo_operations.transfer import opened

__all__ = ["KeptHeads", "Story", "Verification", "explain_death", "explain_rule", "heads", "verify", "verify_file"]


@dataclass(frozen=True)
class KeptHeads:
    """The end of every hash chain, to keep elsewhere and give to a later `verify`."""

    clade: str
    time: datetime
    heads: dict[str, Kept]


def verify(link: Link, place: Place, progress: Progress | None = None, kept_heads: Path | None = None) -> Verification:
    """Checks every chain and recomputes every decision. The history must also hold the heads in `kept_heads`."""
    kept = read_heads(kept_heads) if kept_heads else {}
    return verifying.verify(link, place.known_key(), progress=progress, kept=kept)


def verify_file(file: Path, progress: Progress, kept_heads: Path | None = None) -> Verification:
    """Does the same for an export, with no clade at hand."""
    kept = read_heads(kept_heads) if kept_heads else {}
    with opened(file) as export:
        return verify_export(export, kept, progress)


def heads(link: Link, place: Place) -> KeptHeads:
    found = heads_of(link).heads
    if not any(tip.position for tip in found.values()):
        raise Refused("this clade has no events; is it the right --home?")
    return KeptHeads(place.clade, datetime.now(UTC), found)


def explain_death(link: Link, place: Place, golem: str) -> Story:
    return story.tell(link, place.known_key(), golem)


def explain_rule(link: Link, place: Place, id: str) -> rule_story.RuleStory:
    return rule_story.tell(link, place.known_key(), id)
