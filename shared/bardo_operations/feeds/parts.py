"""Ingests a log that comes in parts, and adds up what became of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from bardo.ingesting import Ingested
from bardo.link import Link
from bardo.place import Place
from bardo_contracts.errors import Refused
from bardo_files.header import key
from bardo_files.sources import Source
from bardo_operations import ingestion
from bardo_operations.frames import unseen
from bardo_operations.log_file import LogFile

_MOST_NOTES = 20
NOTHING = Ingested.checked(**{name: (field.annotation or int)() for name, field in Ingested.model_fields.items()})
"""Every count is zero, and every list empty."""


@dataclass(frozen=True)
class Destination:
    place: Place
    link: Link
    file: LogFile
    """How each part is read."""
    settings: Mapping[str, Any]
    batch_ticks: int | None = None

    def tick_column(self) -> str:
        return next((theirs for ours, theirs in self.file.options.columns.items() if key(ours) == "tick"), "tick")

    def require_ticks(self, names: list[str]) -> None:
        """Without ids, a row is known by its place in the whole log, which no part shows."""
        if key(self.tick_column()) not in map(key, names):
            raise self.no_ticks()

    def no_ticks(self) -> Refused:
        return Refused(
            f"--follow and --cursor need a column that names each row, and there is no {self.tick_column()!r}; "
            "name one as in --column tick=id"
        )

    def take(self, part: Source, rows: int, placed: Callable[[str], str], **options: Any) -> Ingested:
        """`placed` rewrites a message about a row of the part, so that the user can find that row in the whole."""
        file = self.file._replace(path=part, options=replace(self.file.options, **options))
        try:
            result = ingestion.ingest(self.place, file, self.settings, unseen, self.batch_ticks, link=self.link)
        except Refused as error:
            # A whole log with no good row is a mistake, but a part may well be one bad row.
            if not (file.options.skip_bad_rows and "no good rows" in str(error)):
                raise Refused(placed(str(error)), error.code) from None
            result = NOTHING.model_copy(
                update={"skipped": rows, "notes": [str(error).replace("no good rows", "no good new rows")]}
            )
        return result.model_copy(update={"notes": list(map(placed, result.notes))})


def added(total: Ingested, part: Ingested) -> Ingested:
    sums: dict[str, Any] = {}
    for name, value in total:
        more = getattr(part, name)
        if isinstance(value, dict):
            sums[name] = more | value
        else:
            sums[name] = list(dict.fromkeys(value + more)) if isinstance(value, list) else value + more
    return Ingested(**sums | {"notes": sums["notes"][:_MOST_NOTES]})
