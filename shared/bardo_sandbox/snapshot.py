"""A sandbox's base state is named, not copied: a position and a hash in each log that it reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from bardo.link import Link
from bardo.retention import dropped_before, gone
from bardo_contracts.base import Event, LifeEvent
from bardo_contracts.errors import Damaged, Refused
from bardo_contracts.evolution import SandboxLogged
from bardo_contracts.intake import LifeOpened
from bardo_contracts.runtime import Head, ReadLog
from bardo_contracts.traces import TracesAdmitted
from bardo_contracts.values import quoted
from bardo_runtime import Record
from bardo_runtime.checkpoints import Start, start_of
from bardo_runtime.transport import records
from bardo_sandbox.cut import Cut

Tip = tuple[int, str]


@dataclass(frozen=True)
class Snapshot:
    link: Link
    golem: str
    marks: dict[str, Tip]

    @classmethod
    def take(cls, link: Link, golem: str, followers: Sequence[str], at: Cut | None = None) -> "Snapshot":
        """Of intake and the named services, each of which has caught up with what intake has in it."""
        link.settle(golem, through="evolution")
        (intake,) = link.topology.logs("intake", golem)
        logs = [log for service in followers for log in link.topology.logs(service, golem)]
        marks = {intake: _head(link, intake)}
        link.settle(golem, through="evolution")
        snapshot = cls(link, golem, marks | {log: _head(link, log) for log in logs})
        if not any(snapshot.own("intake", LifeOpened)):
            raise Refused(f"no golem {quoted(golem)} has been born", "unborn")
        return snapshot._earlier(at) if at and (at.recorded or at.stated) else snapshot

    def check(self) -> None:
        for log, (position, digest) in self.marks.items():
            found = _record_at(self.link, log, position)
            if (found.hash if found else "") != digest:
                raise Damaged(f"event {log}:{position} is not the one that the sandbox started from")

    def records(self, service: str, *types: type[Event]) -> Iterator[Record]:
        (log,) = self.link.topology.logs(service, self.golem)
        if log not in self.marks:
            raise Refused(f"the sandbox's snapshot lacks {log}")
        return records(self.link.transport, log, until=self.marks[log][0], types=[model.TYPE for model in types])

    def start(self, service: str) -> Start | None:
        """The checkpoint of the service's log, if retention has made one."""
        (log,) = self.link.topology.logs(service, self.golem)
        return start_of(self.link.transport, log)

    def inputs(self, *types: type[Event]) -> Iterator[Record]:
        """The golem's own in intake, without the few old ticks and traces that outlast their neighbours."""
        through = start.through if (start := self.start("intake")) else 0
        return (record for record in self.own("intake", *types) if record.position > through or not record.event.BULKY)

    def own(self, service: str, *types: type[Event]) -> Iterator[Record]:
        return (record for record in self.records(service, *types) if record.key == self.golem)

    def _earlier(self, at: Cut) -> "Snapshot":
        inputs = list(self.own("intake"))
        moment = at.recorded or _recorded_by(inputs, at)
        if (before := dropped_before(self.link, self.golem)) and moment < before:
            raise Refused(f"a sandbox cannot start that early: {gone(before)}", "too_old")
        inputs = [record for record in inputs if record.time <= moment]
        if not inputs:
            raise Refused(f"{quoted(self.golem)} had not been born by then", "unborn")
        causes = {record.id for record in inputs}
        seq = max(record.event.seq for record in inputs if isinstance(record.event, LifeEvent))

        def belongs(record: Record) -> bool:
            """An effect is recorded later than its input, and goes with it."""
            if record.time <= moment or record.header.cause.id in causes:
                return True
            return record.key == self.golem and isinstance(record.event, LifeEvent) and record.event.seq <= seq

        marks: dict[str, Tip] = dict.fromkeys(self.marks, (0, ""))
        for log in marks:
            for record in filter(belongs, self.records(log.partition(".")[0])):
                marks[log] = record.position, record.hash
        return Snapshot(self.link, self.golem, marks)


def _recorded_by(inputs: Sequence[Record], at: Cut) -> datetime:
    """Old traces may be recorded today. A batch of them belongs once its latest one has happened."""
    assert at.stated
    moment = at.stated
    for record in inputs:
        if isinstance(record.event, TracesAdmitted) and record.event.traces:
            if max(trace.time or 0 for trace in record.event.traces) > at.stated.timestamp():
                break
            moment = max(moment, record.time)
    return moment


def _head(link: Link, log: str) -> Tip:
    """Without the logs of other sandboxes at its end, so that repeating an experiment gives the same id."""
    position = link.transport.request(log, Head()).position
    while (record := _record_at(link, log, position)) and record.type == SandboxLogged.TYPE:
        position -= 1
    return position, record.hash if record else ""


def _record_at(link: Link, log: str, position: int) -> Record | None:
    entries = link.transport.request(log, ReadLog(after=position - 1, limit=1)).entries if position > 0 else []
    return Record.of_entry(log, entries[0]) if entries else None
