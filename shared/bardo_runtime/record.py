"""An event as it is stored and published: `{"hash":"…","event":{…header…,"data":{…}}}`.

The hash is the SHA-256 of the bytes of the `event` value, so checking it needs no canonical JSON. An event from
which text was erased has the hash of its new bytes there, and keeps the old one as its link in the chain.
"""

import hashlib
import re
from datetime import datetime

from pydantic import ValidationError

from bardo_contracts.base import CATALOGUE, Event
from bardo_contracts.erasure import is_erased
from bardo_contracts.errors import Damaged, explain
from bardo_contracts.runtime import Entry, Header, Redaction, Reference
from bardo_runtime import seals

_OPEN, _MIDDLE, _DATA = b'{"hash":"', b'","event":', b',"data":'
_HASH_END = len(_OPEN) + 64
_BODY_START = _HASH_END + len(_MIDDLE)
_PROOF = re.compile(rb',"(?:salt|redaction|data)":')


def log_name(service: str, partition: int) -> str:
    return f"{service}.{partition}"


def _hashed(body: bytes) -> bytes:
    return b"".join((_OPEN, hashlib.sha256(body).hexdigest().encode(), _MIDDLE, body, b"}"))


class Record:
    """An event with its envelope. The payload is decoded only when asked for."""

    __slots__ = ("_data_start", "_event", "_seal", "hash", "header", "log", "position", "stored")

    def __init__(self, header: Header, stored: bytes, data_start: int, event: Event | None = None) -> None:
        self.header = header
        self.stored = stored
        self.hash = header.redaction.was if header.redaction else self.own_hash
        self.log, _, position = header.id.partition(":")
        self.position = int(position)
        self._data_start = data_start
        self._event = event
        self._seal: str | None = None

    @classmethod
    def seal(cls, header: Header, event: Event) -> "Record":
        return cls.of_data(header, event.to_message(), event)

    @classmethod
    def of_data(cls, header: Header, data: bytes, event: Event | None = None) -> "Record":
        start = header.to_json()[:-1] + _DATA
        return cls(header, _hashed(b"".join((start, data, b"}"))), _BODY_START + len(start), event)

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

    @property
    def own_hash(self) -> str:
        """The hash of its bytes as they are now."""
        return self.stored[len(_OPEN) : _HASH_END].decode()

    @property
    def sealed(self) -> bool:
        """False for a format 1 event, from which nothing can be erased."""
        return bool(self.header.salt or self.header.redaction)

    def follows(self, digest: str) -> bool:
        """Whether it comes next after the event with that hash. Re-sealing erases one link, which an audit checks."""
        header = self.header
        handed_over = header.redaction is not None and header.previous_seal is None and is_erased(header.previous)
        return header.previous == digest or handed_over

    def document(self) -> bytes:
        """The `event` value without its salt or redaction, which are the header's last fields."""
        proof = _PROOF.search(self.stored)
        assert proof
        return self.stored[_BODY_START : proof.start()] + self.stored[self._data_start - len(_DATA) : -1]

    def seal_digest(self) -> str | None:
        """What the next event records as `previous_seal`."""
        if self._seal is None and self.sealed:
            self._seal = seals.digest(self.document(), self.header)
        return self._seal

    def redacted(self, document: bytes, proof: Redaction) -> "Record":
        field = b',"redaction":' + proof.to_json()
        return Record.parse(_hashed(document.replace(_DATA, field + _DATA, 1)))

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
        except ValueError as error:
            problem = explain(error) if isinstance(error, ValidationError) else error
            raise Damaged(f"event {self.id} does not fit its schema: {problem}") from None
