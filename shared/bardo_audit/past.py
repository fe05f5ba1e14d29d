"""The events that an audit has passed so far, for the decisions that look back by their tags."""

from collections.abc import Collection, Iterator

from bardo_contracts.base import Event
from bardo_runtime import Record
from bardo_runtime.index import Index
from bardo_runtime.machine import Machine
from bardo_runtime.service import Tag
from bardo_runtime.store import Store
from bardo_runtime.store.base import PAGE_BYTES


class Past:
    """Keeps them in a scratch store, so that memory is bounded. They are written many at a time."""

    def __init__(self, scratch: Store, machine: Machine) -> None:
        self._scratch, self._machine = scratch, machine
        self._index = Index(scratch, machine.whole_tags)
        self._records: list[Record] = []
        self._tags: list[tuple[str, int]] = []
        self._bytes = 0

    def add(self, record: Record) -> None:
        if tags := self._machine.tags(record):
            self._records.append(record)
            self._tags += [(tag, record.position) for tag in tags]
            self._bytes += len(record.stored)
        if self._bytes >= PAGE_BYTES:
            self.flush()

    def flush(self) -> list[Record]:
        written = self._records
        if written:
            self._scratch.append(written, self._tags)
        self._records, self._tags, self._bytes = [], [], 0
        return written

    def events(self, tags: Collection[Tag]) -> Iterator[Event]:
        return (record.event for record in self._scratch.get_each(self._index.find(tags, self.flush())))
