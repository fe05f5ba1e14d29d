"""Reaches the logs of all installed services, beyond those that every clade has, in order to read them."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

from bardo.clade import open_link
from bardo.place import Place
from bardo.services import CORE, FLEET_ONLY, plugins
from bardo_contracts.base import Model
from bardo_contracts.errors import Unavailable
from bardo_contracts.runtime import Head
from bardo_runtime import Service
from bardo_runtime.embedded import Embedded
from bardo_runtime.topology import Topology
from bardo_runtime.transport import Transport

# NATS says at once when nothing serves a subject. A service that is only slow is given longer than this.
_PROBE_S = 0.5


class Reach(NamedTuple):
    transport: Transport
    logs: list[str]
    silent: list[str]
    """Installed services that did not answer."""


@contextmanager
def reach(place: Place) -> Iterator[Reach]:
    partitioned, silent = _answering(place) if place.nats else (_stored(place), [])
    # Services without decisions can be read, and cannot write.
    transport = (
        open_link(place).transport
        if place.nats
        else Embedded([Service(name, Model, partitioned=it) for name, it in partitioned.items()], place.open_database())
    )
    with closing(transport):
        topology = Topology(partitioned, transport.partitions)
        yield Reach(transport, [log for name in partitioned for log in topology.logs(name)], silent)


def _stored(place: Place) -> dict[str, bool]:
    further = {service.name: service.partitioned for service in place.services()} | dict.fromkeys(FLEET_ONLY, False)
    return CORE | {name: it for name, it in further.items() if place.database or (place.folder / f"{name}.db").exists()}


def _answering(place: Place) -> tuple[dict[str, bool], list[str]]:
    names = [*FLEET_ONLY, *plugins()]
    found = dict(CORE)
    with closing(open_link(place, _PROBE_S).transport) as transport:
        for name in names:
            with suppress(Unavailable):
                transport.request(f"{name}.0", Head())
                found[name] = False
                if name not in FLEET_ONLY:
                    transport.request(f"{name}.1", Head())
                    found[name] = True
    return found, [name for name in names if name not in found]
