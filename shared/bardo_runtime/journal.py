"""Keeps a machine equal to its store: loading, catching up, snapshots, and all-or-nothing appends."""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from bardo_contracts.base import Event, Model
from bardo_contracts.errors import Damaged
from bardo_contracts.runtime import Cause
from bardo_runtime.machine import Machine
from bardo_runtime.record import Record
from bardo_runtime.service import Service
from bardo_runtime.store import Note, Store

_SNAPSHOT_EVENTS = 5_000
_SNAPSHOT_BYTES = 16_000_000
_RECENT_BYTES = 1_000_000
_SNAPSHOT = "snapshot/"
_MARK = "mark"
_STATE = "state/"
_TAGS_ARE_WHOLE = ""


class _Mark(Model):
    """Every key's saved state is at this position or later."""

    hash: str
    keys: int
    state_version: int


class Journal:
    def __init__(self, service: Service[Any], partition: int, partitions: int, store: Store) -> None:
        self.store = store
        self.machine = Machine(service, partition, partitions, self._history)
        self.inputs: dict[str, int] = {}
        self.news: set[str] = set()
        """The types committed since a transport last took them."""
        self.touched: dict[str, str | None] = {}
        """The keys that may have a chore, each with the trace that it continues."""
        self.recent: deque[Record] = deque()
        """The end of the log, so that those who follow closely need not read it back."""
        self._recent_bytes = 0
        self._loaded = False
        self._draft: list[Record] = []
        self._draft_tags: dict[str, list[Record]] = {}
        self._undo: dict[str, Model | None] = {}
        self._committed = (0, "", self.machine.time)
        self._unsaved: set[str] = set()
        self._unsaved_events = self._unsaved_bytes = 0

    @property
    def committed(self) -> int:
        return self._committed[0]

    def sync(self, *, inputs: bool = False) -> None:
        """Applies what other writers, or an earlier process, have stored."""
        if not self._loaded:
            self._load()
            inputs = True
        # Inputs are read between two looks at the log, so that both belong to the same moment.
        while self._fold_tail({}) or inputs:
            self.inputs, inputs = self.store.inputs(), False

    def draft(self, events: Sequence[Event], cause: Cause, time: datetime, trace: str | None) -> None:
        """Applies events in memory. They count only once `commit` succeeds."""
        machine = self.machine
        before = {event.key: machine.states.get(event.key) for event in events}
        tip = machine.position, machine.hash, machine.time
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

    def commit(self, read: tuple[str, int] | None = None) -> None:
        if not self._draft and not read:
            return
        tags = [(tag, record.position) for tag, records in self._draft_tags.items() for record in records]
        self.store.append(self._draft, tags, read)
        if read:
            self.inputs[read[0]] = read[1]
        for record in self._draft:
            self.news.add(record.type)
            self._stored(record)
        self._draft, self._draft_tags, self._undo = [], {}, {}

    def rollback(self) -> None:
        self._restore(self._undo, self._committed)
        self._draft, self._draft_tags, self._undo = [], {}, {}

    def snapshot(self, *, now: bool = False) -> None:
        due = self._unsaved_events >= _SNAPSHOT_EVENTS or self._unsaved_bytes >= _SNAPSHOT_BYTES
        if not (due or (now and self._unsaved_events)):
            return
        machine = self.machine
        mark = _Mark(hash=machine.hash, keys=len(machine.states), state_version=machine.service.state_version)
        bodies = {_STATE + key: machine.states[key] for key in self._unsaved if key in machine.states}
        self.store.put_notes(
            {
                _SNAPSHOT + name: Note(machine.position, body.model_dump_json().encode())
                for name, body in (bodies | {_MARK: mark}).items()
            }
        )
        self._unsaved, self._unsaved_events, self._unsaved_bytes = set(), 0, 0

    def _restore(self, states: dict[str, Model | None], tip: tuple[int, str, datetime]) -> None:
        machine = self.machine
        for key, state in states.items():
            if state is None:
                machine.states.pop(key, None)
            else:
                machine.states[key] = state
        machine.position, machine.hash, machine.time = tip

    def _stored(self, record: Record) -> None:
        self._committed = record.position, record.hash, record.time
        # Trimming first keeps a commit's last event even if it is larger than the limit.
        while self._recent_bytes > _RECENT_BYTES:
            self._recent_bytes -= len(self.recent.popleft().stored)
        self.recent.append(record)
        self._recent_bytes += len(record.stored)
        self._unsaved.add(record.key)
        if self.machine.service.chores:
            self.touched[record.key] = record.header.trace
        self._unsaved_events += 1
        self._unsaved_bytes += len(record.stored)

    def _history(self, tags: Collection[str]) -> Iterator[Event]:
        for position in self.store.tagged(tags):
            # Anything later is another writer's, and this draft will conflict with it.
            if position <= self.committed:
                yield self.store.get(position).event
        drafted = {record.position: record for tag in tags for record in self._draft_tags.get(tag, ())}
        for position in sorted(drafted):
            yield drafted[position].event

    def _fold_tail(self, saved_at: dict[str, int]) -> bool:
        machine, start = self.machine, self.machine.position
        for record in self.store.records(start) if self.store.head() > start else ():
            if record.position != machine.position + 1 or record.header.previous != machine.hash:
                raise Damaged(f"the log breaks after {machine.log}:{machine.position}")
            machine.apply(record, fold=record.position > saved_at.get(record.key, 0))
            self._stored(record)
        return machine.position > start

    def _load(self) -> None:
        machine = self.machine
        machine.states, self._committed = {}, (0, "", datetime.fromtimestamp(0, machine.time.tzinfo))
        self.rollback()
        self.recent, self._recent_bytes = deque(), 0
        notes = self.store.notes(_SNAPSHOT)
        saved_at = self._resume(notes)
        if notes and not machine.position:
            self.store.drop_notes(_SNAPSHOT)
        self._fold_tail(saved_at)
        if machine.service.taggers and not self.store.tagged([_TAGS_ARE_WHOLE]):
            for record in self.store.records():
                self.store.add_tags([(tag, record.position) for tag in machine.tags(record)])
            self.store.add_tags([(_TAGS_ARE_WHOLE, 0)])
        self.touched = dict.fromkeys(machine.states if machine.service.chores else ()) | self.touched
        log, _, position = ((machine.position and self.store.get(machine.position).header.cause.id) or "").partition(
            ":"
        )
        if log and self.store.inputs().get(log, 0) < int(position):
            raise Damaged(f"{machine.log} has lost its place in {log}, and would repeat itself; restore its database")
        self._loaded = True

    def _resume(self, notes: dict[str, Note]) -> dict[str, int]:
        """Starts from the snapshot if it is whole and belongs to this log. Gives each state's position."""
        machine = self.machine
        saved = {name.removeprefix(_STATE): note for name, note in notes.items() if name != _MARK}
        try:
            mark = _Mark.model_validate_json(notes[_MARK].body)
            last = self.store.get(notes[_MARK].position)
            if mark.state_version != machine.service.state_version:
                return {}
            states = {key: machine.service.state.model_validate_json(n.body) for key, n in saved.items()}
        except (KeyError, ValidationError, Damaged):
            return {}
        if mark.hash != last.hash or len(states) < mark.keys:
            return {}
        machine.states, self._committed = states, (last.position, last.hash, last.time)
        self.rollback()
        return {key: note.position for key, note in saved.items()}
