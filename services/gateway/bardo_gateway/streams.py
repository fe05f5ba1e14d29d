"""Server-sent events. Every frame carries a cursor as its id, so a client can resume after any of them."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable

from anyio import CapacityLimiter, to_thread
from starlette.requests import Request

from bardo_contracts.errors import Damaged, Refused, Unavailable
from bardo_contracts.runtime import Problem
from bardo_gateway.caller import Backend
from bardo_gateway.errors import Failure
from bardo_gateway.history import Heads, Reader
from bardo_gateway.limits import Limits
from bardo_gateway.middleware import bearer

_POLL_S = 0.2
_BATCH = 200
_THREADS = 4


class Streams:
    def __init__(self, backend: Backend, limits: Limits, stopping: Callable[[], bool]) -> None:
        self.heads = Heads(backend.link)
        self._tokens, self._heartbeat_s, self._stopping = backend.tokens, limits.heartbeat_s, stopping
        # Threads of their own, so that streams cannot crowd out reports.
        self._threads = CapacityLimiter(_THREADS)

    async def frames(self, request: Request, reader: Reader) -> AsyncIterator[str]:
        yield f"retry: 1000\n{_frame('ready', reader.cursor(), '{}')}"
        spoke = time.monotonic()
        try:
            while not (self._stopping() or await request.is_disconnected()):
                news = await self._news(request, reader)
                if news or time.monotonic() - spoke >= self._heartbeat_s:
                    yield news or f": heartbeat\nid: {reader.cursor()}\n\n"
                    spoke = time.monotonic()
                await asyncio.sleep(0 if reader.behind else _POLL_S)
        except (Refused, Damaged, Unavailable) as error:
            code = error.code if isinstance(error, Refused) else type(error).__name__.lower()
            yield f"event: error\ndata: {Failure(error=Problem(code=code, message=str(error))).model_dump_json()}\n\n"

    async def _news(self, request: Request, reader: Reader) -> str:
        def read() -> str:
            try:
                found = reader.read(_BATCH, _POLL_S)
            except Unavailable:
                return ""
            return "".join(_frame(event.type, cursor, event.model_dump_json()) for event, cursor in found)

        news = await to_thread.run_sync(read, limiter=self._threads)
        # After the read, so that nothing recorded since a revocation gets out.
        if self._tokens:
            self._tokens.verify(bearer(request.headers))
        return news


def _frame(name: str, cursor: str, data: str) -> str:
    return f"id: {cursor}\nevent: {name}\ndata: {data}\n\n"
