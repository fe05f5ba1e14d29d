"""Where the logs end, and the messages that are parked in them."""

from itertools import islice
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, JsonValue
from pydantic_core import to_json

from bardo import Refused
from bardo_contracts.base import Done, Input
from bardo_contracts.runtime import Head, LogHead, ReadLog, Retry
from bardo_contracts.values import quoted
from bardo_gateway.caller import Caller
from bardo_gateway.paging import Page
from bardo_gateway.routes.common import Id, Paged, may
from bardo_operations import events, parked

router = APIRouter(tags=["logs"])
_SHOWN_CHARS = 20_000


class NamedHead(LogHead):
    log: str


class Retrying(Input):
    body: Annotated[dict[str, JsonValue] | None, Field(description="A corrected message.")] = None
    dismiss: bool = False


@router.get("/logs")
def list_heads(caller: Annotated[Caller, may(Head)], paging: Paged) -> Page[NamedHead]:
    """The position and hash at which each log ends."""
    page = paging.by_key(events.logs(caller.link), str)
    heads = [NamedHead(log=log, **dict(events.head(caller.link, log))) for log in page.items]
    return Page(items=heads, next=page.next)


@router.get("/parked")
def list_parked(caller: Annotated[Caller, may(ReadLog)], paging: Paged) -> Page[parked.Waiting]:
    """The messages that a service could not apply, and that wait to be retried or dismissed."""
    logs = events.logs(caller.link)
    first, after = _log_and_position(paging.after(), logs) if paging.cursor else (logs[0], 0)
    starts = dict.fromkeys(logs[logs.index(first) :], 0) | {first: after}
    rest = (one for log, start in starts.items() for one in parked.in_log(caller.link, log, start, _SHOWN_CHARS))
    return paging.first([*islice(rest, paging.limit + 1)], lambda one: one.id)


@router.post("/parked/{message}/retry")
def retry_parked(caller: Annotated[Caller, may(Retry)], message: Id, wish: Retrying) -> Done:
    """Applies a parked message again, or a corrected one in its place, or dismisses it."""
    log, position = _log_and_position(message, events.logs(caller.link))
    body = None if wish.body is None else to_json(wish.body).decode()
    return caller.link.transport.request(
        log, Retry(position=position, body=body, dismiss=wish.dismiss, by=caller.link.by)
    )


def _log_and_position(id: str, logs: list[str]) -> tuple[str, int]:
    found = events.EVENT_ID.fullmatch(id)
    if not (found and found[1] in logs):
        raise Refused(f"{quoted(id)} is not the id of an event, such as intake.0:17")
    return found[1], int(found[2])
