"""The one thread on which a service's workers touch their database, and patience with passing faults."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

import nats.errors

from bardo_runtime.worker import PASSING_FAULTS

logger = logging.getLogger("bardo")
T = TypeVar("T")

_LONGEST_PAUSE_S = 1.0


class Desk:
    def __init__(self, name: str) -> None:
        self._executor = ThreadPoolExecutor(1, thread_name_prefix=f"bardo-{name}")
        self._began: float | None = None

    async def run(self, work: Callable[..., T], *args: Any) -> T:
        def timed() -> T:
            self._began = time.monotonic()
            try:
                return work(*args)
            finally:
                self._began = None

        return await asyncio.get_running_loop().run_in_executor(self._executor, timed)

    def busy_s(self) -> float:
        """For how long it has been at its present piece of work."""
        return time.monotonic() - began if (began := self._began) else 0

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


def _stop_if_cancelled() -> None:
    """nats-py swallows a cancellation in some of its waits."""
    task = asyncio.current_task()
    if task and task.cancelling():
        raise asyncio.CancelledError


async def patiently(what: str, work: Callable[[], Awaitable[T]]) -> T:
    """Repeats `work`, ever more slowly, until the fault has passed. Nothing is dropped or parked for it."""
    pause_s, reported = 0.005, ""
    while True:
        _stop_if_cancelled()
        try:
            return await work()
        except (*PASSING_FAULTS, nats.errors.Error) as error:
            if pause_s >= _LONGEST_PAUSE_S and reported != repr(error):
                reported = repr(error)
                logger.warning("%s is waiting: %s", what, str(error) or reported)
        await asyncio.sleep(pause_s)
        pause_s = min(pause_s * 1.5, _LONGEST_PAUSE_S)


async def rung(bell: asyncio.Event, timeout_s: float) -> bool:
    """Waits for the bell and resets it. False if the time ran out first."""
    _stop_if_cancelled()
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            await bell.wait()
    was_rung = bell.is_set()
    bell.clear()
    return was_rung
