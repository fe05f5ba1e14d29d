"""Where the logs end, and the messages that are parked in them."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, JsonValue
from pydantic_core import to_json

from bardo import Refused
from bardo.place import CORE
from bardo_contracts.base import Done, Input, Model
from bardo_contracts.runtime import Head, LogHead, Parked, ReadLog, Retry, Unparked
from bardo_contracts.values import quoted
from bardo_gateway.caller import Caller
from bardo_gateway.paging import Page
from bardo_gateway.routes.common import Id, Paged, may
from bardo_runtime.transport import records

router = APIRouter(tags=["logs"])
_EVENT_ID = re.compile(r"(.+):([1-9][0-9]{0,17})")
_SHOWN_CHARS = 20_000


class NamedHead(LogHead):
    log: str


class Waiting(Model):
    id: str
    time: datetime
    type: str
    golem: str
    error: str
    body: Annotated[str, Field(description="Its start. The event `runtime.parked` has all of it.")]


class Retrying(Input):
    body: Annotated[dict[str, JsonValue] | None, Field(description="A corrected message.")] = None
    dismiss: bool = False


@router.get("/logs")
def list_heads(caller: Annotated[Caller, may(Head)], paging: Paged) -> Page[NamedHead]:
    """The position and hash at which each log ends."""
    page = paging.by_key(_logs(caller), str)
    heads = [NamedHead(log=log, **dict(caller.link.transport.request(log, Head()))) for log in page.items]
    return Page(items=heads, next=page.next)


@router.get("/parked")
def list_parked(caller: Annotated[Caller, may(ReadLog)], paging: Paged) -> Page[Waiting]:
    """The messages that a service could not apply, and that wait to be retried or dismissed."""
    logs = _logs(caller)
    first, after = _place(paging.after(), logs) if paging.cursor else (logs[0], 0)
    rest = (one for log in logs[logs.index(first) :] for one in _waiting(caller, log, after if log == first else 0))
    return paging.first([*islice(rest, paging.limit + 1)], lambda one: one.id)


@router.post("/parked/{message}/retry")
def retry_parked(caller: Annotated[Caller, may(Retry)], message: Id, wish: Retrying) -> Done:
    """Applies a parked message again, or a corrected one in its place, or dismisses it."""
    log, position = _place(message, _logs(caller))
    body = None if wish.body is None else to_json(wish.body).decode()
    return caller.link.transport.request(log, Retry(position=position, body=body, dismiss=wish.dismiss))


def _logs(caller: Caller) -> list[str]:
    return [log for service in CORE for log in caller.link.topology.logs(service)]


def _place(id: str, logs: list[str]) -> tuple[str, int]:
    found = _EVENT_ID.fullmatch(id)
    if not (found and found[1] in logs):
        raise Refused(f"{quoted(id)} is not the id of an event, such as intake.0:17")
    return found[1], int(found[2])


def _waiting(caller: Caller, log: str, after: int) -> Iterator[Waiting]:
    later = records(caller.link.transport, log, after, types=[Unparked.TYPE])
    settled = {event.id for record in later if isinstance(event := record.event, Unparked)}
    for record in records(caller.link.transport, log, after, types=[Parked.TYPE]):
        if record.id not in settled and isinstance(it := record.event, Parked):
            body = it.body[:_SHOWN_CHARS].encode("latin-1").decode(errors="backslashreplace")
            yield Waiting(id=record.id, time=record.time, type=it.type, golem=it.about, error=it.error, body=body)
