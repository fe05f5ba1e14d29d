"""Converts the cells of a log, or of its file of outcomes, to values."""

import hashlib
from collections.abc import Collection, Iterator
from typing import Any, TypeAlias

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_ID_CHARS
from bardo_contracts.ticks import DEFAULT_DIMENSION, EXTRAS, TICK, Column
from bardo_contracts.values import checked_id, quoted
from bardo_files import cells
from bardo_files.chunks import Chunk, Rejects
from bardo_files.layout import CONFIDENCE, GOLEM, LINE, REGIME, SCORE, TIME, VERSION, WEIGHT, Layout, is_by_dimension
from bardo_files.numbers import Decimals, Mark, Numbers, is_broken
from bardo_files.times import DateOrder, Times, iso

Columns: TypeAlias = dict[Column, list[Any]]


class LogRows:
    """Predictions and outcomes stay labels here, since a golem's kind is known only at the end."""

    def __init__(self, layout: Layout, date_order: DateOrder | None, decimal: Mark | None) -> None:
        self.layout = layout
        self.count = 0
        self._times: Times | None = None
        self._digests: dict[Column, Any] = {}
        # The extras may hold something else, so they are no evidence of how other columns write numbers.
        unheard = ("golem", "version", "tick", "time", "regime", *EXTRAS)
        witnesses = [index for (field, _), index in layout.indexes.items() if field not in unheard]
        decimals = Decimals(layout.table, decimal, witnesses)
        self._converters = {column: self._converter(column, decimals, date_order) for column in layout.indexes}

    def read(self, rejects: Rejects, postponed: Collection[Column], first_line: int = 0) -> Iterator[Columns]:
        """Without a tick column, `TICK` holds the time or else the row's number: see `tick_names`."""
        table = self.layout.table
        for chunk in table.chunks(announce=True):
            columns, faults = cells.convert(table, chunk, self._converters, postponed)
            if chunk.absent:
                self._clear_unreported(chunk, columns)
            columns[LINE] = [first_line + line for line in chunk.lines] if first_line else list(chunk.lines)
            if self.layout.identity is None:
                # A column that is not scored, such as a date, may be all that tells two files apart.
                for index in self.layout.unscored:
                    columns["", table.keys[index]] = [cell.replace(",", ".") for cell in chunk.columns[index]]
            columns = cells.drop_bad_rows(table, chunk, columns, faults, rejects)
            rows = len(columns[LINE])
            if not rows:
                continue
            if self.layout.identity is None:
                self._digest(columns)
                columns[TICK] = list(range(self.count + 1, self.count + rows + 1))
            elif self.layout.identity == TIME:
                columns[TICK] = columns[TIME]
            self.count += rows
            yield columns

    def tick_names(self, ticks: list[Any]) -> list[Any]:
        """The ids of ticks, once the whole file is read."""
        if self.layout.identity == TICK:
            return ticks
        if self.layout.identity == TIME:
            return list(map(iso, ticks))
        parts = [(column, digest.hexdigest()) for column, digest in sorted(self._digests.items())]
        content = hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
        return [f"{content}-{number}" for number in ticks]

    def notes(self) -> list[str]:
        return self._times.notes() if self._times else []

    def _clear_unreported(self, chunk: Chunk, columns: Columns) -> None:
        """In JSON, a missing key means "not reported yet", while `"predicted": null` means "no prediction"."""
        indexes = self.layout.indexes
        plain = indexes.get(("predicted", DEFAULT_DIMENSION))
        unsaid = range(len(chunk.lines)) if plain is None else set(chunk.absent.get(plain, ()))
        for column, index in indexes.items():
            for row in chunk.absent.get(index, ()) if column[0] == "predicted" else ():
                if row in unsaid:
                    columns[column][row] = None

    def _digest(self, columns: Columns) -> None:
        """Hashes the values column by column, so that dialect, column order and chunk size do not affect the hash."""
        for column, values in columns.items():
            if column != LINE and column[0] not in EXTRAS:
                digest = self._digests.setdefault(column, hashlib.sha256())
                digest.update(f"{ascii(values)[1:-1]}, ".encode())

    def _converter(self, column: Column, decimals: Decimals, order: DateOrder | None) -> cells.Converter:
        indexes = self.layout.indexes
        index, (field, dimension) = indexes[column], column
        if is_by_dimension(column):
            # A prediction and its outcome must be read by one rule, or equal cells could differ.
            alike = [own for other, own in indexes.items() if other[1] == dimension and is_by_dimension(other)]
            numbers = Numbers(decimals, alike)
            return cells.labels(index, numbers, blank="" if field == "predicted" else None)
        numbers = Numbers(decimals, [index])
        if column in (GOLEM, VERSION):
            return cells.ids(index, "golem id" if column == GOLEM else field, required=column == GOLEM)
        if column == TICK:
            return cells.tick_ids(index, numbers)
        if column == TIME:
            self._times = Times(self.layout.table, index, order, numbers)
            return cells.instants(index, self._times, required=self.layout.identity == TIME)
        if column == REGIME:
            return cells.Converter(index, _regime)
        if field == "subject":
            return cells.ids(index, field, required=False)
        if field == "segments":
            return cells.Converter(index, _segment)
        share = column in (SCORE, CONFIDENCE) or field == "scores"
        return cells.amounts(index, numbers, share=share, signed=column != WEIGHT)


def _segment(cell: str) -> str | None:
    return checked_id(cells.settled_label(cell), "segment") if cell and not is_broken(cell) else None


def _regime(cell: str) -> str | None:
    cells.refuse_broken(cell)
    name = cells.settled_label(cell)
    if len(name) > MAX_ID_CHARS:
        raise Refused(f"the regime {quoted(cell)} has {len(name):,} characters; the limit is {MAX_ID_CHARS}")
    return name or None
