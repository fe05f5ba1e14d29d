"""Runs services on NATS until the process is told to stop."""

import asyncio
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from bardo.clade import open_link
from bardo.place import Place
from bardo_contracts.errors import BardoError, Refused
from bardo_runtime import Service


def serve(
    *services: Service[Any],
    nats: str | None = None,
    home: str | Path | None = None,
    database: str | None = None,
    clade: str | None = None,
    on_ready: Callable[[], None] | None = None,
) -> None:
    """Adds your own services to a running fleet. Each keeps its log in the home, or in `database`."""
    place = Place.of(home, nats, database, clade)
    if not place.nats:
        raise Refused("serving needs the URL of a fleet: pass nats= or set BARDO_NATS_URL")
    with closing(open_link(place).transport) as fleet:
        partitions = fleet.partitions
    run(services, place, partitions, on_ready)


def run(
    services: Sequence[Service[Any]],
    place: Place,
    partitions: int | None,
    on_ready: Callable[[], None] | None,
) -> None:
    with suppress(asyncio.CancelledError, KeyboardInterrupt):
        asyncio.run(_run(services, place, partitions, on_ready))


async def _run(
    services: Sequence[Service[Any]],
    place: Place,
    partitions: int | None,
    on_ready: Callable[[], None] | None,
) -> None:
    from bardo_runtime.bus.host import Host

    assert place.nats
    if (task := asyncio.current_task()) and threading.current_thread() is threading.main_thread():
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    partitioned = {source: False for service in services for source in service.sources()}
    partitioned |= {service.name: service.partitioned for service in (*place.services(), *services)}
    with closing(place.open_database(partitions)) as database:
        try:
            async with asyncio.TaskGroup() as group:
                for service in services:
                    host = Host(service, partitioned, database, place.nats, place.clade)
                    group.create_task(host.run())
                    await host.ready.wait()
                if on_ready:
                    on_ready()
        except* BardoError as errors:
            raise errors.exceptions[0] from None
