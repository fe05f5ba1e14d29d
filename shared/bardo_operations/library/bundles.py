"""Reads, builds and compares bundles: named, versioned sets of the Library's entries."""

from typing import NamedTuple

from bardo.library import Library
from bardo.link import Link
from bardo_contracts.base import Model
from bardo_contracts.errors import Refused
from bardo_contracts.library import Bundle, BundleVersion, LibraryEntry
from bardo_contracts.values import quoted


class BundleContents(NamedTuple):
    bundle: Bundle
    version: BundleVersion
    entries: list[LibraryEntry]


class EntryChange(Model):
    id: str
    content: str
    before: float | None
    """Its confidence in the older version, or None if that version lacks it."""
    after: float | None


class BundleDiff(Model):
    name: str
    old: int
    new: int
    added: list[EntryChange]
    removed: list[EntryChange]
    changed: list[EntryChange]


def read_bundle(link: Link, name: str, version: int | None = None) -> BundleContents:
    """One version of a bundle with its entries: the latest, unless another is named."""
    bundle, known = _fetch(link, name)
    chosen = _version(bundle, version)
    return BundleContents(bundle, chosen, [known[entry] for entry in chosen.entries if entry in known])


def recommended_ids(link: Link, archetype: str, strategy: str, budget_tokens: int | None) -> list[str]:
    """The entries that a newborn of this archetype would get, to make a bundle of."""
    wish = {} if budget_tokens is None else {"budget_tokens": budget_tokens}
    if chosen := Library(link).recommend(archetype, strategy, wish=wish).chosen:
        return [pick.entry.id for pick in chosen]
    raise Refused(f"the Library recommends nothing for {quoted(archetype)}")


def add_entry(link: Link, name: str, entry: str) -> Bundle:
    """Saves a new version with the entry in it. A bundle that does not exist yet is created."""
    library = Library(link)
    held = next((bundle.versions[-1].entries for bundle in library.bundles().bundles if bundle.name == name), {})
    return library.save_bundle(name, [*held, entry])


def remove_entry(link: Link, name: str, entry: str) -> Bundle:
    """Saves a new version without the entry, which stays in the Library."""
    return Library(link).save_bundle(name, [one for one in read_bundle(link, name).version.entries if one != entry])


def diff_bundle(link: Link, name: str, old: int | None = None, new: int | None = None) -> BundleDiff:
    """By default, the latest version is compared with the one before. Version 0 is the empty bundle."""
    bundle, known = _fetch(link, name)
    later = _version(bundle, new)
    old = later.version - 1 if old is None else old
    before, after = _version(bundle, old).entries if old else {}, later.entries

    def change(entry: str) -> EntryChange:
        content = known[entry].content if entry in known else ""
        return EntryChange(id=entry, content=content, before=before.get(entry), after=after.get(entry))

    return BundleDiff(
        name=bundle.name,
        old=old,
        new=later.version,
        added=[change(entry) for entry in after if entry not in before],
        removed=[change(entry) for entry in before if entry not in after],
        changed=[change(entry) for entry in after if entry in before and before[entry] != after[entry]],
    )


def _fetch(link: Link, name: str) -> tuple[Bundle, dict[str, LibraryEntry]]:
    found = Library(link).bundles(name)
    if not found.bundles:
        raise Refused(f"there is no bundle {quoted(name)}", "not_found")
    return found.bundles[0], found.entries


def _version(bundle: Bundle, number: int | None) -> BundleVersion:
    for version in reversed(bundle.versions):
        if number in (None, version.version):
            return version
    kept = ", ".join(str(version.version) for version in bundle.versions)
    raise Refused(f"{quoted(bundle.name)} has no version {number}; it has {kept}")
