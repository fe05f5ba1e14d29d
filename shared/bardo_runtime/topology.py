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
            found |= dict.fromkeys(self.followed(source, partition if follower.partitioned else None), types)
        return found

    def followed(self, source: str, partition: int | None) -> list[str]:
        """The logs of a source that this partition follows. None stands for a service with one log."""
        logs = self.logs(source)
        return [logs[partition]] if partition is not None and self.partitioned[source] else logs
