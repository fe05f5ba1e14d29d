"""Keeps a machine equal to its store: loading, catching up, snapshots, and all-or-nothing appends."""

from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any

from pydantic import ValidationError

from bardo_contracts.base import Event, Model
from bardo_contracts.erasure import Erased
from bardo_contracts.errors import Damaged, Unavailable
from bardo_contracts.runtime import Cause, Parked, Unparked
from bardo_runtime import checkpoints
from bardo_runtime.index import Index
from bardo_runtime.machine import Machine, no_fetch
from bardo_runtime.marks import Fetch
from bardo_runtime.record import Record
from bardo_runtime.saved_states import STATE, SavedStates
from bardo_runtime.service import Service, Tag, row_of
from bardo_runtime.store import Note, Store
from bardo_runtime.store.base import SNAPSHOT

_SNAPSHOT_EVENTS = 5_000
_SNAPSHOT_BYTES = 16_000_000
_ON_DEMAND_EVENTS = 500
"""States that are read on demand are saved this often, since a new process must fold all that came after."""
_EVENTS_A_STATE = 3
_STATES_AT_ONCE = 40
_INDEX_AT_ONCE = 200
_RECENT_BYTES = 1_000_000
_MANIFEST = SNAPSHOT + "mark"
_TAGS_ARE_WHOLE = "\t\t\t{}"
"""The tag that is written last when the index is rebuilt. It names the state version, which may add tags."""
_PARKING = {Parked.TYPE: 1, Unparked.TYPE: -1}


class _Manifest(Model):
    """Completes a snapshot: every key's saved state is at the manifest's position or later."""

    hash: str
    keys: int
    state_version: int
    parked: int | None = None
    """Null in a snapshot from a release that did not count them."""
    traces: dict[str, str] = {}
    """For each key that may have a chore waiting, the trace that the chore continues."""
    waiting: list[str] | None = None
    """The keys that have a chore, if the states may be read on demand."""


class Journal:
    def __init__(
        self, service: Service[Any], partition: int, partitions: int, store: Store, fetch: Fetch = no_fetch
    ) -> None:
        self.store = store
        self.machine = Machine(service, partition, partitions, self._history, fetch, salted=True)
        self.index = Index(store, self.machine.whole_tags, self.recent_at)
        self.inputs: dict[str, int] = {}
        self.news: set[str] = set()
        """The types committed since a transport last took them."""
        self.touched: dict[str, str | None] = {}
        """The keys that may have a chore, each with the trace that it continues."""
        self.recent: deque[Record] = deque()
        """The end of the log, so that those who follow closely need not read it back."""
        self.settled: dict[str, Model] = {}
        """The states as of the last commit, which another thread may copy."""
        self.parked = 0
        """How many parked messages are still open."""
        self.written: Counter[str] = Counter()
        """The events that this journal has committed, by type."""
        self._recent_bytes = 0
        self._loaded = False
        self._cut_short = True
        self._saved: SavedStates | None = None
        """The snapshot that the states began from."""
        self._draft: list[Record] = []
        self._draft_tags: dict[str, list[Record]] = {}
        self._undo: dict[str, Model | None] = {}
        self._committed: Record | None = None
        self._loaded_at = 0
        self._unsaved: set[str] = set()
        self._unsaved_events = self._unsaved_bytes = 0
        self._saving: set[str] = set()
        self._manifest: Note | None = None

    @property
    def committed(self) -> int:
        return self._committed.position if self._committed else 0

    @property
    def in_doubt(self) -> bool:
        """Whether it must sync before it decides, because a commit, a sync or a read of a state was cut short."""
        return self._cut_short or bool(self._saved is not None and self._saved.stale)

    def just_written(self, after: int) -> list[Record]:
        """The rest of the log, if it is still in memory. Any thread may ask."""
        recent = list(self.recent)
        return recent[after + 1 - recent[0].position :] if recent and recent[0].position - 1 <= after else []

    def recent_at(self, position: int) -> Record | None:
        offset = position - self.recent[0].position if self.recent else -1
        return self.recent[offset] if 0 <= offset < len(self.recent) else None

    def forget_recent(self) -> None:
        self.recent, self._recent_bytes = deque(), 0

    def sync(self) -> None:
        """Applies what other writers, or an earlier process, have stored."""
        inputs, self._cut_short = self.in_doubt, True
        if not self._loaded or (self._saved is not None and self._saved.stale):
            self._load()
        # Inputs are read between two looks at the log, so that both belong to the same moment.
        while self._fold_tail() or inputs:
            self.inputs, inputs = self.store.inputs(), False
        self._cut_short = False

    def draft(self, events: Sequence[Event], cause: Cause, time: datetime, trace: str | None) -> None:
        """Applies events in memory. They count only once `commit` succeeds."""
        machine = self.machine
        before = {event.key: machine.states.get(event.key) for event in events}
        tip = machine.last
        try:
            records = machine.record(events, cause, time, trace)
        except Exception:
            self._restore(before, tip)
            raise
        for key, state in before.items():
            self._undo.setdefault(key, state)
        self._draft += records
        for record in records:
            for tag in machine.tags(record):
                self._draft_tags.setdefault(tag, []).append(record)

    def commit(self, read: tuple[str, int] | None = None) -> list[Record]:
        if not self._draft and not read:
            return []
        tags = [(tag, record.position) for tag, records in self._draft_tags.items() for record in records]
        self._cut_short = True
        self.store.append(self._draft, tags, read)
        self._cut_short = False
        if read:
            self.inputs[read[0]] = read[1]
        self._trim_recent()
        for record in self._draft:
            self.news.add(record.type)
            self.written[record.type] += 1
            self._stored(record)
        stored, self._draft, self._draft_tags, self._undo = self._draft, [], {}, {}
        return stored

    def rollback(self) -> None:
        self._restore(self._undo, self._committed)
        self._draft, self._draft_tags, self._undo = [], {}, {}

    def snapshot(self, *, now: bool = False) -> None:
        """Saves a few states of a due snapshot, so that no transaction waits long; or all of them, `now`."""
        machine, on_demand = self.machine, self.machine.service.on_demand
        now = now or (on_demand and self._unsaved_events >= _ON_DEMAND_EVENTS)
        events = max(_SNAPSHOT_EVENTS, _EVENTS_A_STATE * len(machine.states))
        due = self._unsaved_events >= events or self._unsaved_bytes >= _SNAPSHOT_BYTES * events / _SNAPSHOT_EVENTS
        if (due and not self._manifest) or (now and self._unsaved_events):
            manifest = _Manifest(
                hash=machine.hash,
                keys=len(machine.states),
                state_version=machine.service.state_version,
                parked=self.parked,
                traces={key: trace for key, trace in self.touched.items() if trace},
                waiting=self._waiting() if on_demand else None,
            )
            self._manifest, self._saving = Note(machine.position, manifest.to_json()), self._saving | self._unsaved
            self._unsaved, self._unsaved_events, self._unsaved_bytes = set(), 0, 0
        # A store that is opened without its service's code has no states, and must not claim that there are none.
        if not (self._manifest and machine.service.folds):
            return
        keys = list(islice(self._saving, None if now else _STATES_AT_ONCE))
        notes = {
            STATE + key: Note(
                machine.position, machine.states[key].model_dump_json(exclude_defaults=on_demand).encode()
            )
            for key in keys
            if key in machine.states
        }
        finished = len(keys) == len(self._saving)
        self.store.put_notes(notes | {_MANIFEST: self._manifest} if finished else notes)
        self._saving.difference_update(keys)
        self._manifest = None if finished else self._manifest

    def _in_memory(self) -> Mapping[str, Model]:
        """Includes every state that has a chore."""
        return self.machine.states if self._saved is None else self._saved.in_memory

    def _waiting(self) -> list[str]:
        chores = self.machine.service.chores
        return [key for key, state in self._in_memory().items() if chores.due(state)] if chores else []

    def _restore(self, states: dict[str, Model | None], tip: Record | None) -> None:
        machine = self.machine
        for key, state in states.items():
            if state is None:
                machine.states.pop(key, None)
            else:
                machine.states[key] = state
        machine.rest_on(tip)

    def _trim_recent(self) -> None:
        """Done before a commit's events are added, so that followers find all of them, however large."""
        while self._recent_bytes > _RECENT_BYTES:
            self._recent_bytes -= len(self.recent.popleft().stored)

    def _stored(self, record: Record) -> None:
        self._committed = record
        self.recent.append(record)
        self._recent_bytes += len(record.stored)
        self._unsaved.add(record.key)
        self.parked += _PARKING.get(record.type, 0)
        if (state := self.machine.states.get(record.key)) is not None:
            self.settled[record.key] = state
        # A command that comes while a chore waits must not take it out of the trace that gave rise to it.
        if self.machine.service.chores and (record.header.cause.id or not self.touched.get(record.key)):
            self.touched[record.key] = record.header.trace
        self._unsaved_events += 1
        self._unsaved_bytes += len(record.stored)

    def _history(self, tags: Collection[Tag]) -> Iterator[Event]:
        yield from self._earlier(tags)
        drafted = {record.position: record for tag in tags for record in self._draft_tags.get(row_of(tag), ())}
        for position in sorted(drafted):
            yield drafted[position].event

    def _earlier(self, tags: Collection[Tag]) -> Iterator[Event]:
        try:
            # Anything later is another writer's, and this draft will conflict with it.
            positions = [position for position in self.index.find(tags) if position <= self.committed]
            yield from (record.event for record in self.store.get_each(positions))
        except Damaged:
            if self.store.head() > self.committed:
                raise Unavailable(f"another writer has just compacted {self.store.log}") from None
            raise

    def _fold_tail(self) -> bool:
        machine, start = self.machine, self.machine.position
        for record in self.store.records(start) if self.store.head() > start else ():
            broken = record.position != machine.position + 1 or not record.follows(machine.hash)
            # A rewritten event comes before its erasure, and may name its golem otherwise than these states do.
            rewritten = self._loaded and record.header.redaction
            if (broken or rewritten or record.type == Erased.TYPE) and self.store.erased_after(self._loaded_at):
                # The events behind these states have changed since they were read.
                self._load()
                return True
            if broken and self._leap():
                return self._fold_tail() or True
            if broken:
                raise Damaged(f"the log breaks after {machine.log}:{machine.position}")
            machine.apply(record, fold=self._saved is None or record.position > self._saved.saved_at(record.key))
            self._trim_recent()
            self._stored(record)
        return machine.position > start

    def _leap(self) -> bool:
        """Goes on from the checkpoint, if there is one ahead. The events before it may have been dropped."""
        machine, start = self.machine, checkpoints.latest(self.store.records)
        if start is None or start.through <= machine.position:
            return False
        machine.states, first = start.states(machine.service), self.store.get(start.through + 1)
        self._saved, self.settled, self.parked = None, dict(machine.states), self._count_parked(start.through)
        self.touched |= dict.fromkeys(machine.states if machine.service.chores else ())
        self._unsaved.update(machine.states)
        self.forget_recent()
        machine.apply(first)
        self._stored(first)
        return True

    def _load(self) -> None:
        machine = self.machine
        self._loaded, self._loaded_at = False, self.store.head()
        machine.states, self._saved, self._committed, self.touched = {}, None, None, {}
        self._unsaved, self._saving, self._manifest = set(), set(), None
        self.rollback()
        self.forget_recent()
        self.parked, self.index = 0, Index(self.store, machine.whole_tags, self.recent_at)
        # Without a manifest, another writer may be in the middle of its first snapshot.
        if (manifest := self.store.note_at(_MANIFEST)) and not self._resume(manifest):
            self.store.drop_notes(SNAPSHOT)
        if not machine.position:
            self._leap()
        self._fold_tail()
        self.settled = dict(self._in_memory())
        whole = _TAGS_ARE_WHOLE.format(machine.service.state_version)
        if machine.service.taggers and not self.store.tagged([whole]):
            records = iter(self.store.records(types=list(machine.service.taggers)))
            while tags := [[(tag, it.position) for tag in machine.tags(it)] for it in islice(records, _INDEX_AT_ONCE)]:
                self.store.add_tags(list(chain(*tags)))
            self.store.add_tags([(whole, 0)])
        self.touched = dict.fromkeys(self._in_memory() if machine.service.chores else ()) | self.touched
        last_cause = self.store.get(machine.position).header.cause.id if machine.position else None
        log, _, position = (last_cause or "").partition(":")
        if log and self.store.inputs().get(log, 0) < int(position):
            raise Damaged(f"{machine.log} has lost its place in {log}, and would repeat itself; restore its database")
        self._loaded = True

    def _resume(self, note: Note) -> bool:
        """Starts from the snapshot if it is whole and belongs to this log."""
        machine, service = self.machine, self.machine.service
        try:
            manifest, last = _Manifest.model_validate_json(note.body), self.store.get(note.position)
        except (ValidationError, Damaged):
            return False
        saved = SavedStates(self.store, service.state, lambda: self.committed)
        if (manifest.hash, manifest.state_version) != (last.hash, service.state_version) or len(saved) < manifest.keys:
            return False
        on_demand = service.on_demand and manifest.waiting is not None and not service.measures
        try:
            for key in manifest.waiting or ():
                saved.saved_at(key)
            machine.states = saved if on_demand else saved.read_all()
        except Unavailable:
            if saved.stale:
                return False
            raise
        self._saved, self._committed = saved, last
        self.rollback()
        self.parked = self._count_parked(last.position) if manifest.parked is None else manifest.parked
        self.touched = {key: trace for key, trace in manifest.traces.items() if key in saved.in_memory}
        return True

    def _count_parked(self, through: int) -> int:
        records = self.store.records(types=list(_PARKING))
        return sum(_PARKING[record.type] for record in records if record.position <= through)
