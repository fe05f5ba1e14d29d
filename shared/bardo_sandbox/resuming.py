"""Puts a sandbox where a checkpoint is, so that a replay can go on from there."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

from bardo.retention import gone
from bardo_contracts.errors import Refused
from bardo_contracts.intake import LifeOpened, SettingsApplied
from bardo_contracts.settings import FIXED_AT_BIRTH, Settings
from bardo_contracts.values import quoted
from bardo_intake.life import Life
from bardo_runtime import Record
from bardo_runtime.checkpoints import Start, start_of
from bardo_runtime.machine import Machine
from bardo_runtime.transport import Transport, records
from bardo_sandbox.cut import Cut
from bardo_sandbox.memory_clade import Sandbox


def resume(sandbox: Sandbox, transport: Transport, start: Start, cut: Cut, golem: str) -> dict[str, Life]:
    """`start` is that of an intake log. Gives the lives that had begun by then."""
    log, before = start.record.log, start.checkpoint.before
    lives = cast(dict[str, Life], _own(start, sandbox.machines[log], golem))
    latest_s = max((life.last_seen or 0 for life in lives.values()), default=0)
    if (cut.recorded and cut.recorded < before) or (cut.stated and cut.stated.timestamp() < latest_s):
        raise Refused(f"a replay cannot stop that early: {gone(before)}", "too_old")
    sandbox.machines[log].states, source, read = dict(lives), log, start.through
    for service in ("fitness", "senescence"):
        machine = sandbox.machines[f"{service}.{log.partition('.')[2]}"]
        source, read = machine.log, _follow(machine, transport, source, read, golem)
    return lives


def _own(start: Start, machine: Machine, golem: str) -> dict[str, Any]:
    return {key: state for key, state in start.states(machine.service).items() if golem in ("", key)}


def _follow(machine: Machine, transport: Transport, source: str, read: int, golem: str) -> int:
    """Folds what the machine's log recorded of the source's events up to `read`. Gives its own position there."""
    through = 0
    if start := start_of(transport, machine.log):
        if start.checkpoint.inputs.get(source, 0) > read:
            raise Refused("a compaction is under way or was cut short; finish it with `bardo compact`", "conflict")
        machine.states, through = _own(start, machine, golem), start.through
    for record in records(transport, machine.log):
        if record.position > through and int((record.header.cause.id or ":0").partition(":")[2]) > read:
            return record.position - 1
        machine.apply(record, fold=record.position > through and golem in ("", record.key))
    return machine.position


def settings_at(
    transport: Transport, start: Start, lives: Mapping[str, Life], changes: Mapping[str, Any]
) -> Iterator[tuple[Record, SettingsApplied]]:
    """For each of these lives, a restatement of the settings that it had at the checkpoint, for a what-if to change."""
    found: dict[str, tuple[Record, Settings]] = {}
    for record in records(transport, start.record.log, 0, start.through, [LifeOpened.TYPE, SettingsApplied.TYPE]):
        event = cast(LifeOpened | SettingsApplied, record.event)
        found[record.key] = record, event.birth.settings if isinstance(event, LifeOpened) else event.settings
    for golem, life in lives.items() if changes else ():
        record, settings = found[golem]
        old, new = settings.flat(), settings.changed(changes).flat()
        if fixed := [name for name in FIXED_AT_BIRTH if old[name] != new[name]]:
            problem = f"{fixed[0]} is fixed at birth, and {quoted(golem)} cannot be replayed from there"
            raise Refused(f"{problem}: {gone(start.checkpoint.before)}. Name a later one with --golem", "too_old")
        yield (
            record,
            SettingsApplied(golem=golem, seq=life.seq, settings_version=life.settings_version, settings=settings),
        )
