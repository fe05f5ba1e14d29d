"""Replies on the wire: `{"result": …}` or `{"error": {"code", "message"}}`, in parts when too large."""

import re
from collections.abc import Iterator

from bardo_contracts.base import Model
from bardo_contracts.errors import BardoError, Busy, Damaged, Refused, Unavailable
from bardo_contracts.runtime import Problem

AGAIN = "Bardo-Again"
"""Marks a request that was sent before with the same inbox. It is ignored while the first is being worked on."""
PART = "Bardo-Part"
"""`2/3` on the second of a reply's three parts."""
REFERENCE = "Bardo-Reference"
"""The id of an event that is too large for a message, and so is published with no body."""
VERSION = "Bardo-Version"
"""The schema version of a request. Without it, 1."""
TRACE = "traceparent"
HEADER_ROOM_BYTES = 4_096

_RESULT, _ERROR = b'{"result":', b'{"error":'


def encode(reply: Model | BardoError) -> bytes:
    if isinstance(reply, Model):
        return _RESULT + reply.to_message() + b"}"
    code = reply.code if isinstance(reply, Refused) else type(reply).__name__.lower()
    return _ERROR + Problem(code=code, message=str(reply)).to_json() + b"}"


def decode(model: type[Model], body: bytes) -> Model:
    if body.startswith(_RESULT):
        return model.model_validate_json(body[len(_RESULT) : -1])
    if not body.startswith(_ERROR):
        raise Unavailable("something other than Bardo answered")
    problem = Problem.model_validate_json(body[len(_ERROR) : -1])
    if problem.code in ("unavailable", "busy"):
        raise (Busy if problem.code == "busy" else Unavailable)(problem.message)
    raise Damaged(problem.message) if problem.code == "damaged" else Refused(problem.message, problem.code)


def parts(reply: Model | BardoError, max_payload: int) -> Iterator[tuple[bytes, dict[str, str]]]:
    """The body and headers of each message that carries the reply."""
    body, size = encode(reply), max_payload - HEADER_ROOM_BYTES
    count = -(-len(body) // size)
    for index in range(count):
        yield body[index * size : (index + 1) * size], {PART: f"{index + 1}/{count}"} if count > 1 else {}


def version(headers: dict[str, str]) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,5}", stated := headers.get(VERSION, "1")):
        raise Refused(f"the header {VERSION} must be a whole number from 1")
    return int(stated)
