"""Reaches every log of a clade: those of the core, of webhooks, and of services that others wrote."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from bardo.clade import open_link
from bardo.link import Link
from bardo.place import Place
from bardo.roll import roll_of
from bardo.services import CORE, FLEET_ONLY, plugins
from bardo_contracts.base import Model
from bardo_contracts.errors import Unavailable
from bardo_contracts.runtime import Head
from bardo_runtime import Service
from bardo_runtime.embedded import Embedded
from bardo_runtime.topology import Topology
from bardo_runtime.transport import Transport
from bardo_webhooks import service as webhooks

# NATS says at once when nothing serves a subject. A service that is only slow is given longer than this.
_PROBE_S = 0.5


class Reach(NamedTuple):
    link: Link
    """Its topology has every service that was reached. Its transport takes commands for any of their logs."""
    code: dict[str, Service[Any]]
    """Those beyond the core whose code is at hand. Embedded, the rest answer only the runtime's own messages."""
    silent: list[str]
    """The services of a fleet that did not answer. They are not in the topology."""

    @property
    def transport(self) -> Transport:
        return self.link.transport

    @property
    def logs(self) -> list[str]:
        topology = self.link.topology
        return [log for name in topology.partitioned for log in topology.logs(name)]


@contextmanager
def reach(place: Place, own: Sequence[Service[Any]] = ()) -> Iterator[Reach]:
    """Opening it writes no event and sends no webhook. `own` is the code of services that are not plug-ins."""
    installed = place.services(*plugins()) if plugins() else []
    code = {service.name: service for service in (webhooks.declare(), *installed, *own) if service.name not in CORE}
    transport, partitioned, silent = _on_fleet(place, code) if place.nats else _in_stores(place, code)
    with closing(Link(transport)) as link:
        link.by, link.topology = place.actor(), Topology(partitioned, transport.partitions)
        yield Reach(link, {name: service for name, service in code.items() if name in partitioned}, silent)


def _in_stores(place: Place, code: Mapping[str, Service[Any]]) -> tuple[Transport, dict[str, bool], list[str]]:
    database = place.open_database()
    stored = {name: partitioned for name, partitioned in database.services().items() if name not in CORE}
    code = {name: it for name, it in code.items() if it.sources().keys() <= {*CORE, *stored}}
    # No real service has state version 0, so none will start from a snapshot that a stand-in has left.
    further = [code.get(name) or Service(name, Model, partitioned=it, state_version=0) for name, it in stored.items()]
    services = [*place.services(*CORE), *further]
    return Embedded(services, database), {service.name: service.partitioned for service in services}, []


def _on_fleet(place: Place, code: Mapping[str, Service[Any]]) -> tuple[Transport, dict[str, bool], list[str]]:
    found = dict(CORE)
    with closing(open_link(place, _PROBE_S).transport) as probe:
        roll = roll_of(probe)
        known = dict.fromkeys([*FLEET_ONLY, *plugins()], False)
        known |= {name: service.partitioned for name, service in code.items()} | (roll or {})
        for name, partitioned in known.items():
            with suppress(Unavailable):
                for log in Topology(known, probe.partitions).logs(name):
                    probe.request(log, Head())
                found.setdefault(name, partitioned)
    never_run = set() if roll is None else set(FLEET_ONLY) - roll.keys()
    return open_link(place).transport, found, [name for name in known if name not in found and name not in never_run]
