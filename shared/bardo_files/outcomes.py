"""Joins outcomes that do not name their golem and tick in the way that the log does."""

import marshal
import sqlite3
from collections.abc import Iterable
from itertools import repeat
from pathlib import Path
from typing import Any

from bardo_contracts.errors import Refused
from bardo_contracts.ticks import TICK, Column
from bardo_files.layout import GOLEM, LINE, OUTCOME_LINES, TIME, VERSION, Layout
from bardo_files.log_rows import Columns
from bardo_files.spool import no_room

_KEYS_PER_QUERY = 500


def join_column(log: Layout, outcomes: Layout) -> Column:
    for column in (TICK, TIME):
        if column in log.indexes and column in outcomes.indexes:
            return column
    raise Refused(
        f"{log.table.file} and {outcomes.table.file} cannot be joined: both need a tick column, or both a "
        "timestamp column. Map your own names with --column, as in --column tick=request_id"
    )


def can_be_appended(log: Layout, outcomes: Layout) -> bool:
    """Whether the outcomes can be taken as further rows of the log."""
    return (
        GOLEM in log.indexes
        and GOLEM in outcomes.indexes
        and (VERSION in log.indexes) == (VERSION in outcomes.indexes)
        and log.identity == outcomes.identity
    )


class OutcomeIndex:
    """Outcomes on disk, looked up for each chunk of predictions."""

    def __init__(self, path: Path, log: Layout, outcomes: Layout) -> None:
        self._on = [join_column(log, outcomes)]
        self._on += [GOLEM] * (GOLEM in outcomes.indexes)
        self._on += [VERSION] * (VERSION in outcomes.indexes and VERSION in log.indexes)
        self._carried = [LINE, *(c for c in outcomes.indexes if c not in (GOLEM, VERSION, TICK))]
        self._used = bytearray()
        self._database = sqlite3.connect(path)
        self._database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;CREATE TABLE outcome (key TEXT, cells BLOB);"
        )

    @property
    def used(self) -> int:
        """How many outcomes have matched a prediction."""
        return self._used.count(1)

    def load(self, chunks: Iterable[Columns]) -> None:
        try:
            for columns in chunks:
                records = map(marshal.dumps, zip(*(columns[c] for c in self._carried), strict=True))
                entries = zip(self._keys(columns), records, strict=True)
                # An outcome without a time matches no prediction, not even one that has none either.
                timed = (e for e, on in zip(entries, columns[self._on[0]], strict=True) if on is not None)
                self._database.executemany("INSERT INTO outcome VALUES (?, ?)", timed)
                self._used += bytes(columns[LINE][-1] - OUTCOME_LINES + 1 - len(self._used))
            self._database.execute("CREATE INDEX by_key ON outcome (key)")
        except sqlite3.OperationalError as error:
            raise no_room(error) from None

    def matching(self, log: Columns) -> Iterable[Columns]:
        """The outcomes of these predictions, each with its prediction's golem and tick."""
        names = [column for column in (GOLEM, VERSION, TICK) if column in log]
        owners: dict[str, dict[tuple[Any, ...], None]] = {}
        for key, owner in zip(self._keys(log), zip(*(log[c] for c in names), strict=True), strict=True):
            owners.setdefault(key, {})[owner] = None
        keys = list(owners)
        records = []
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            some = keys[start : start + _KEYS_PER_QUERY]
            query = f"SELECT key, cells FROM outcome WHERE key IN ({','.join(repeat('?', len(some)))})"
            for key, data in self._database.execute(query, some):
                outcome = marshal.loads(data)
                self._used[outcome[0] - OUTCOME_LINES] = 1
                records += [owner + outcome for owner in owners[key]]
                if len(records) >= len(log[LINE]):
                    yield dict(zip(names + self._carried, map(list, zip(*records, strict=True)), strict=True))
                    records = []
        if records:
            yield dict(zip(names + self._carried, map(list, zip(*records, strict=True)), strict=True))

    def close(self) -> None:
        self._database.close()

    def _keys(self, columns: Columns) -> list[str]:
        return list(map(ascii, zip(*(columns[column] for column in self._on), strict=True)))
