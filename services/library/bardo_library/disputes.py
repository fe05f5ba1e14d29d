"""A dispute is a conflict that says which entry is the newer. Both stay, and the older carries `disputed_by`."""

from collections.abc import Iterable
from datetime import datetime

from bardo_contracts.library import Conflict, Holding, LibraryEntry
from bardo_library import groups, scopes
from bardo_library.state import Draft, conflict_name


def stated_at(entry: LibraryEntry) -> datetime:
    return entry.learned_at or entry.added_at


def record(draft: Draft, older: str, newer: str, found_by: str | None) -> bool:
    """False if it is no news. What the owner has settled stays settled."""
    old, new = draft.get(older).entry, draft.current(newer)
    if not (old and new and old.id != new.id and old.status in ("active", "quarantined") and scopes.overlap(old, new)):
        return False
    name = conflict_name((old.id, new.id))
    known = draft.get(f"conflict/{name}").conflict
    if known and (known.resolution or known.newer == new.id):
        return False
    # A dispute turns round only for a lesson that has been stated again since.
    if known and known.newer and stated_at(new) <= stated_at(old):
        return False
    first, second = sorted((old.id, new.id))
    conflict = Conflict(id=name, entries=(first, second), why="claims_differ", newer=new.id, found_by=found_by)
    draft.put(Holding(conflict=conflict), "disputed")
    mark(draft, conflict.entries)
    return True


def mark(draft: Draft, names: Iterable[str]) -> None:
    """Makes `disputed_by` name the active entries that these are in open dispute with."""
    for name in names:
        newer = (draft.get(one.newer or "").entry for one in _open(draft, name) if one.newer != name)
        standing = sorted((stated_at(one), one.id) for one in newer if one and one.status == "active")
        if entry := draft.get(name).entry:
            why = "disputed" if len(standing) > len(entry.disputed_by or ()) else "dispute ended"
            draft.change(entry, why, disputed_by=[other for _, other in standing] or None)


def follow_up(draft: Draft) -> None:
    """A dispute lapses while its newer entry is withdrawn, and passes to what has taken that one's place."""
    for name in draft.moved:
        for conflict in _open(draft, name):
            if conflict.newer == name:
                record(draft, conflict.older, name, conflict.found_by)
            mark(draft, [conflict.older])


def reopen(draft: Draft, entry: LibraryEntry) -> None:
    """Restoring the entry that gave way undoes the settlement."""
    conflict = draft.get(f"conflict/{conflict_name((entry.id, entry.replaced_by or ''))}").conflict
    if conflict and conflict.newer and conflict.resolution not in (None, "keep_both"):
        draft.put(Holding(conflict=conflict.model_copy(update={"resolution": None})), "reopened")


def _open(draft: Draft, name: str) -> list[Conflict]:
    return [conflict for conflict in draft.conflicts(groups.disputes_of(name)) if not conflict.resolution]
