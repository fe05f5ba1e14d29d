"""The numbered steps from each format of the stores to the next.

A step's SQL runs on one service's store, on SQLite and PostgreSQL alike, in a transaction with the new number.
`{schema}` stands before a table's name. Stored events are never rewritten: they are upcast when read.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bardo_contracts.errors import Refused, Unavailable

STEPS: dict[int, tuple[str, ...]] = {
    # Logs now hold marks, which a format 1 writer would pass over. Such a writer checks the format only at its start,
    # so the table that it reads before it writes is renamed, and it stops.
    2: ("ALTER TABLE {schema}tracking RENAME TO inputs",),
}
FORMAT = max(STEPS)


class Outdated(Refused):
    """A store has an earlier format."""


class Migrated(NamedTuple):
    services: list[str]
    backup: str

    def __str__(self) -> str:
        return f"migrated {len(self.services)} stores to format {FORMAT}; they were first copied to {self.backup}"


def statements(stored_format: int, tables: Iterable[str], schema: str = "") -> Iterator[str]:
    """The index of tags is emptied too. Each service fills it again as this release would have."""
    yield from (f"DELETE FROM {schema}{table}" for table in tables if table.startswith("tags_"))
    for number in range(stored_format + 1, FORMAT + 1):
        yield from (statement.format(schema=schema) for statement in STEPS[number])
        yield f"UPDATE {schema}meta SET format = {number}"


def check_not_newer(service: str, stored_format: int) -> None:
    if stored_format > FORMAT:
        problem = f"the store of {service} has format {stored_format}, and this release reads up to {FORMAT}"
        raise Refused(f"{problem}; upgrade Bardo", "too_new")


def still_served(service: str) -> Unavailable:
    return Unavailable(
        f"the store of {service} needs a migration, and an earlier release is serving it; "
        "stop that, or run `bardo migrate`, which stops it"
    )
