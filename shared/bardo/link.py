"""Addresses a clade's services, and waits for them to catch up with one another."""

from bardo.place import CORE
from bardo_contracts.base import R, Request
from bardo_contracts.runtime import Head
from bardo_contracts.values import checked_id
from bardo_runtime.topology import Topology
from bardo_runtime.transport import Transport, caught_up


class Link:
    def __init__(self, transport: Transport, stall_s: float = 30) -> None:
        self.transport = transport
        self.topology = Topology(CORE, transport.partitions)
        self._stall_s = stall_s

    def send(self, request: Request[R], golem: str) -> R:
        (log,) = self.topology.logs(request.owner(), checked_id(golem))
        return self.transport.request(log, request, golem)

    def ask(self, request: Request[R], golem: str = "") -> list[R]:
        """Sends to the golem's partition, or to all when no golem is named."""
        if golem:
            return [self.send(request, golem)]
        return [self.transport.request(log, request) for log in self.topology.logs(request.owner())]

    def settle(self, golem: str = "", *, through: str = "lookout") -> None:
        """Returns when all that has been acknowledged so far has had its effect, as far as `through`."""
        register = self._after("succession.0", {})
        scores: dict[str, int] = {}
        deaths: dict[str, int] = {}
        for intake in self.topology.logs("intake", golem and checked_id(golem)):
            partition, admitted = intake.partition(".")[2], self._after(intake, register)
            if through != "intake":
                scores |= (scored := self._after(f"fitness.{partition}", admitted))
                deaths |= (judged := self._after(f"senescence.{partition}", scored))
            if through in ("succession", "lookout"):
                self._after(intake, judged)
        if through in ("succession", "lookout"):
            self._after("succession.0", deaths)
        if through == "lookout":
            self._after("lookout.0", register | scores | deaths)

    def _after(self, log: str, upstream: dict[str, int]) -> dict[str, int]:
        if not upstream:
            return {log: self.transport.request(log, Head()).position}
        return {log: caught_up(self.transport, log, upstream, self._stall_s).position}
