"""Which logs exist, and which follow which."""

from collections.abc import Iterable
from typing import Any

from bardo_contracts.errors import Refused
from bardo_contracts.subjects import partition_of
from bardo_runtime.record import log_name
from bardo_runtime.service import Service


class Topology:
    def __init__(self, partitioned: dict[str, bool], partitions: int) -> None:
        self.partitioned = partitioned
        self.partitions = partitions

    @classmethod
    def of(cls, services: Iterable[Service[Any]], partitions: int) -> "Topology":
        return cls({service.name: service.partitioned for service in services}, partitions)

    def logs(self, service: str, key: str = "") -> list[str]:
        """A service's logs, or only the one that holds `key`."""
        if service not in self.partitioned:
            raise Refused(f"there is no service {service!r}; there are {', '.join(self.partitioned)}")
        if not self.partitioned[service]:
            return [log_name(service, 0)]
        places = [partition_of(key, self.partitions)] if key else range(self.partitions)
        return [log_name(service, partition) for partition in places]

    def sources(self, follower: Service[Any], partition: int) -> dict[str, list[str]]:
        """The logs that one partition follows, each with the types that it wants."""
        found: dict[str, list[str]] = {}
        for source, types in follower.sources().items():
            logs = self.logs(source)
            paired = follower.partitioned and self.partitioned[source]
            found |= dict.fromkeys([logs[partition]] if paired else logs, types)
        return found
