"""Runs every call to the clade on one background thread, so that no key press waits for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Thread
from typing import Any, Self, TypeVar

from bardo import BardoError, Clade, Refused
from bardo.link import Link
from bardo.place import Place

T = TypeVar("T")

_SHUTDOWN_WAIT_S = 1.0


class Backend:
    def __init__(self, link: Link, place: Place) -> None:
        self.link, self.clade, self.place = link, Clade(link), place
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        # An executor's thread would keep the program from ending during a long replay.
        self._thread = Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._queue.put(None)
        self._thread.join(_SHUTDOWN_WAIT_S)

    def start(self, work: Callable[[], T], *, own_thread: bool = False) -> Future[T]:
        """Queues `work`. Slow work that is safe to abandon can have its `own_thread`, so that it holds up no other."""
        future: Future[T] = Future()
        if own_thread:
            Thread(target=_run_job, args=(future, work), daemon=True).start()
        else:
            self._queue.put((future, work))
        return future

    async def run(self, work: Callable[[], T], *, own_thread: bool = False) -> T:
        return await asyncio.wrap_future(self.start(work, own_thread=own_thread))

    def _work(self) -> None:
        while job := self._queue.get():
            _run_job(*job)


def _run_job(future: Future[T], work: Callable[[], T]) -> None:
    """Every failure becomes a `BardoError`, which screens show to the owner and survive."""
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BardoError as error:
            future.set_exception(error)
        except Exception as error:
            future.set_exception(Refused(f"that failed: {error!r}", "failed"))
