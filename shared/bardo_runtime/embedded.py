"""All services in the caller's process. Each follows the others' logs directly."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar, cast

from bardo_contracts.base import R, Request
from bardo_contracts.errors import Damaged, Refused, Unavailable
from bardo_contracts.runtime import Head, LogPage, ReadLog
from bardo_runtime import telemetry
from bardo_runtime.record import Record
from bardo_runtime.service import Service
from bardo_runtime.store import Database
from bardo_runtime.topology import Topology
from bardo_runtime.worker import PASSING_FAULTS, Call, Worker

T = TypeVar("T")


class Embedded:
    """Safe for threads, and for other processes on the same stores: a writer that loses a race retries."""

    def __init__(self, services: Sequence[Service[Any]], database: Database, timeout_s: float = 30) -> None:
        self._database = database
        self._timeout_s = timeout_s
        self._whole = False
        self._lock = threading.RLock()
        self._workers: dict[str, Worker] = {}
        try:
            for service in services:
                for partition, store in enumerate(database.open(service.name, partitioned=service.partitioned)):
                    self._workers[store.log] = Worker(service, partition, database.partitions, store)
        except BaseException:
            database.close()
            raise
        topology = Topology.of(services, database.partitions)
        self._sources = {
            log: topology.sources(worker.service, worker.machine.partition) for log, worker in self._workers.items()
        }

    @property
    def partitions(self) -> int:
        return self._database.partitions

    def request(self, log: str, request: Request[R], key: str = "") -> R:
        worker = self._workers.get(log)
        if worker is None:
            raise Refused(f"there is no log {log!r}")
        with self._lock:
            if worker.stores(type(request)) or (isinstance(request, Head) and request.after):
                self._patiently(self._check_tails)
            if isinstance(request, Head) and request.after:
                self._patiently(lambda: self._catch_up(worker, list(request.after)))
                self._patiently(lambda: self._do_chores(worker))
                self._spread()
            if not worker.stores(type(request)):
                return cast(R, self._patiently(lambda: worker.look(request, key)))
            call = Call(request, key, telemetry.current_trace())
            (reply,) = self._patiently(lambda: worker.call([call]))
            self._spread()
            if isinstance(reply, Refused):
                raise reply
            return cast(R, reply)

    def close(self) -> None:
        with self._lock:
            for worker in self._workers.values():
                worker.close()
            self._workers = {}
            self._database.close()

    def _patiently(self, work: Callable[[], T]) -> T:
        deadline, pause_s = time.monotonic() + self._timeout_s, 0.005
        while True:
            try:
                return work()
            except PASSING_FAULTS as error:
                if time.monotonic() > deadline:
                    raise Unavailable(str(error)) from error
                time.sleep(pause_s)
                pause_s = min(pause_s * 1.3, 1)

    def _check_tails(self) -> None:
        """A store that was lost or cut back must not be written again: its readers hold the old hashes."""
        if self._whole:
            return
        inputs = {reader: worker.store.inputs() for reader, worker in self._workers.items()}
        heads = {log: worker.store.head() for log, worker in self._workers.items()}
        for reader, read in inputs.items():
            for log, position in read.items():
                if position > heads.get(log, position):
                    raise Damaged(f"{log} ends at {heads[log]}, but {reader} has read it up to {position}; restore it")
        self._whole = True

    def _spread(self) -> None:
        """Carries each commit to the services that follow it, and theirs onward."""
        while source := next((worker for worker in self._workers.values() if worker.journal.news), None):
            self._patiently(partial(self._do_chores, source))
            written, source.journal.news = source.journal.news, set()
            for log, sources in self._sources.items():
                if not (self._workers[log].service.unhurried or written.isdisjoint(sources.get(source.log, ()))):
                    self._patiently(partial(self._catch_up, self._workers[log], [source.log]))

    def _do_chores(self, worker: Worker) -> None:
        while due := worker.next_chores()[0]:
            worker.project()
            for key, state in due:
                worker.do_chore(key, worker.chore_call(key, state))
        if worker.journal.news:
            worker.project()

    def _catch_up(self, follower: Worker, logs: list[str]) -> None:
        for log in logs:
            source, types = self._workers[log], self._sources[follower.log][log]
            follower.journal.sync()
            seen, head = follower.journal.inputs.get(log, 0), source.store.head()
            while seen < head:
                if follower.service.streams(source.service.name):
                    page = source.records_after(seen)
                    through = page[-1].position
                else:
                    found = cast(LogPage, source.look(ReadLog(after=seen, types=types), ""))
                    page, through = [Record.of_entry(log, entry) for entry in found.entries], found.through
                follower.consume(log, page, through)
                seen = through
