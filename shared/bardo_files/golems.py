"""The golems that a log names."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from bardo_contracts.errors import Refused
from bardo_contracts.ticks import Kind
from bardo_contracts.values import checked_id, quoted
from bardo_files.buckets import Bucket
from bardo_files.layout import GOLEM, LINE, VERSION, Layout, location
from bardo_files.limits import MAX_GOLEMS
from bardo_files.log_rows import Columns


@dataclass(frozen=True)
class LoggedGolem:
    id: str
    """`name`, or `name@version`."""
    lineage: str
    version: str | None
    kind: Kind
    dimensions: list[str]
    rows: int
    """The number of its ticks. Rows that were merged count once."""
    first_balance: float | None


def default_name(source: Path, given: str | None) -> str:
    if given is not None:
        return checked_id(given.strip())
    if str(source) == "-":
        return "stdin"
    unpacked = Path(source.stem) if source.suffix.lower() == ".gz" else source
    try:
        return checked_id(unpacked.stem.strip())
    except Refused as error:
        raise Refused(f"{error}; it comes from the file's name, so pass --golem") from None


class Roster:
    """Gives each pair of name and version in a log its golem's id."""

    def __init__(self, layouts: list[Layout]) -> None:
        self.names: dict[str, tuple[str, str | None]] = {}
        """The lineage and version of each id."""
        self._layouts = layouts
        self._ids: dict[tuple[str, str | None], str] = {}

    def ids(self, columns: Columns) -> list[str]:
        """The golem of each row."""
        names = columns[GOLEM]
        if VERSION not in columns:
            for name in set(names).difference(self.names):
                self._enrol(name, None, columns)
            return names
        pairs = list(zip(names, columns[VERSION], strict=True))
        for name, version in dict.fromkeys(pairs):
            if (name, version) not in self._ids:
                self._ids[name, version] = self._enrol(name, version, columns)
        return list(map(self._ids.__getitem__, pairs))

    def in_order(self, buckets: dict[str, Bucket]) -> list[str]:
        """The golems' ids, sorted by lineage and then by when each version began."""
        ordered = []
        for _, group in groupby(sorted(buckets, key=self._lineage), self._lineage):
            versions = {golem: buckets[golem] for golem in group}
            # Time comes first because a new version may count its ticks from 1 again.
            timed = all(bucket.first_time is not None for bucket in versions.values())
            counted = all(bucket.numbered for bucket in versions.values())
            starts = [
                (
                    bucket.first_time if timed else 0,
                    bucket.lowest_tick if counted else 0,
                    bucket.first_line,
                    golem,
                )
                for golem, bucket in versions.items()
            ]
            ordered += [start[-1] for start in sorted(starts)]
        return ordered

    def _lineage(self, golem: str) -> str:
        return self.names[golem][0]

    def _enrol(self, name: str, version: str | None, columns: Columns) -> str:
        golem = name if version is None else f"{name}@{version}"
        try:
            if self.names.setdefault(checked_id(golem), (name, version)) != (name, version):
                raise Refused(f"two golems would both be {quoted(golem)}; rename the one with @ in its name")
            if len(self.names) > MAX_GOLEMS:
                raise Refused(
                    f"the log names more than the limit of {MAX_GOLEMS:,} golems; "
                    "check that the golem column does not hold the ids of rows"
                )
        except Refused as error:
            versions = columns.get(VERSION) or [None] * len(columns[GOLEM])
            row = list(zip(columns[GOLEM], versions, strict=True)).index((name, version))
            raise Refused(f"{location(self._layouts, columns[LINE][row])}: {error}") from None
        return golem
