"""Serves one service on NATS: its subscriptions, and a station for each partition."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import nats.errors
from faststream import AckPolicy
from faststream.nats import DeliverPolicy, JStream, NatsBroker
from faststream.nats.message import NatsMessage
from nats.aio.client import Client
from nats.aio.msg import Msg

from bardo_contracts import subjects
from bardo_contracts.errors import BardoError, Damaged, Refused, Unavailable
from bardo_contracts.runtime import Parked
from bardo_runtime.bus import link, wire
from bardo_runtime.bus.desk import Desk, patiently, rung
from bardo_runtime.bus.outbox import ensure_stream, stream_name
from bardo_runtime.bus.station import Station
from bardo_runtime.record import Record, log_name
from bardo_runtime.service import Service
from bardo_runtime.store import Database
from bardo_runtime.topology import Topology
from bardo_runtime.worker import Call, Worker, parked

logger = logging.getLogger("bardo")

_WATCH_STREAM_S = 5.0


class Host:
    def __init__(
        self, service: Service[Any], partitioned: dict[str, bool], database: Database, url: str, clade: str
    ) -> None:
        """`partitioned` says, for each service that this one follows, whether it has several logs."""
        self.ready = asyncio.Event()
        self._service = service
        self._partitioned = partitioned
        self._database = database
        self._url = url
        self._clade = clade
        self._desk = Desk(service.name)
        self._stations: list[Station] = []
        self._reconnected = asyncio.Event()

    async def run(self) -> None:
        """Serves until cancelled."""
        await (await link.connect(self._url)).close()
        broker = NatsBroker(
            link.servers(self._url),
            name=f"bardo-{self._service.name}",
            max_reconnect_attempts=-1,
            reconnect_time_wait=0.25,  # type: ignore[arg-type]
            reconnected_cb=self._on_reconnect,
            error_cb=link.note_error,
            graceful_timeout=1,
            logger=None,
            apply_types=False,
            # Stored positions take the place of acks, and acking a request would answer it with nothing.
            ack_policy=AckPolicy.MANUAL,
            parser=_unparsed,
            decoder=_raw,
        )
        workers: list[Worker] = []
        client = await broker.connect()
        try:
            workers = await self._desk.run(self._open)
            await self._serve(broker, client, workers)
        except* BardoError as errors:
            raise errors.exceptions[0] from None
        finally:
            with suppress(nats.errors.Error, OSError):
                async with asyncio.timeout(2):
                    await broker.stop()
            with suppress(nats.errors.Error, OSError):
                await client.close()
            for worker in workers:
                await self._desk.run(worker.close)
            self._desk.close()

    def _open(self) -> list[Worker]:
        service, database = self._service, self._database
        stores = database.open(service.name, partitioned=service.partitioned)
        workers = [Worker(service, place, database.partitions, store) for place, store in enumerate(stores)]
        for worker in workers:
            worker.journal.sync()
        return workers

    async def _serve(self, broker: NatsBroker, client: Client, workers: list[Worker]) -> None:
        service, clade = self._service, self._clade
        try:
            await ensure_stream(client, clade)
        except nats.errors.Error as error:
            raise Unavailable(f"NATS must run with JetStream (nats-server -js): {error}") from None
        requests = link.AsyncLink(client, clade, timeout_s=5)
        await requests.start()
        topology = Topology(self._partitioned, self._database.partitions)
        self._stations = [
            Station(worker, topology.sources(service, place), self._desk, client, requests, clade)
            for place, worker in enumerate(workers)
        ]
        commands = subjects.subject(clade, "command", service.name)
        _listen(broker, commands, lambda message: self._on_request(client, message), queue=service.name)
        for source, types in service.sources().items():
            for name in () if service.streams(source) else types:
                _listen(broker, subjects.subject(clade, "event", source, None, name), self._on_announcement)
        await broker.start()
        await client.flush()
        async with asyncio.TaskGroup() as group:
            group.create_task(self._keep_streaming(broker, client))
            for station in self._stations:
                for job in station.jobs():
                    group.create_task(job)
            if service.timer:
                group.create_task(self._keep_time(*service.timer))
            self.ready.set()

    async def _keep_streaming(self, broker: NatsBroker, client: Client) -> None:
        """A consumer may not outlive a reconnection or its stream, so each of those gets new ones."""
        streamed = [source for source in self._service.sources() if self._service.streams(source)]
        subscribers: list[Any] = []
        epoch, reconnected = None, True

        async def renew() -> None:
            nonlocal epoch
            current = await ensure_stream(client, self._clade)
            if reconnected or current != epoch:
                while subscribers:
                    await subscribers.pop().stop()
                for source in streamed:
                    subscriber = _listen(
                        broker,
                        subjects.subject(self._clade, "event", source),
                        self._on_copy,
                        stream=JStream(stream_name(self._clade), declare=False),
                        ordered_consumer=True,
                        deliver_policy=DeliverPolicy.NEW,
                        persistent=False,
                    )
                    subscribers.append(subscriber)
                    await subscriber.start()
                for station in self._stations:
                    for follower in station.followers.values():
                        follower.ask()
            epoch = current

        while True:
            await patiently(f"{self._service.name}, subscribing,", renew)
            reconnected = await rung(self._reconnected, _WATCH_STREAM_S)

    async def _keep_time(self, every_s: float, command: Callable[[datetime], Any]) -> None:
        while True:
            await asyncio.sleep(every_s)
            for station in self._stations:
                await station.submit(Call(await asyncio.to_thread(command, datetime.now(UTC))))

    async def _on_reconnect(self) -> None:
        self._reconnected.set()

    async def _on_request(self, client: Client, message: Msg) -> None:
        try:
            address = subjects.address(message.subject)
            if not 0 <= address.partition < len(self._stations):
                raise Refused(f"{address.service} has no partition {address.partition}")
        except Refused as error:
            if message.reply:
                return await wire.send(client, message.reply, error)
            return await self._park(self._stations[0], parked("unknown", "", message.data, error))
        return await self._stations[address.partition].receive(message, address)

    def _following(self, message: Msg) -> tuple[str, list[Station]]:
        service, partition = message.subject.split(".")[3:5]
        log = log_name(service, int(partition)) if partition.isdecimal() else ""
        return log, [station for station in self._stations if log in station.followers]

    async def _on_announcement(self, message: Msg) -> None:
        log, stations = self._following(message)
        for station in stations:
            station.followers[log].ask()

    async def _on_copy(self, message: Msg) -> None:
        log, stations = self._following(message)
        if wire.REFERENCE in (message.headers or {}):
            return await self._on_announcement(message)
        try:
            record = Record.parse(message.data)
            if record.log != log:
                raise Damaged("it belongs to another log")
        except Damaged as error:
            problem = f"not an event of {log}: {error}"
            for station in stations[:1]:
                await self._park(station, parked("unknown", "", message.data, problem))
            return None
        for station in stations:
            station.followers[log].offer(record)
        return None

    @staticmethod
    async def _park(station: Station, event: Parked) -> None:
        await station.submit(Call(event), size=len(event.body))


def _listen(broker: NatsBroker, subject: str, handle: Callable[[Msg], Awaitable[None]], **options: Any) -> Any:
    async def handler(message: Msg) -> None:
        await handle(message)

    subscriber = broker.subscriber(subject, no_reply=True, **options)
    subscriber(handler)
    return subscriber


async def _unparsed(message: Msg) -> Any:
    """FastStream's own parser would match the subject and make up ids that nothing here reads."""
    return NatsMessage(raw_message=message, body=message.data, message_id="-", correlation_id="-")


async def _raw(message: Any) -> Any:
    return message.raw_message
