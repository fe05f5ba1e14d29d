"""The history, in pages or as it happens."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse
from fastapi.sse import EventSourceResponse
from pydantic import Field

from bardo_contracts.base import Input
from bardo_contracts.runtime import Head
from bardo_gateway.caller import Caller
from bardo_gateway.history import START, Reader, Recorded
from bardo_gateway.paging import Page, Paging
from bardo_gateway.routes.common import may
from bardo_gateway.streams import Streams

router = APIRouter(prefix="/events", tags=["events"])
Anyone = Annotated[Caller, may(Head)]


class Wanted(Input):
    golem: str | None = None
    type: Annotated[list[str], Field(max_length=50, description="Such as died or senescence.died.")] = []


class WantedPage(Wanted, Paging):
    pass


class WantedStream(Wanted):
    cursor: Annotated[str, Field(description="`start`, or a page's `resume`. By default, the present.")] = ""


class EventPage(Page[Recorded]):
    resume: Annotated[str, Field(description="The cursor for whatever comes later, also on the last page.")]


@router.get("")
def list_events(caller: Anyone, request: Request, wanted: Annotated[WantedPage, Query()]) -> EventPage:
    """The history, oldest first. An agent gets only its golem's. A page may be short and still have a `next`."""
    reader = Reader(request.app.state.streams.heads, caller.grant, wanted.golem, wanted.type)
    if not wanted.cursor:
        caller.link.settle(reader.golem, through="heirs")
    reader.seek(wanted.cursor or START)
    items = [event for event, _ in reader.read(wanted.limit)]
    return EventPage(items=items, next=reader.cursor() if reader.behind else None, resume=reader.cursor())


@router.get("/stream", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
async def stream_events(
    caller: Anyone,
    request: Request,
    wanted: Annotated[WantedStream, Query()],
    last_event_id: Annotated[str, Header(description="The last `id` received. It wins over `cursor`.")] = "",
) -> StreamingResponse:
    """Server-sent events, each named by its type. The stream ends when its token expires or is revoked."""
    streams: Streams = request.app.state.streams
    reader = Reader(streams.heads, caller.grant, wanted.golem, wanted.type)
    await to_thread.run_sync(reader.seek, last_event_id or wanted.cursor or None)
    return EventSourceResponse(streams.frames(request, reader), headers={"X-Accel-Buffering": "no"})
