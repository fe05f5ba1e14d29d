"""One replica of a service on NATS. It serves the partitions whose leases it holds, and stands by for the rest."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

import nats.errors
from faststream import AckPolicy
from faststream.nats import NatsBroker, NatsJWT, NatsSecurity
from faststream.nats.message import NatsMessage
from nats.aio.client import Client
from nats.aio.msg import Msg

from bardo_contracts.errors import BardoError, Unavailable
from bardo_runtime.bus import connection
from bardo_runtime.bus.desk import Desk, patiently, rung
from bardo_runtime.bus.link import AsyncLink
from bardo_runtime.bus.outbox import Stream
from bardo_runtime.bus.station import Station
from bardo_runtime.service import Service
from bardo_runtime.store import Database, Fenced, Store
from bardo_runtime.store.leases import LEASE_S, Leases
from bardo_runtime.topology import Topology
from bardo_runtime.worker import PASSING_FAULTS, Call, Worker

logger = logging.getLogger("bardo")

_BEAT_S = LEASE_S / 4
_STUCK_S = 300.0
_STANDBY_S = 5.0
_GOODBYE_S = 8.0


class Host:
    def __init__(
        self,
        service: Service[Any],
        partitioned: dict[str, bool],
        database: Database,
        bus: connection.Connector,
        stream: Stream,
    ) -> None:
        """`partitioned` says, for each service that this one follows, whether it has several logs."""
        self.service = service
        self.ready = asyncio.Event()
        self.desk = Desk(service.name)
        self.stations: dict[int, Station] = {}
        self._partitioned, self._database, self._bus, self._stream = partitioned, database, bus, stream
        self._clerk = Desk(f"{service.name}-leases")
        self._tenures: dict[int, tuple[int, asyncio.Event]] = {}
        self._stopping = asyncio.Event()
        self._renewed_at, self._beat_at = 0.0, time.monotonic()

    @property
    def alive(self) -> bool:
        """False once one piece of work has taken so long that only a restart will help."""
        return max(self.desk.busy_s(), time.monotonic() - self._beat_at) < _STUCK_S

    @property
    def in_touch(self) -> bool:
        """Whether it has lately reached both NATS and its database."""
        return not self._stopping.is_set() and time.monotonic() - self._renewed_at < 2 * LEASE_S

    def stop(self) -> None:
        """Makes `run` answer what it has taken in, hand its partitions on, and return."""
        self._stopping.set()

    async def run(self) -> None:
        await (await self._bus.connect()).close()
        self._broker = self._make_broker()
        self._client: Client = connection.harden(await self._broker.connect())
        try:
            service = self.service
            stores = await self.desk.run(lambda: self._database.open(service.name, partitioned=service.partitioned))
            await self._serve(stores)
        except* BardoError as errors:
            raise _first(errors) from None
        finally:
            with suppress(nats.errors.Error, OSError):
                async with asyncio.timeout(2):
                    await self._broker.stop()
            with suppress(nats.errors.Error, OSError):
                await self._client.close()
            if self.service.projection:
                await self.desk.run(self.service.projection().close)
            self.desk.close()
            self._clerk.close()

    def _make_broker(self) -> NatsBroker:
        tls, callbacks = self._bus.tls(), self._bus.callbacks()
        security: NatsSecurity | None = NatsJWT(*callbacks.values(), ssl_context=tls) if callbacks else None
        security = security or (NatsSecurity(ssl_context=tls) if tls else None)
        return NatsBroker(
            self._bus.servers(),
            name=f"bardo-{self.service.name}",
            security=security,
            error_cb=connection.note_error,
            graceful_timeout=1,
            logger=None,
            apply_types=False,
            # Stored positions take the place of acks, and acking a request would answer it with nothing.
            ack_policy=AckPolicy.MANUAL,
            parser=_unparsed,
            decoder=_raw,
            **connection.STAYING,
            **connection.WATCHFUL,
        )

    async def _serve(self, stores: list[Store]) -> None:
        # A cluster may still be choosing its leader. Each outbox tries again.
        with suppress(nats.errors.Error, TimeoutError):
            await self._stream.ensure(self._client)
        self._link = AsyncLink(self._client, self._stream.clade, self._bus.inbox(self._stream.clade), timeout_s=5)
        await self._link.start()
        await self._broker.start()
        leases = Leases(stores[0], len(stores), self._database.holder)
        try:
            async with asyncio.TaskGroup() as group:
                duties = [group.create_task(self._keep_leases(leases, stores, group))]
                if self.service.timer:
                    duties.append(group.create_task(self._keep_time(*self.service.timer)))
                if self.service.projection:
                    duties.append(group.create_task(self._stand_by(stores[0])))
                await self._stopping.wait()
                for duty in duties:
                    duty.cancel()
                for _, leave in self._tenures.values():
                    leave.set()
                while self._tenures:
                    with suppress(*PASSING_FAULTS):
                        await self._clerk.run(leases.extend)
                    await asyncio.sleep(_BEAT_S / 5)
        finally:
            with suppress(*PASSING_FAULTS):
                await self._clerk.run(leases.leave)

    async def _keep_leases(self, leases: Leases, stores: list[Store], group: asyncio.TaskGroup) -> None:
        wary_until = 0.0
        while not self._stopping.is_set():
            self._beat_at = time.monotonic()
            if self._client.is_closed:
                raise Unavailable(f"NATS has closed the connection for good: {self._client.last_error}")
            try:
                if not (self._client.is_connected and self.alive):
                    raise Unavailable("it cannot serve")
                held, share = await self._clerk.run(partial(leases.renew, seize=time.monotonic() >= wary_until))
            except PASSING_FAULTS:
                # After an outage every lease has run out. The others get a moment to renew theirs.
                wary_until = time.monotonic() + 2 * _BEAT_S
            else:
                self._renewed_at = time.monotonic()
                for partition, (epoch, leave) in self._tenures.items():
                    if held.get(partition) != epoch or partition in sorted(held)[share:]:
                        leave.set()
                for partition in held.keys() - self._tenures.keys():
                    self._tenures[partition] = held[partition], asyncio.Event()
                    group.create_task(self._hold(partition, stores[partition], leases))
                self._note_readiness()
            await asyncio.sleep(_BEAT_S)

    def _note_readiness(self) -> None:
        if self._tenures.keys() <= self.stations.keys():
            self.ready.set()

    async def _hold(self, partition: int, store: Store, leases: Leases) -> None:
        store.epoch, leave = self._tenures[partition]
        worker, about = Worker(self.service, partition, self._database.partitions, store), {"log": store.log}
        sources = Topology(self._partitioned, self._database.partitions).sources(self.service, partition)
        station = Station(worker, sources, self.desk, self._client, self._link, self._stream)
        subscribers = []
        try:
            await patiently(store.log, lambda: self.desk.run(lambda: None if leave.is_set() else worker.journal.sync()))
            if worker.journal.in_doubt:
                return
            for subject, handle in station.subscriptions().items():
                subscribers.append(self._listen(subject, handle))
                await subscribers[-1].start()
            with suppress(nats.errors.Error, TimeoutError):
                await self._client.flush(2)
            async with asyncio.TaskGroup() as group:
                jobs = [group.create_task(job) for job in station.jobs()]
                self.stations[partition] = station
                self._note_readiness()
                logger.info("serving %s", store.log, extra=about)
                await leave.wait()
                with suppress(TimeoutError):
                    await asyncio.wait_for(station.finish(), _GOODBYE_S)
                for job in jobs:
                    job.cancel()
            with suppress(*PASSING_FAULTS):
                await self.desk.run(lambda: worker.journal.snapshot(now=True))
                await self._clerk.run(leases.release, partition)
            logger.info("handed on %s", store.log, extra=about)
        except* Fenced:
            logger.warning("another replica has taken %s", store.log, extra=about)
        finally:
            self.stations.pop(partition, None)
            del self._tenures[partition]
            await station.turn_away()
            for subscriber in subscribers:
                with suppress(nats.errors.Error, OSError):
                    await subscriber.stop()

    def _listen(self, subject: str, handle: Callable[[Msg], Awaitable[None]]) -> Any:
        async def handler(message: Msg) -> None:
            await handle(message)

        subscriber = self._broker.subscriber(subject, no_reply=True, persistent=False)
        subscriber(handler)
        return subscriber

    async def _keep_time(self, every_s: float, command: Callable[[datetime], Any]) -> None:
        while not await rung(asyncio.Event(), every_s):
            for station in list(self.stations.values()):
                with suppress(*PASSING_FAULTS):
                    await station.submit(Call(await asyncio.to_thread(command, datetime.now(UTC))))

    async def _stand_by(self, store: Store) -> None:
        """A projection can take long to build, so a standby keeps its own up to date."""
        reader = Worker(self.service, 0, self._database.partitions, store)
        while not await rung(asyncio.Event(), _STANDBY_S):
            with suppress(*PASSING_FAULTS):
                if not self._tenures:
                    await self.desk.run(reader.project)


def _first(errors: BaseException) -> BaseException:
    return _first(errors.exceptions[0]) if isinstance(errors, BaseExceptionGroup) else errors


async def _unparsed(message: Msg) -> Any:
    """FastStream's own parser would match the subject and make up ids that nothing here reads."""
    return NatsMessage(raw_message=message, body=message.data, message_id="-", correlation_id="-")


async def _raw(message: Any) -> Any:
    return message.raw_message
