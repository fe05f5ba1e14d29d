"""The golems that a log names."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import polars as pl

from bardo_contracts.errors import Refused
from bardo_contracts.ticks import Kind
from bardo_contracts.values import checked_id, quoted
from bardo_files.limits import MAX_GOLEMS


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


class Start(NamedTuple):
    """Where a golem's rows begin. The tick is None unless its ticks are numbers."""

    time: float | None
    tick: int | None
    line: int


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
    """Gives each pair of name and version in a log a number, and its golem's id."""

    def __init__(self, location: Callable[[int], str]) -> None:
        self.ids: list[str] = []
        self.names: list[tuple[str, str | None]] = []
        """By number, each golem's lineage and version."""
        self._location = location
        self._numbers: dict[str, int] = {}

    def numbers(self, names: pl.Series, versions: pl.Series | None, lines: pl.Series) -> pl.Series:
        """The golem of each row."""
        # No id holds a control character, so one can part the two.
        pairs = names if versions is None else names + ("\0" + versions).fill_null("")
        distinct = pairs.unique(maintain_order=True)
        numbers = []
        for pair in distinct.to_list():
            name, _, version = pair.partition("\0")
            try:
                numbers.append(self._enrol(name, version or None))
            except Refused as error:
                raise Refused(f"{self._location(lines.filter(pairs == pair)[0])}: {error}") from None
        return pl.Series(numbers, dtype=pl.UInt32).gather(pairs.cast(pl.Enum(distinct)).to_physical())

    def in_order(self, starts: Mapping[int, Start]) -> list[int]:
        """The golems, sorted by lineage and then by when each version began."""
        ordered = []
        for _, group in groupby(sorted(starts, key=self._lineage), self._lineage):
            versions = {golem: starts[golem] for golem in group}
            # Time comes first because a new version may count its ticks from 1 again.
            timed = all(start.time is not None for start in versions.values())
            counted = all(start.tick is not None for start in versions.values())
            ranks = [
                (start.time if timed else 0, start.tick if counted else 0, start.line, self.ids[golem], golem)
                for golem, start in versions.items()
            ]
            ordered += [rank[-1] for rank in sorted(ranks)]
        return ordered

    def _lineage(self, golem: int) -> str:
        return self.names[golem][0]

    def _enrol(self, name: str, version: str | None) -> int:
        golem = name if version is None else f"{name}@{version}"
        number = self._numbers.setdefault(golem, len(self.ids))
        if number == len(self.ids):
            self.ids.append(checked_id(golem))
            self.names.append((name, version))
        if self.names[number] != (name, version):
            raise Refused(f"two golems would both be {quoted(golem)}; rename the one with @ in its name")
        if len(self.ids) > MAX_GOLEMS:
            raise Refused(
                f"the log names more than the limit of {MAX_GOLEMS:,} golems; "
                "check that the golem column does not hold the ids of rows"
            )
        return number
