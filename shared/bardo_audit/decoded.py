"""The events that an audit has read lately, so that the services which read the same one decode it once."""

from bardo_runtime import Record

_BYTES = 6_000_000


class Decoded:
    def __init__(self) -> None:
        self._records: dict[tuple[str, int], Record] = {}
        self._bytes = 0

    def at_hand(self, log: str, position: int) -> Record | None:
        return self._records.get((log, position))

    def shared(self, record: Record) -> Record:
        """An equal record that may have been decoded already."""
        if known := self.at_hand(record.log, record.position):
            return known if known.stored == record.stored else record
        self._records[record.log, record.position] = record
        self._bytes += len(record.stored)
        while self._bytes > _BYTES:
            self._bytes -= len(self._records.pop(next(iter(self._records))).stored)
        return record
