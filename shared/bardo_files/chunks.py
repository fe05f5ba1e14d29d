"""Rows as lists of text, and the handling of bad rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted

SKIPPED_ROWS_SHOWN = 5


class Problem(NamedTuple):
    line: int
    column: str | None
    text: str
    skippable: bool = True
    """False where the row may be right and only an option can tell how to read it."""


@dataclass
class Chunk:
    lines: Sequence[int]
    """The line on which each row starts."""
    columns: list[list[str]]
    """Cells without outer spaces."""
    problems: list[Problem] = field(default_factory=list)
    """Rows that could not be split into cells. They are not in `columns`."""
    absent: dict[int, list[int]] = field(default_factory=dict)
    """By column, the rows of JSON that lack the key. Their cells are blank."""


class Rejects:
    """Raises at the first bad row or, with `skip`, counts the bad rows and remembers the first few."""

    def __init__(self, skip: bool) -> None:
        self.count = 0
        self._skip = skip
        self._shown: list[str] = []

    def add(self, file: str, problem: Problem, unit: str = "line") -> None:
        column = "" if problem.column is None else f", column {quoted(problem.column)}"
        message = f"{file}, {unit} {problem.line}{column}: {problem.text}"
        if not problem.skippable:
            raise Refused(message)
        if not self._skip:
            raise Refused(f"{message}. Correct the row, or pass --skip-bad-rows")
        self.count += 1
        if self.count <= SKIPPED_ROWS_SHOWN:
            self._shown.append(message)

    def notes(self) -> list[str]:
        notes = [f"skipped {message}" for message in self._shown]
        if self.count > len(notes):
            notes.append(f"skipped {self.count - len(notes):,} more bad rows")
        return notes

    def nothing_left(self, file: str) -> Refused:
        if self._shown:
            return Refused(f"{file} has no good rows. The first bad one is {self._shown[0]}")
        return Refused(f"{file} has no rows below its header")


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more
