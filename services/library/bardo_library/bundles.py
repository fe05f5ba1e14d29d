"""Named, versioned sets of entries: the owner's, and one of proven entries for each archetype."""

from bardo_contracts.errors import Refused
from bardo_contracts.library import Bundle, BundleVersion, Holding, LibraryEntry
from bardo_contracts.library_requests import SaveBundle
from bardo_contracts.limits import MAX_ID_CHARS
from bardo_library import groups
from bardo_library.state import Draft

_VERSIONS_KEPT = 10
_NOTABLE_SHIFT = 0.05
_MOST_PROVEN = 200


def save(draft: Draft, request: SaveBundle) -> Bundle:
    entries = [draft.entry(name) for name in request.entries]
    if deleted := [entry.id for entry in entries if entry.status == "deleted"]:
        raise Refused(f"the entry {deleted[0]} was deleted; restore it first")
    if confined := [entry for entry in entries if not entry.unrestricted]:
        raise Refused(f"the entry {confined[0].id} has the scope `{confined[0].scope}`, and a bundle may go to anyone")
    before = draft.get(f"bundle/{request.name}").bundle
    given = {name: value for name, value in request if name not in ("entries", "by") and value is not None}
    bundle = (before or Bundle(name=request.name, versions=[])).model_copy(update=given)
    return _revise(draft, bundle, entries, "saved", request.by, force=bundle != before)


def refresh(draft: Draft) -> list[str]:
    """Gives the names of the bundles that have a new version."""
    proven: dict[str, list[LibraryEntry]] = {}
    for entry in draft.entries(groups.PROVEN):
        if (
            entry.status == "active"
            and entry.unrestricted
            and entry.validations >= groups.PROVEN_GOLEMS > entry.contradictions
        ):
            for archetype in entry.archetypes:
                proven.setdefault(archetype, []).append(entry)
    bundles = {bundle.name: bundle for bundle in draft.bundles()}
    for archetype in sorted(proven):
        name, about = f"{archetype[: MAX_ID_CHARS - 7]}-proven", "Entries that two or more golems have validated."
        bundles.setdefault(
            name, Bundle(name=name, description=about, archetype=archetype, created_by="library", versions=[])
        )
    changed = []
    for bundle in bundles.values():
        if bundle.created_by == "library":
            ranked = sorted(proven.get(bundle.archetype or "", []), key=lambda e: (-e.validations, -e.confidence, e.id))
            entries = ranked[:_MOST_PROVEN]
        else:
            entries = [one for one in map(draft.current, bundle.versions[-1].entries) if one and one.unrestricted]
        if _revise(draft, bundle, entries, "refreshed") != bundle:
            changed.append(bundle.name)
    return changed


def _revise(
    draft: Draft, bundle: Bundle, entries: list[LibraryEntry], why: str, by: str | None = None, *, force: bool = False
) -> Bundle:
    now = {entry.id: entry.confidence for entry in entries}
    last = bundle.versions[-1] if bundle.versions else None
    if (
        last is None
        or now.keys() != last.entries.keys()
        or any(abs(now[n] - last.entries[n]) >= _NOTABLE_SHIFT for n in now)
    ):
        version = BundleVersion(version=last.version + 1 if last else 1, at=draft.now, entries=now, note=why, by=by)
        bundle, force = bundle.model_copy(update={"versions": [*bundle.versions, version][-_VERSIONS_KEPT:]}), True
    if force:
        draft.put(Holding(bundle=bundle), why)
    return bundle
