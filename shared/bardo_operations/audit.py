"""Checks the record, and explains a death from it. Nothing here writes to it."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bardo.link import Link
from bardo.place import Place
from bardo_audit import story
from bardo_audit import verify as verifying
from bardo_audit.heads import heads_of, read_heads
from bardo_audit.story import Story
from bardo_audit.verify import Verification
from bardo_contracts.errors import Refused

__all__ = ["Story", "Verification", "explain_death", "heads", "verify"]


def verify(
    link: Link, place: Place, progress: Callable[[int, int], None] | None = None, kept_heads: Path | None = None
) -> Verification:
    """Checks every chain and recomputes every decision. The history must also hold the heads in `kept_heads`."""
    kept = read_heads(kept_heads) if kept_heads else {}
    return verifying.verify(link, place.known_key(), progress=progress, kept=kept)


def heads(link: Link, place: Place) -> dict[str, Any]:
    """The end of every hash chain, as a document to keep elsewhere and give to a later `verify`."""
    found = heads_of(link).heads
    if not any(tip.position for tip in found.values()):
        raise Refused("this clade has no events; is it the right --home?")
    return {"clade": place.clade, "time": datetime.now(UTC), "heads": found}


def explain_death(link: Link, place: Place, golem: str) -> Story:
    return story.tell(link, place.known_key(), golem)
