"""A real service with no store behind it, so nothing that it decides can reach a log."""

from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, Self, cast

from bardo_contracts.base import Event, R, Request
from bardo_contracts.runtime import Cause
from bardo_runtime import Environment, Record, Service
from bardo_runtime.checkpoints import Start
from bardo_runtime.machine import Machine, cause_of
from bardo_runtime.service import Tag, row_of


class Remembering(Machine):
    """It keeps in memory the events that its decisions may look up."""

    def __init__(self, service: Service[Any], partition: int = 0, partitions: int = 1) -> None:
        super().__init__(service, partition, partitions, self._tagged)
        self._index: dict[str, list[Record]] = {}

    def apply(self, record: Record, *, fold: bool = True) -> None:
        super().apply(record, fold=fold)
        for tag in self.tags(record):
            self._index.setdefault(tag, []).append(record)

    def _tagged(self, tags: Collection[Tag]) -> Iterator[Event]:
        found = {record.position: record for tag in tags for record in self._index.get(row_of(tag), ())}
        return (found[position].event for position in sorted(found))


class StandIn(Remembering):
    """It serves one golem, and its clock is that of the records that it is given."""

    def __init__(self, build: Callable[[Environment], Service[Any]], golem: str) -> None:
        super().__init__(build(Environment(secret_key=bytes, folder=Path())))
        self.golem = golem

    def restored(self, history: Iterable[Record], start: Start | None = None) -> Self:
        self.states = start.states(self.service) if start else {}
        for record in history:
            self.apply(record, fold=not start or record.position > start.through)
        return self

    def follow(self, record: Record, event: Event | None = None) -> list[Event]:
        """Reacts to the record, or as if it had held `event`."""
        events = list(
            self.react(record if event is None or event is record.event else Record.seal(record.header, event))
        )
        self.record(events, cause_of(record), record.time)
        return events

    def ask(self, query: Request[R]) -> R:
        return cast(R, self.answer(query, self.golem, self.time))

    def consider(self, command: Request[R]) -> R:
        """The reply that a command would get. Not even the stand-in changes."""
        return cast(R, self.decide(command, self.golem, self.time).reply)

    def send(self, request: Request[R]) -> R:
        if request.TYPE in self.service.queries:
            return self.ask(request)
        events, reply = self.decide(request, self.golem, self.time)
        self.record(events, Cause(type=request.TYPE), self.time)
        return cast(R, reply)
