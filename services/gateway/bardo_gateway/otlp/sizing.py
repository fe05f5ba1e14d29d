"""Bounds what a body would grow to in memory, before it is unpacked or parsed."""

import zlib
from typing import Any

from bardo_contracts.errors import Refused
from bardo_gateway.limits import MAX_EXPORT_BYTES, MAX_EXPORT_FIELDS, MAX_EXPORT_OBJECTS

SMALLER = "send smaller batches"
_GZIP = 16 + zlib.MAX_WBITS
_MOST_MEMBERS = 100
_VARINT, _DELIMITED, _FIXED_BYTES = 0, 2, {1: 8, 5: 4}


def gunzipped(packed: bytes) -> bytes:
    """`gzip.open` would spend seconds on a body of empty members."""
    body = b""
    for _ in range(_MOST_MEMBERS):
        member = zlib.decompressobj(_GZIP)
        try:
            body += member.decompress(packed, MAX_EXPORT_BYTES + 1 - len(body))
        except zlib.error as error:
            raise Refused(f"the body is not gzip: {error}") from None
        if len(body) > MAX_EXPORT_BYTES:
            problem = f"the body unpacks to more than the limit of {MAX_EXPORT_BYTES:,} bytes"
            raise Refused(f"{problem}; {SMALLER}", "too_large")
        if not member.eof:
            raise Refused("the body is not whole gzip")
        if not (packed := member.unused_data):
            return body
    raise Refused(f"the body has more than {_MOST_MEMBERS} gzip members", "too_large")


def check_json(body: bytes) -> None:
    """Brackets in strings count too."""
    if body.count(b"{") + body.count(b"[") > MAX_EXPORT_OBJECTS:
        raise Refused(f"the body holds more than {MAX_EXPORT_OBJECTS:,} arrays and objects; {SMALLER}", "too_large")


def check_protobuf(body: bytes, descriptor: Any) -> None:
    """Counts its fields. An empty record is two bytes here and over 100 once parsed, and the parser has no limit."""
    if len(body) <= 2 * MAX_EXPORT_FIELDS:
        return
    at, inside = 0, [(len(body), descriptor)]
    for _ in range(MAX_EXPORT_FIELDS + 1):
        while at >= inside[-1][0]:
            inside.pop()
            if not inside:
                return
        tag, at = _varint(body, at)
        number, kind = divmod(tag, 8)
        if kind in _FIXED_BYTES:
            at += _FIXED_BYTES[kind]
        elif kind == _VARINT:
            _, at = _varint(body, at)
        elif kind == _DELIMITED:
            length, at = _varint(body, at)
            field = inside[-1][1].fields_by_number.get(number)
            if field and field.message_type:
                inside.append((at + length, field.message_type))
            else:
                at += length
        else:
            raise ValueError("a field has an unknown wire type")
    raise Refused(f"the body holds more than {MAX_EXPORT_FIELDS:,} fields; {SMALLER}", "too_large")


def _varint(body: bytes, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = 0
    for place, byte in enumerate(body[at : at + 10]):
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, at + place + 1
    raise ValueError("a number does not end")
