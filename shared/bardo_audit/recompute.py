"""Makes every decision in one log again, from its recorded inputs, and compares."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import zip_longest
from typing import Any, NoReturn

from bardo.services import CORE
from bardo_audit.decoded import Decoded
from bardo_audit.findings import Finding, Found, first_difference
from bardo_audit.past import Past
from bardo_contracts.base import Event
from bardo_contracts.corrections import WaypointPassed
from bardo_contracts.erasure import Erase, Erased, is_erased
from bardo_contracts.errors import Damaged, Unavailable
from bardo_contracts.retention import Checkpoint, CheckpointState, Compact, HorizonMoved
from bardo_contracts.runtime import Cause, LogHead, Parked, Reference, Unparked
from bardo_contracts.values import quoted
from bardo_runtime import Record, Service
from bardo_runtime.checkpoints import start_of
from bardo_runtime.machine import Machine, cause_of
from bardo_runtime.marks import Fetcher
from bardo_runtime.service import Tag
from bardo_runtime.store import Store
from bardo_runtime.topology import Topology
from bardo_runtime.transport import Transport, entries, records
from bardo_runtime.worker import decode

_OF_A_COMPACTION = {Checkpoint.TYPE, CheckpointState.TYPE, HorizonMoved.TYPE, WaypointPassed.TYPE}


class Recomputation:
    def __init__(
        self,
        transport: Transport,
        topology: Topology,
        service: Service[Any],
        partition: int,
        head: LogHead,
        scratch: Store,
        golem: str,
        decoded: Decoded,
    ) -> None:
        """`scratch` holds the index of earlier events. With `golem`, only its decisions are made again."""
        self.machine = Machine(service, partition, topology.partitions, self._history, self._fetch)
        self._decoded = decoded
        self._fetcher = Fetcher(transport.request, self._decoded.at_hand)
        self._transport, self._head, self._golem = transport, head, golem
        self._past = Past(scratch, self.machine)
        self._start = start = start_of(transport, self.machine.log, head.position)
        read, sources = start.checkpoint.inputs if start else {}, topology.sources(service, partition)
        # A service of the owner's may have been left out of a compaction, or have begun after one.
        others = (start_of(transport, log) for log in sources if service.name not in CORE)
        self._dropped = {other.record.log: other.through for other in others if other}
        self._inputs = {
            log: self._own(
                record
                for record in records(transport, log, read.get(log, 0), head.inputs.get(log, 0), types)
                if self.machine.wants(record) and not self._is_gone(cause_of(record))
            )
            for log, types in sources.items()
        }
        self._parked: dict[str, Record] = {}
        self._skipped: dict[str, Record] = {}
        self._newest_logic = 1
        self._logic: dict[str, int] = {}
        """For each input log, the logic of the latest decision that it caused."""
        self.trusted = 0
        """How many decisions could not be made again, since what they read has been erased or dropped."""
        erasures = entries(transport, self.machine.log, until=head.position, types=[Erased.TYPE])
        self._erased_at = max((entry.position for entry in erasures), default=0)
        self._lacking: set[str] = set()
        """The keys whose states lack text that they had at the time."""
        self._fetched_less = False

    def steps(self) -> Iterator[datetime]:
        """Pauses before each decision, and gives its time. Raises `Found` at the first difference."""
        machine, through = self.machine, self._begin()
        for decision in _decisions(self._own(records(self._transport, machine.log, until=self._head.position))):
            yield decision[0].time
            try:
                self._check(decision) if decision[0].position > through else self._note_parked(decision[0])
                for record in decision:
                    machine.apply(record, fold=record.position > through)
                    if record.header.redaction:
                        self._lacking.add(record.key)
                    self._past.add(record)
            except (Found, Unavailable):
                raise
            except Exception as error:
                self._differs(decision[0], f"it cannot be recomputed: {error}", error)
        self._past.flush()
        for source in filter(self._parked.__contains__, self._skipped):
            self._differs(self._skipped[source], f"{source} can be decided, but was parked; retry it")
        for log in self._inputs:
            self._reach(log, None, f"{machine.log}:{self._head.position + 1}", machine.service.logic)

    def _begin(self) -> int:
        """Takes the states from the checkpoint, if there is one. Gives the position that they are at."""
        if not (start := self._start):
            return 0
        parts = start.parts()
        states = start.states(self.machine.service, parts)
        self.machine.states = {key: state for key, state in states.items() if self._golem in ("", key)}
        self._lacking.update(key for key, part in zip(states, parts, strict=True) if is_erased(part.data.decode()))
        return start.through

    def _note_parked(self, record: Record) -> None:
        """An event that was parked before the checkpoint may be retried after it."""
        if isinstance(event := record.type == Parked.TYPE and record.event, Parked) and record.header.cause.id:
            with suppress(Damaged):
                self._parked[record.header.cause.id] = Record.parse(event.body.encode("latin-1"))

    def _is_gone(self, cause: Cause) -> bool:
        log, _, position = (cause.id or ":0").partition(":")
        followed = self.machine.service.follows.get(cause.type)
        return bool(followed and followed.BULKY) and int(position) <= self._dropped.get(log, 0)

    def _own(self, history: Iterable[Record]) -> Iterator[Record]:
        return (self._decoded.shared(record) for record in history if self._golem in ("", record.key))

    def _history(self, tags: Collection[Tag]) -> Iterator[Event]:
        return self._past.events(tags)

    def _fetch(self, reference: Reference) -> Record:
        record = self._fetcher(reference)
        self._fetched_less |= record.header.redaction is not None
        return record

    @contextmanager
    def _unless_erased(self, *records: Record) -> Iterator[None]:
        """Takes a decision on trust if it comes out differently, and what it read or wrote has lost text since."""
        self._fetched_less = False
        try:
            yield
        except Unavailable:
            raise
        except Exception:
            read = self._lacking & {it.key for it in records} if self.machine.service.partitioned else self._lacking
            from_state = read and self.machine.position < self._erased_at
            if not (from_state or self._fetched_less or any(record.header.redaction for record in records)):
                raise
            self.trusted += 1

    def _check(self, decision: list[Record]) -> None:
        first, service = decision[0], self.machine.service
        if first.header.cause.type == Erase.TYPE and {record.type for record in decision} == {Erased.TYPE}:
            return
        if first.header.cause.type == Compact.TYPE and {record.type for record in decision} <= _OF_A_COMPACTION:
            return
        if self._is_gone(first.header.cause):
            self.trusted += 1
            return
        cause, logic = first.header.cause, first.header.logic
        # An unknown logic has no decisions, so every input would seem to have had no effect under it.
        if not 1 <= logic <= service.logic:
            self._differs(first, f"{service.name} has no logic {logic}" + ("; upgrade Bardo" if logic > 0 else ""))
        if logic < self._newest_logic:
            self._differs(first, f"it goes back to logic {logic}, after a decision under logic {self._newest_logic}")
        self._newest_logic = logic
        for record in decision:
            if record.header.logic != logic:
                self._differs(record, f"it names another logic than {first.id}, of the same decision")
        bookkeeping = len(decision) == 1 and first.type in (Parked.TYPE, Unparked.TYPE)
        if cause.id:
            source = self._source(first, cause.id)
            for record in decision:
                stated = (
                    record.header.cause.model_copy(update={"hash": cause_of(source).hash})
                    if _lost_hash(record)
                    else None
                )
                if record.type != Unparked.TYPE and (stated or record.header.cause) != cause_of(source):
                    self._differs(record, f"it misstates its cause, which is the {source.type} {source.id}")
            if bookkeeping:
                self._parked[source.id] = source
                # Parking an event must not be a way to skip a decision unseen.
                with suppress(Exception):
                    if self.machine.react(source, logic):
                        self._skipped[source.id] = first
            else:
                with self._unless_erased(source, *decision):
                    self._compare(decision, self.machine.react(source, logic))
        elif not bookkeeping and self._golem in ("", cause.key):
            restate = service.restaters.get(cause.type)
            body = (cause.command or "").encode()
            with self._unless_erased(*decision):
                command = restate(first.event) if restate else decode(service.requests[cause.type], body, cause.version)
                self._compare(decision, self.machine.decide(command, cause.key or "", first.time, decision).events)

    def _source(self, first: Record, cause_id: str) -> Record:
        log, _, position = cause_id.partition(":")
        source = self._parked.pop(cause_id, None) or self._reach(log, int(position), first.id, first.header.logic)
        if source is None:
            self._differs(first, f"its cause {cause_id} is missing, or has been applied twice")
        if cause_of(source).hash != first.header.cause.hash and not _lost_hash(first):
            problem = f"event {cause_id} was changed: it had another hash when it caused {first.id}"
            raise Found(Finding(kind="changed", at=cause_id, golem=source.key, problem=problem))
        return source

    def _reach(self, log: str, position: int | None, place: str, logic: int) -> Record | None:
        """Reads an input log up to `position`, whose decision used `logic`. What it passes must have had no effect.

        An input that had none left no record of the logic that read it. That was the logic of the decision
        before it, or of the one after, or a version between them.
        """
        oldest, newest = sorted((self._logic.get(log, 1), logic))
        self._logic[log] = logic
        for source in self._inputs[log]:
            if position is not None and source.position >= position:
                return source if source.position == position else None
            with self._unless_erased(source):
                missed = self.machine.react(source, newest)
                if missed and all(self.machine.react(source, earlier) for earlier in range(oldest, newest)):
                    problem = f"{source.id} should have led to {missed[0].TYPE} at {place}, which is not there"
                    kind: Any = "cut_off" if position is None else "wrong_decision"
                    raise Found(Finding(kind=kind, at=place, golem=source.key, problem=problem))
        return None

    def _compare(self, decision: list[Record], expected: Sequence[Event]) -> None:
        for record, event in zip_longest(decision, expected):
            if record is None:
                self._differs(decision[-1], f"it should be followed by {_named(event)}")
            if event is None or record.type != event.TYPE:
                self._differs(record, f"it records {_named(record.event)}, but its inputs give {_named(event)}")
            if event.key != record.key:
                self._differs(record, f"it belongs to {quoted(event.key)}")
            same_bytes = record.header.version == event.VERSION and event.to_message() == record.data
            if not same_bytes and (difference := first_difference(record.event.model_dump(), event.model_dump())):
                path, recorded, recomputed = difference
                self._differs(
                    record,
                    f"{path} is recorded as {quoted(recorded)}, but its inputs give {quoted(recomputed)}",
                )

    @staticmethod
    def _differs(record: Record, problem: str, error: Exception | None = None) -> NoReturn:
        about = f" of {quoted(record.key)}" if record.key else ""
        problem = f"event {record.id} ({record.type}{about}) is a wrong decision: {problem}"
        raise Found(Finding(kind="wrong_decision", at=record.id, golem=record.key or None, problem=problem)) from error


def _lost_hash(record: Record) -> bool:
    """Whether it named its cause by a hash that re-sealing has replaced."""
    return is_erased(record.header.cause.hash or "")


def _named(event: Event | None) -> str:
    if event is None:
        return "nothing more"
    tick = getattr(event, "tick", None)
    return f"{event.TYPE} at tick {quoted(tick)}" if isinstance(tick, int | str) else event.TYPE


def _decisions(history: Iterable[Record]) -> Iterator[list[Record]]:
    decision: list[Record] = []
    for record in history:
        if decision and (record.header.index == 0 or record.time != decision[0].time):
            yield decision
            decision = []
        decision.append(record)
    if decision:
        yield decision
