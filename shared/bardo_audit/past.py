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
        scratch.pack = bytes  # It lasts only as long as the audit, so compressing it would be wasted.
        self._scratch, self._machine = scratch, machine
        self._index = Index(scratch, machine.whole_tags, lambda position: self._flushed.get(position))
        self._records: list[Record] = []
        self._flushed: dict[int, Record] = {}
        self._tags: list[tuple[str, int]] = []
        self._bytes = 0

    def add(self, record: Record) -> None:
        if tags := self._machine.tags(record):
            self._records.append(record)
            self._tags += [(tag, record.position) for tag in tags]
            self._bytes += len(record.stored)
        if self._bytes >= PAGE_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._records:
            self._scratch.append(self._records, self._tags)
            self._flushed = {record.position: record for record in self._records}
        self._records, self._tags, self._bytes = [], [], 0

    def events(self, tags: Collection[Tag]) -> Iterator[Event]:
        self.flush()
        return (record.event for record in self._scratch.get_each(self._index.find(tags)))
