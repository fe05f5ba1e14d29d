"""Replies on the wire: `{"result": …}` or `{"error": {"code", "message"}}`, in parts when too large."""

from nats.aio.client import Client

from bardo_contracts.base import Model
from bardo_contracts.errors import BardoError, Busy, Damaged, Refused, Unavailable
from bardo_contracts.runtime import Problem

AGAIN = "Bardo-Again"
"""Marks a request that was sent before with the same inbox. It is ignored while the first is being worked on."""
PART = "Bardo-Part"
REFERENCE = "Bardo-Reference"
TRACE = "traceparent"
HEADER_ROOM_BYTES = 4_096

_RESULT, _ERROR = b'{"result":', b'{"error":'


def encode(reply: Model | BardoError) -> bytes:
    if isinstance(reply, Model):
        return _RESULT + reply.to_json() + b"}"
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


async def send(client: Client, inbox: str, reply: Model | BardoError) -> None:
    body, size = encode(reply), client.max_payload - HEADER_ROOM_BYTES
    if len(body) <= size:
        return await client.publish(inbox, body)
    parts = -(-len(body) // size)
    for index in range(parts):
        part = body[index * size : (index + 1) * size]
        await client.publish(inbox, part, headers={PART: f"{index + 1}/{parts}"})
    return None
