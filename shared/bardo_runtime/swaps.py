"""Finds the strings of a stored event, and swaps chosen ones. Strings that hold JSON are looked into."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress

from pydantic_core import from_json, to_json

from bardo_contracts.erasure import fingerprint, token
from bardo_contracts.errors import Refused
from bardo_contracts.runtime import Parked
from bardo_runtime import seals
from bardo_runtime.record import Record


def texts(record: Record) -> set[str]:
    """Every distinct string of the header and the data, keys too."""
    found = set(_strings(record.document()))
    if isinstance(event := record.type == Parked.TYPE and record.event, Parked):
        found |= _parked(event)
    return found


def swapped(record: Record, swaps: Mapping[str, str]) -> Record:
    """The record itself if it holds none of the strings, whose fingerprints are the keys of `swaps`."""
    document, whole = record.document(), dict[str, str]()
    # A parked message goes whole: it need not be JSON, and it may hold another event's salt.
    event = record.type == Parked.TYPE and record.event
    if isinstance(event, Parked) and any(fingerprint(text) in swaps for text in _parked(event)):
        whole[event.body] = token()
    changed, pieces = _swap(document, swaps, whole)
    if not pieces:
        return record
    result = record.redacted(changed, seals.redaction(document, record.header, record.hash, pieces.__contains__))
    if result.seal_digest() != record.seal_digest():
        raise Refused(f"in event {record.id}, a replacement holds no token or is the same as another string")
    return result


def _swap(document: bytes, swaps: Mapping[str, str], whole: Mapping[str, str]) -> tuple[bytes, dict[bytes, bytes]]:
    pieces, changes = seals.split(document), {}
    for piece in set(pieces[1::2]):
        text = _decoded(piece)
        new = whole.get(text) or swaps.get(fingerprint(text))
        if new is None and _holds_json(text):
            new = _swap(text.encode(), swaps, {})[0].decode()
        if new not in (None, text):
            changes[piece] = to_json(new)[1:-1]
    pieces[1::2] = [changes.get(piece, piece) for piece in pieces[1::2]]
    return seals.unmasked(b'"'.join(pieces)), changes


def _strings(document: bytes) -> Iterator[str]:
    for text in map(_decoded, set(seals.split(document)[1::2])):
        yield from _strings(text.encode()) if _holds_json(text) else (text,)


def _parked(event: Parked) -> set[str]:
    body = event.body.encode("latin-1").decode(errors="replace")
    return {body, *(_strings(body.encode()) if _holds_json(body) else ())}


def _decoded(piece: bytes) -> str:
    return str(json.loads(b'"' + seals.unmasked(piece) + b'"'))


def _holds_json(text: str) -> bool:
    with suppress(ValueError):
        return text.startswith("{") and bool(from_json(text))
    return False
