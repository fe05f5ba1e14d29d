"""Keeps the Library in order: rounds of curation, conflicts, and the removal of all that one golem taught."""

from collections import Counter
from typing import get_args

from bardo.library import Library
from bardo.link import Link
from bardo_contracts.errors import Refused
from bardo_contracts.library import Status
from bardo_contracts.library_requests import Curation
from bardo_contracts.values import quoted


class Curated(Curation):
    open_conflicts: int


def curate_all(link: Link) -> Curated:
    """Runs rounds of curation until every entry has been compared, and adds up their changes."""
    library = Library(link)
    last = library.curate()
    changes = Counter(last.changes)
    while left := _left(last):
        last = library.curate()
        changes.update(last.changes)
        # Entries may arrive as fast as they are compared, and the loop must still end.
        if _left(last) >= left:
            break
    waiting = len(library.conflicts().conflicts)
    return Curated.model_validate({**dict(last), "changes": dict(changes), "open_conflicts": waiting})


def _left(curation: Curation) -> int:
    return curation.unchecked + (curation.unsurveyed if curation.embedding_model else 0)


def conflict_id(link: Link, start: str) -> str:
    """The id of the open conflict that starts so. Without one, `start` itself, which may name a settled conflict."""
    meant = [one.id for one in Library(link).conflicts().conflicts if one.id.startswith(start)] or [start]
    if len(meant) > 1:
        raise Refused(f"{len(meant):,} conflicts start with {quoted(start)}; give more of the id")
    return meant[0]


def learned_by(link: Link, golem: str) -> list[str]:
    """The ids of the entries that a golem learned, but for those that are deleted already."""
    statuses = [status for status in get_args(Status) if status != "deleted"]
    return [entry.id for entry in Library(link).list(golem=golem, statuses=statuses).entries]
