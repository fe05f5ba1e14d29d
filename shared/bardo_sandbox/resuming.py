"""Puts a sandbox where a checkpoint is, so that a replay can go on from there."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple, cast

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


class Resumed(NamedTuple):
    log: str
    position: int
    """Where the replay goes on in that log of intake."""
    before: datetime
    lives: dict[str, Life]
    """Those that had begun by then."""


def resume(sandbox: Sandbox, transport: Transport, log: str, cut: Cut, golem: str) -> Resumed | None:
    """None if this log of intake, and the scores and clocks that follow it, have no checkpoint."""
    machines = [sandbox.machines[f"{name}.{log.partition('.')[2]}"] for name in ("intake", "fitness", "senescence")]
    starts = [start_of(transport, machine.log) for machine in machines]
    if not any(starts):
        return None
    position = read = _common_position(transport, machines, starts)
    for machine, start in zip(machines, starts, strict=True):
        read = _fold(machine, transport, start, read, golem)
    lives, before = cast(dict[str, Life], dict(machines[0].states)), max(it.checkpoint.before for it in starts if it)
    latest_s = max((life.last_seen or 0 for life in lives.values()), default=0)
    if (cut.recorded and cut.recorded < before) or (cut.stated and cut.stated.timestamp() < latest_s):
        raise Refused(f"a replay cannot stop that early: {gone(before)}", "too_old")
    return Resumed(log, position, before, lives)


def _common_position(transport: Transport, machines: list[Machine], starts: list[Start | None]) -> int:
    """The first position in intake whose effects reach every checkpoint. A follower's may be ahead of its source's."""
    needed = 0
    for machine, start in ((machines[2], starts[2]), (machines[1], starts[1])):
        through, inputs = (start.through, [*start.checkpoint.inputs.values()]) if start else (0, [])
        needed = max([0, *inputs, *map(_cause_position, records(transport, machine.log, through, needed))])
    return max(needed, starts[0].through if starts[0] else 0)


def _cause_position(record: Record) -> int:
    return int((record.header.cause.id or ":0").partition(":")[2])


def _fold(machine: Machine, transport: Transport, start: Start | None, read: int, golem: str) -> int:
    """Folds intake up to `read`, or a follower up to the last effect of its source's `read`. Gives the position."""
    through, is_intake = start.through if start else 0, machine.service.name == "intake"
    if start:
        machine.states = {key: state for key, state in start.states(machine.service).items() if golem in ("", key)}
    for record in records(transport, machine.log):
        if record.position > through and (record.position if is_intake else _cause_position(record)) > read:
            return record.position - 1
        machine.apply(record, fold=record.position > through and golem in ("", record.key))
    return machine.position


def settings_at(
    transport: Transport, resumed: Resumed, changes: Mapping[str, Any]
) -> Iterator[tuple[Record, SettingsApplied]]:
    """For each life, a restatement of the settings that it had at the checkpoint, for a what-if to change."""
    found: dict[str, tuple[Record, Settings]] = {}
    for record in records(transport, resumed.log, 0, resumed.position, [LifeOpened.TYPE, SettingsApplied.TYPE]):
        event = cast(LifeOpened | SettingsApplied, record.event)
        found[record.key] = record, event.birth.settings if isinstance(event, LifeOpened) else event.settings
    for golem, life in resumed.lives.items() if changes else ():
        record, settings = found[golem]
        old, new = settings.flat(), settings.changed(changes).flat()
        if fixed := [name for name in FIXED_AT_BIRTH if old[name] != new[name]]:
            problem = f"{fixed[0]} is fixed at birth, and {quoted(golem)} cannot be replayed from there"
            raise Refused(f"{problem}: {gone(resumed.before)}. Name a later one with --golem", "too_old")
        yield (
            record,
            SettingsApplied(golem=golem, seq=life.seq, settings_version=life.settings_version, settings=settings),
        )
