"""Reads all logs as one history. A cursor holds a position in each, so it means the same to every gateway."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic_core import from_json

from bardo.link import Link
from bardo_contracts.access import Grant
from bardo_contracts.errors import Refused
from bardo_contracts.runtime import Header, ReadLog
from bardo_contracts.values import checked_id, quoted
from bardo_gateway.paging import BAD_CURSOR
from bardo_operations import events
from bardo_runtime import Record
from bardo_runtime.transport import in_time_order

START = "start"
_POSITION = re.compile(r"[0-9]{1,18}")
_READ_AHEAD = 200
_MOST_SCANNED = 5_000
_MOST_BYTES = 4_000_000


class Recorded(Header):
    golem: str | None
    hash: str
    data: dict[str, Any]

    @classmethod
    def of(cls, record: Record) -> "Recorded":
        return cls(**dict(record.header), golem=record.key or None, hash=record.hash, data=from_json(record.data))


class Heads:
    """Where each log ends. Streams share the answers, so idle ones cost the services little."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self._known: dict[str, tuple[float, int]] = {}

    def of(self, log: str, max_age_s: float = 0) -> int:
        now, known = time.monotonic(), self._known.get(log)
        if known is None or now - known[0] >= max_age_s:
            known = self._known[log] = now, events.head(self.link, log).position
        return known[1]


class Reader:
    """A log holds many golems, so an agent may not read it. This reads with the gateway's rights, and filters."""

    def __init__(self, heads: Heads, grant: Grant | None, golem: str | None, types: Sequence[str]) -> None:
        if grant and golem is not None and not grant.sees(golem):
            raise Refused(f"the agent {quoted(grant.golem)} may see only its own events", "forbidden")
        self._heads, self._grant = heads, grant
        self.golem = checked_id(golem) if golem is not None else (grant and grant.golem) or ""
        self._types = events.types_named(types, hint="one is died, or in full senescence.died")
        self._logs = events.logs(heads.link, self._types, self.golem)
        self._positions = dict.fromkeys(events.logs(heads.link), 0)
        self.behind = False

    def cursor(self) -> str:
        return ".".join(map(str, self._positions.values()))

    def seek(self, cursor: str | None) -> None:
        """None means the present."""
        if cursor is None:
            self._positions |= {log: self._heads.of(log) for log in self._logs}
        elif cursor != START:
            numbers = cursor.split(".")
            if len(numbers) != len(self._positions) or not all(map(_POSITION.fullmatch, numbers)):
                raise Refused(BAD_CURSOR)
            self._positions = dict(zip(self._positions, map(int, numbers), strict=True))
            if any(self._positions[log] > self._heads.of(log) for log in self._logs):
                raise Refused("that cursor is past the end of this clade's history")

    def read(self, limit: int, max_age_s: float = 0) -> list[tuple[Recorded, str]]:
        """The next events, each with the cursor after it. It may stop early, and is then still `behind`."""
        # Downstream logs' heads are taken first, so that the cause of every event read is read too.
        heads = {log: self._heads.of(log, max_age_s) for log in reversed(self._logs)}
        found: list[tuple[Recorded, str]] = []
        before, size, self.behind = dict(self._positions), 0, False
        try:
            merged = in_time_order(self._records(log, head, limit) for log, head in heads.items())
            for scanned, record in enumerate(merged):
                if len(found) == limit or scanned == _MOST_SCANNED or size > _MOST_BYTES:
                    self.behind = True
                    break
                self._positions[record.log] = record.position
                if self.golem in ("", record.key) and (self._grant is None or self._grant.sees(record.key)):
                    found.append((Recorded.of(record), self.cursor()))
                    size += len(record.stored)
        except Exception:
            # What was found is lost with the error, so the next read must find it again.
            self._positions = before
            raise
        return found

    def _records(self, log: str, head: int, limit: int) -> Iterator[Record]:
        after, size = self._positions[log], _READ_AHEAD if self.golem else min(limit + 1, _READ_AHEAD)
        while after < head:
            page = self._heads.link.transport.request(log, ReadLog(after=after, limit=size, types=self._types))
            yield from (Record.of_entry(log, entry) for entry in page.entries if entry.position <= head)
            after = page.through if page.entries else head
        self._positions[log] = max(self._positions[log], head)
