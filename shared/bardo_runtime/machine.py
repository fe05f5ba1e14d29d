"""One partition of a service in memory. Live work, replay and audit all decide through it."""

import hashlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from bardo_contracts.base import Event, Message, Model, Request
from bardo_contracts.errors import Damaged
from bardo_contracts.runtime import Cause, Header, Ignored, Inspection
from bardo_contracts.subjects import partition_of
from bardo_runtime.record import Record, log_name
from bardo_runtime.service import Context, History, Outcome, Service

_INSTANT = timedelta(microseconds=1)


def no_history(tags: Collection[str]) -> Iterator[Event]:
    return iter(())


class Machine:
    def __init__(self, service: Service[Any], partition: int, partitions: int, history: History = no_history) -> None:
        self.service = service
        self.partition = partition
        self.partitions = partitions
        self.history = history
        self.log = log_name(service.name, partition)
        self.states: dict[str, Model] = {}
        self.position = 0
        self.hash = ""
        self.time = datetime.fromtimestamp(0, UTC)

    def owns(self, key: str) -> bool:
        shared = not (key and self.service.partitioned)
        return shared or partition_of(key, self.partitions) == self.partition

    def wants(self, record: Record) -> bool:
        return record.type in self.service.follows and self.owns(record.key)

    def next_time(self, now: datetime, after: datetime | None = None) -> datetime:
        """`now`, unless a clock ran backwards: sorting by time must put causes before effects."""
        return max(now, self.time + _INSTANT, (after or self.time) + _INSTANT)

    def logic(self, message_type: str) -> int:
        return max(self.service.decisions.get(message_type, (1,)))

    def decide(
        self, message: Message, key: str, time: datetime, event_id: str = "", logic: int | None = None
    ) -> Outcome:
        decide = self.service.decisions[message.TYPE].get(logic or self.logic(message.TYPE))
        if decide is None:
            raise Damaged(f"{self.service.name} has no logic {logic} for {message.TYPE}; upgrade Bardo")
        return decide(Context(key, time, event_id, self.states, self.history), message)

    def react(self, record: Record, logic: int | None = None) -> Sequence[Event]:
        events = self.decide(record.event, record.key, record.time, record.id, logic).events
        return events or ([Ignored()] if self.service.note_ignored else [])

    def answer(self, query: Request[Any], key: str, time: datetime) -> Model:
        return self.service.queries[query.TYPE](Context(key, time, "", self.states, self.history), query)

    def apply(self, record: Record, *, fold: bool = True) -> None:
        if fold and (evolve := self.service.folds.get(record.type)):
            self.states[record.key] = evolve(self.states.get(record.key), record.event, record.header)
        self.position, self.hash, self.time = record.position, record.hash, record.time

    def inspect(self, keys: Sequence[str], tags: list[int]) -> Inspection:
        states = {key: self.states[key].model_dump_json() for key in keys or self.states if key in self.states}
        digests = {key: hashlib.sha256(state.encode()).hexdigest()[:24] for key, state in states.items()}
        return Inspection(digests=digests, states=states if keys else {}, tags=tags)

    def tags(self, record: Record) -> Iterable[str]:
        tagger = self.service.taggers.get(record.type)
        return tagger(record.event) if tagger else ()

    def record(self, events: Sequence[Event], cause: Cause, time: datetime, trace: str | None = None) -> list[Record]:
        """Chains the events of one decision onto the log and applies them."""
        records, logic = [], self.logic(cause.type)
        for index, event in enumerate(events):
            header = Header(
                id=f"{self.log}:{self.position + 1}",
                type=event.TYPE,
                version=event.VERSION,
                key=event.key,
                time=time,
                logic=logic,
                index=index,
                cause=cause.model_copy(update={"command": None}) if index and cause.command else cause,
                trace=trace,
                previous=self.hash,
            )
            records.append(Record.seal(header, event))
            self.apply(records[-1])
        return records


def cause_of(record: Record) -> Cause:
    return Cause(type=record.type, id=record.id, hash=record.hash)
