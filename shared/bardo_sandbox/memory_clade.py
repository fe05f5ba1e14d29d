"""The real services, in memory, fed with recorded inputs. It has no store, so it can change no log."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, cast

from bardo_contracts.base import Event, R, Request
from bardo_runtime import Record, Service
from bardo_runtime.machine import Machine, cause_of
from bardo_runtime.topology import Topology
from bardo_sandbox.standin import Remembering

_DECIDING = ("fitness", "senescence")


class Sandbox:
    _admitted: Record

    def __init__(self, services: Mapping[str, Service[Any]], topology: Topology) -> None:
        self.partitions = topology.partitions
        self.machines = {
            log: (Remembering if name in _DECIDING else Machine)(service, partition, self.partitions)
            for name, service in services.items()
            for partition, log in enumerate(topology.logs(name))
        }
        for machine in self.machines.values():
            machine.fetch = lambda reference: self._admitted

    def restore(self, record: Record, event: Event) -> list[Record]:
        """Takes `event` as what the record's service decided."""
        return self.machines[record.log].record([event], record.header.cause, record.time)

    def admit(self, record: Record, event: Event) -> None:
        """Restores an event of intake, and lets the scoring and the clocks follow from it."""
        partition = record.log.partition(".")[2]
        news = self.restore(record, event)
        # Any mark that follows points to this event, since each input runs its course before the next.
        (self._admitted,) = news
        for service in _DECIDING:
            machine, effects = self.machines[f"{service}.{partition}"], []
            for cause in filter(machine.wants, news):
                effects += machine.record(machine.react(cause), cause_of(cause), cause.time)
            news = effects

    def request(self, log: str, request: Request[R], key: str = "") -> R:
        return cast(R, self.machines[log].answer(request, key, datetime.now(UTC)))

    def close(self) -> None:
        self.machines.clear()
