"""Requests over core NATS, repeated until they are answered. Every command is safe to repeat."""

import asyncio
import itertools
import logging
import threading
import time
import uuid
from collections.abc import Coroutine
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from bardo_contracts import subjects
from bardo_contracts.base import R, Request
from bardo_contracts.errors import Refused, Unavailable
from bardo_contracts.limits import MAX_MESSAGE_BYTES
from bardo_contracts.runtime import Head
from bardo_runtime import telemetry
from bardo_runtime.bus import wire

logger = logging.getLogger("bardo")
T = TypeVar("T")

_FIRST_TRY_S = 3.0
_DISCOVERY_S = 5.0


def servers(url: str) -> list[str]:
    return [part.strip() for part in url.split(",")]


def without_password(url: str) -> str:
    return ",".join(part.rpartition("@")[2] for part in servers(url))


async def note_error(error: Exception) -> None:
    logger.debug("NATS: %r", error)


async def connect(url: str) -> Client:
    """Fails at once if no server answers now, but afterwards reconnects for ever."""
    for server in servers(url):
        try:
            parts = urlsplit(server if "://" in server else f"nats://{server}")
            if parts.scheme not in ("nats", "tls") or not parts.hostname or parts.port == 0:
                raise ValueError(server)
        except ValueError:
            raise Refused(f"{without_password(url)!r} is not a URL such as nats://127.0.0.1:4222") from None
    client, errors = Client(), list[Exception]()

    async def on_error(error: Exception) -> None:
        errors[:] = [error]
        await note_error(error)

    try:
        await client.connect(
            servers(url),
            error_cb=on_error,
            connect_timeout=2,
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
        )
    except (OSError, nats.errors.Error) as error:
        reason = (errors or [error])[0]
        raise Unavailable(f"cannot reach NATS at {without_password(url)}: {reason or 'timed out'}") from None
    client.options.update(max_reconnect_attempts=-1, reconnect_time_wait=0.25)
    return client


class AsyncLink:
    def __init__(self, client: Client, clade: str, timeout_s: float) -> None:
        self._client = client
        self._clade = clade
        self._timeout_s = timeout_s
        self._inbox = f"{subjects.reply_prefix(clade)}.{uuid.uuid4().hex}"
        self._numbers = itertools.count()
        self._waiting: dict[str, tuple[asyncio.Future[bytes], list[bytes]]] = {}

    async def start(self) -> None:
        await self._client.subscribe(f"{self._inbox}.*", cb=self._on_reply)

    async def request(
        self, log: str, request: Request[R], key: str = "", trace: str | None = None, timeout_s: float = 0
    ) -> R:
        service, _, partition = log.partition(".")
        subject = subjects.subject(self._clade, "command", service, int(partition), request.TYPE, key)
        body = request.to_json()
        limit = min(MAX_MESSAGE_BYTES, self._client.max_payload - wire.HEADER_ROOM_BYTES)
        if len(body) > limit:
            raise Refused(f"the message has {len(body):,} bytes; the limit is {limit:,}", "too_large")
        deadline, wait_s, pause_s = time.monotonic() + (timeout_s or self._timeout_s), _FIRST_TRY_S, 0.02
        while True:
            try:
                return cast(R, wire.decode(request.REPLY, await self._ask(subject, body, trace, wait_s)))
            except (Unavailable, TimeoutError, nats.errors.Error) as error:
                left_s = deadline - time.monotonic()
                if left_s <= 0:
                    reason = str(error) or "no answer came in time"
                    raise Unavailable(f"{log} of the clade {self._clade!r} is unavailable: {reason}") from None
                if isinstance(error, TimeoutError):
                    wait_s = max(min(2 * wait_s, left_s), 1)
            await asyncio.sleep(pause_s)
            pause_s = min(2 * pause_s, 0.25)

    async def _ask(self, subject: str, body: bytes, trace: str | None, wait_s: float) -> bytes:
        inbox = f"{self._inbox}.{next(self._numbers)}"
        future: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self._waiting[inbox] = future, []
        try:
            async with asyncio.timeout(wait_s):
                await self._client.publish(subject, body, inbox, {wire.TRACE: trace} if trace else None)
                return await future
        finally:
            del self._waiting[inbox]

    async def _on_reply(self, message: Msg) -> None:
        future, parts = self._waiting.get(message.subject, (None, []))
        if future is None or future.done():
            return None
        headers = message.headers or {}
        if headers.get("Status") == "503":
            return future.set_exception(Unavailable("nothing is serving it; is `bardo up` running?"))
        parts.append(message.data)
        index, _, count = headers.get(wire.PART, "1/1").partition("/")
        if int(index) != len(parts):
            future.set_exception(Unavailable("a part of the reply was lost"))
        elif index == count:
            future.set_result(b"".join(parts))
        return None


class Link:
    """The blocking transport. Its connection lives on a thread of its own, so it stays up between calls."""

    def __init__(self, url: str, clade: str, first_log: str, timeout_s: float = 30) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="bardo-nats", daemon=True)
        self._thread.start()
        self._client: Client | None = None
        try:
            self._client = self._run(connect(url))
            self._link = AsyncLink(self._client, clade, timeout_s)
            self._run(self._link.start())
            head = self._link.request(first_log, Head(), timeout_s=min(timeout_s, _DISCOVERY_S))
            self.partitions = self._run(head).partitions
        except BaseException:
            self.close()
            raise

    def request(self, log: str, request: Request[R], key: str = "") -> R:
        if self._loop.is_closed():
            raise Refused("the connection has been closed")
        return self._run(self._link.request(log, request, key, telemetry.current_trace()))

    def close(self) -> None:
        if not self._loop.is_closed():
            self._run(self._disconnect())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _disconnect(self) -> None:
        if self._client:
            try:
                await self._client.close()
            except (OSError, nats.errors.Error) as error:
                await note_error(error)
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()
