"""Server-sent events. Every frame carries a cursor as its id, so a client can resume after any of them.

FastAPI encodes the frames. The heartbeat is ours, because FastAPI's own keep-alive cannot carry a cursor.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable

from anyio import CapacityLimiter, to_thread
from fastapi.sse import format_sse_event
from starlette.requests import Request

from bardo_contracts.errors import Damaged, Refused, Unavailable
from bardo_contracts.runtime import Problem
from bardo_gateway.caller import Backend
from bardo_gateway.errors import Failure
from bardo_gateway.history import Heads, Reader
from bardo_gateway.limits import Limits
from bardo_gateway.tokens import bearer

_POLL_S = 0.2
_BATCH = 200
_THREADS = 4
_RECONNECT_MS = 1_000


class Streams:
    def __init__(self, backend: Backend, limits: Limits, stopping: Callable[[], bool]) -> None:
        self.heads = Heads(backend.link)
        self._tokens, self._heartbeat_s, self._stopping = backend.tokens, limits.heartbeat_s, stopping
        # Streams have threads of their own, so that they cannot crowd out reports.
        self._threads = CapacityLimiter(_THREADS)

    async def frames(self, request: Request, reader: Reader) -> AsyncIterator[bytes]:
        yield format_sse_event(event="ready", data_str="{}", id=reader.cursor(), retry=_RECONNECT_MS)
        sent_at = time.monotonic()
        try:
            while not (self._stopping() or await request.is_disconnected()):
                news = await self._news(request, reader)
                if news or time.monotonic() - sent_at >= self._heartbeat_s:
                    yield news or format_sse_event(comment="heartbeat", id=reader.cursor())
                    sent_at = time.monotonic()
                await asyncio.sleep(0 if reader.behind else _POLL_S)
        except (Refused, Damaged, Unavailable) as error:
            code = error.code if isinstance(error, Refused) else type(error).__name__.lower()
            failure = Failure(error=Problem(code=code, message=str(error)))
            yield format_sse_event(event="error", data_str=failure.model_dump_json())

    async def _news(self, request: Request, reader: Reader) -> bytes:
        def read() -> bytes:
            try:
                found = reader.read(_BATCH, _POLL_S)
            except Unavailable:
                return b""
            return b"".join(format_sse_event(event=it.type, data_str=it.model_dump_json(), id=id) for it, id in found)

        news = await to_thread.run_sync(read, limiter=self._threads)
        # The token is checked after the read, so that nothing recorded since a revocation gets out.
        if self._tokens:
            self._tokens.verify(bearer(request.headers))
        return news
