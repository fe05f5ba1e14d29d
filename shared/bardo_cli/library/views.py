"""How entries and admissions look on a terminal."""

from collections.abc import Iterable

from bardo_cli.text import counted, say, table
from bardo_contracts.library import LibraryEntry
from bardo_contracts.library_requests import Admitted
from bardo_operations.library.wording import preview, standing


def entries_counted(number: int) -> str:
    return counted(number, "entry")


def entry_table(entries: Iterable[LibraryEntry]) -> None:
    # The id is a column of figures so that it is never folded, and can be copied.
    table(
        [">id", "category", "domain", ">confidence", "status", "content"],
        (
            [one.id, one.category, one.domain, f"{one.confidence:.2f}", standing(one), preview(one.content)]
            for one in entries
        ),
    )


def admission(admitted: Admitted) -> None:
    say(f"Imported {counted(admitted.imported, 'lesson')}.")
    if admitted.quarantined:
        say(f"In quarantine: {admitted.quarantined:,} of them. `bardo library list --status quarantined` shows which.")
    if admitted.duplicates:
        say(f"Already in the Library: {admitted.duplicates:,}.")
    if admitted.withheld:
        say(f"Left out because you deleted them: {admitted.withheld:,}. `bardo library restore` brings one back.")
