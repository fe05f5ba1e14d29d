"""The clade, reached on one other thread, so that no key waits for it."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Thread
from typing import Any, Self, TypeVar

from bardo import BardoError, Clade, Refused
from bardo.link import Link, in_parts
from bardo.place import CORE, Place
from bardo_contracts.library_requests import Filter, Find, Found
from bardo_contracts.runtime import Head

T = TypeVar("T")

_GOODBYE_S = 1.0
_IDS_AT_ONCE = 2_000


class Source:
    def __init__(self, link: Link, place: Place) -> None:
        self.link, self.clade, self.place = link, Clade(link), place
        self._queue: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        # Not an executor, whose thread would keep the program from ending during a long replay.
        self._thread = Thread(target=self._work, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._queue.put(None)
        self._thread.join(_GOODBYE_S)

    def start(self, work: Callable[[], T], *, apart: bool = False) -> Future[T]:
        """Work that may take long and can be abandoned goes `apart`, so that nothing queues behind it."""
        future: Future[T] = Future()
        if apart:
            Thread(target=_do, args=(future, work), daemon=True).start()
        else:
            self._queue.put((future, work))
        return future

    async def run(self, work: Callable[[], T], *, apart: bool = False) -> T:
        return await asyncio.wrap_future(self.start(work, apart=apart))

    def version(self) -> list[int]:
        """It changes whenever anything has happened."""
        logs = (log for service in CORE for log in self.link.topology.logs(service))
        return [self.link.transport.request(log, Head()).position for log in logs]

    def shelved(self, ids: Sequence[str]) -> set[str]:
        """Those of these entries that are in the Library."""

        def find(part: Sequence[str]) -> Found:
            return self.link.transport.request("library.0", Find(where=Filter(ids=list(part)), limit=len(part)))

        self.link.settle(through="library")
        return {entry.id for found in in_parts(ids, find, _IDS_AT_ONCE) for entry in found.entries}

    def _work(self) -> None:
        while job := self._queue.get():
            _do(*job)


def _do(future: Future[T], work: Callable[[], T]) -> None:
    """Whatever goes wrong is told to the owner, and the console lives on."""
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BardoError as error:
            future.set_exception(error)
        except Exception as error:
            future.set_exception(Refused(f"that failed: {error!r}", "failed"))
