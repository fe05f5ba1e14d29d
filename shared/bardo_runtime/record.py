"""An event as it is stored and published: `{"hash":"…","event":{…header…,"data":{…}}}`.

The hash is the SHA-256 of the bytes of the `event` value, so checking it needs no canonical JSON.
"""

import hashlib
from datetime import datetime

from pydantic import ValidationError

from bardo_contracts.base import CATALOGUE, Event
from bardo_contracts.errors import Damaged, explain
from bardo_contracts.runtime import Entry, Header, Reference

_OPEN, _MIDDLE, _DATA = b'{"hash":"', b'","event":', b',"data":'
_HASH_END = len(_OPEN) + 64
_BODY_START = _HASH_END + len(_MIDDLE)


def log_name(service: str, partition: int) -> str:
    return f"{service}.{partition}"


class Record:
    """An event with its envelope. The payload is decoded only when asked for."""

    __slots__ = ("_data_start", "_event", "hash", "header", "log", "position", "stored")

    def __init__(self, header: Header, stored: bytes, data_start: int, event: Event | None = None) -> None:
        self.header = header
        self.stored = stored
        self.hash = stored[len(_OPEN) : _HASH_END].decode()
        self.log, _, position = header.id.partition(":")
        self.position = int(position)
        self._data_start = data_start
        self._event = event

    @classmethod
    def seal(cls, header: Header, event: Event) -> "Record":
        start = header.to_json()[:-1] + _DATA
        body = b"".join((start, event.to_json(), b"}"))
        digest = hashlib.sha256(body).hexdigest().encode()
        return cls(header, b"".join((_OPEN, digest, _MIDDLE, body, b"}")), _BODY_START + len(start), event)

    @classmethod
    def parse(cls, stored: bytes) -> "Record":
        digest = hashlib.sha256(memoryview(stored)[_BODY_START:-1]).hexdigest().encode()
        if stored[:_BODY_START] != _OPEN + digest + _MIDDLE or not stored.endswith(b"}}"):
            raise Damaged("its bytes do not match its hash")
        # Quotes inside strings are escaped and no header field is named `data`, so this is the payload.
        end = stored.find(_DATA)
        try:
            return cls(Header.model_validate_json(stored[_BODY_START:end] + b"}"), stored, end + len(_DATA))
        except ValueError:
            raise Damaged("its envelope cannot be read") from None

    @classmethod
    def of_entry(cls, log: str, entry: Entry) -> "Record":
        """Also checks that the event is where, and what, its own envelope says."""
        place = f"{log}:{entry.position}"
        try:
            record = cls.parse(entry.stored)
        except Damaged as error:
            raise Damaged(f"event {place} was changed: {error}") from None
        if record.id != place:
            raise Damaged(f"event {place} is out of order: it was recorded as {record.id!r}")
        if record.type != entry.type:
            raise Damaged(f"event {place} was changed: it is filed under another type")
        return record

    @property
    def id(self) -> str:
        return self.header.id

    @property
    def type(self) -> str:
        return self.header.type

    @property
    def key(self) -> str:
        return self.header.key

    @property
    def time(self) -> datetime:
        return self.header.time

    @property
    def data(self) -> bytes:
        """The payload as stored, in JSON."""
        return self.stored[self._data_start : -2]

    @property
    def event(self) -> Event:
        """The payload in today's schema."""
        if self._event is None:
            self._event = self._decode()
        return self._event

    def reference(self) -> Reference:
        return Reference(type=self.type, id=self.id, hash=self.hash)

    def _decode(self) -> Event:
        model = CATALOGUE.get(self.type)
        if model is None or not issubclass(model, Event) or self.header.version > model.VERSION:
            raise Damaged(
                f"event {self.id} is version {self.header.version} of {self.type!r}, "
                "which this release does not know; upgrade Bardo"
            )
        try:
            return model.parse(self.data, self.header.version)
        except ValidationError as error:
            raise Damaged(f"event {self.id} does not fit its schema: {explain(error)}") from None
