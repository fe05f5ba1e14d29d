"""Moves lessons between the Library and files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from bardo.library import Filters, Library
from bardo.link import Link
from bardo_contracts.errors import Refused
from bardo_contracts.library import Bundle, LibraryEntry, with_disputing
from bardo_contracts.library_requests import Admitted
from bardo_contracts.limits import MAX_NOTE_CHARS
from bardo_contracts.values import quoted
from bardo_files.lessons import exporting, signing
from bardo_files.lessons.importing import LessonFile
from bardo_files.writing import write_whole
from bardo_operations.library.bundles import read_bundle

Format = Literal["jsonl", "markdown", "csv"]


class Imported(NamedTuple):
    admitted: Admitted
    bundle: Bundle | None
    """The bundle that a signed file was kept as."""


class ExportedBundle(NamedTuple):
    version: int
    exported: int
    left_out: int
    """Entries of that version which the Library has since deleted, set aside or confined."""
    signer: str


def import_lessons(link: Link, file: LessonFile) -> Imported:
    """Stores what `bardo_files.lessons.importing.read` has read and checked."""
    library = Library(link)
    admitted = library.add(file.arrivals, channel="purchase" if file.bundle else "manual_import")
    if file.bundle and file.signer:
        return Imported(admitted, _keep_as_bundle(library, file.bundle, file.signer, admitted))
    return Imported(admitted, None)


def _keep_as_bundle(library: Library, contents: signing.Contents, signer: str, admitted: Admitted) -> Bundle | None:
    deleted = {entry.id for entry in library.list(statuses=["deleted"]).entries} if admitted.withheld else set()
    entries = [entry for entry in admitted.ids if entry not in deleted]
    if not entries:
        return None
    name, mark = contents.name, f"Signed by {signer}."
    # Only the same signer may bring a new version of a bundle, whatever another file calls itself.
    for held in library.bundles().bundles:
        if held.name == contents.name and not (held.created_by == "purchase" and held.description.endswith(mark)):
            name = signing.foreign(contents.name, signer)
    description = f"{contents.description[: MAX_NOTE_CHARS - len(mark) - 1]} {mark}".strip()
    return library.save_bundle(
        name, entries, description=description, archetype=contents.archetype, created_by="purchase"
    )


def entries_to_export(link: Link, where: Filters) -> list[LibraryEntry]:
    """Oldest first, so that an import sees a claim's values in the order that they came. None is a deleted one."""
    library = Library(link)
    found = library.list(order="added", **where).entries
    # No filter may part a lesson from those that dispute it, unless they are for someone else.
    reach = Filters(scope=where.get("scope"), lineage=where.get("lineage"), subject=where.get("subject"))
    found = with_disputing(found, lambda name: _entry(library, name, reach))
    return sorted((one for one in reversed(found) if one.status != "deleted"), key=lambda one: one.added_at)


def export_lines(entries: Sequence[LibraryEntry], form: Format) -> Iterator[bytes]:
    return exporting.csv_lines(entries) if form == "csv" else exporting.json_lines(entries)


def write_entries(entries: Sequence[LibraryEntry], form: Format, out: Path) -> None:
    if form == "markdown":
        exporting.write_pages(entries, out)
    else:
        write_whole(out, export_lines(entries, form))


def export_bundle(link: Link, name: str, version: int | None, out: Path, key_folder: Path) -> ExportedBundle:
    """Writes a bundle as one file, signed with the key in `key_folder`. The key is made on first use."""
    bundle, chosen, known = read_bundle(link, name, version)
    entries = [entry for entry in known if entry.status in ("active", "quarantined") and entry.unrestricted]
    left_out, library = len(chosen.entries) - len(entries), Library(link)
    entries = with_disputing(entries, lambda name: _entry(library, name, Filters(scope="clade")))
    if not entries:
        raise Refused(f"version {chosen.version} of {quoted(name)} has no entries that are still in use")
    signed = signing.sign(signing.Contents.of(bundle, chosen.version, entries), key_folder)
    write_whole(out, [signed.model_dump_json(indent=2).encode(), b"\n"])
    return ExportedBundle(chosen.version, len(entries), left_out, signed.fingerprint)


def _entry(library: Library, name: str, where: Filters) -> LibraryEntry | None:
    return next(iter(library.list(**where | Filters(ids=[name])).entries), None)
