"""How long ticks and traces are kept, and the checkpoints behind which older ones are dropped."""

from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, Field

from bardo_contracts.base import Done, Event, GolemEvent, Model, Request
from bardo_contracts.values import Name, TickId

MAX_DAYS = 36_500


class Retention(Model):
    days: Annotated[float, Field(ge=0, le=MAX_DAYS)] | None = None
    """Counted from when an event was recorded. Null keeps everything."""
    archive: Annotated[str, Field(min_length=1, max_length=1_000)] | None = None
    """The folder that older events move to. Without one they are dropped."""
    by: Name = "owner"


class SetRetention(Retention, Request[Done]):
    """The owner says how long ticks and traces are kept. Nothing is dropped until a compaction."""

    TYPE = "succession.set-retention"
    REPLY = Done


class RetentionSet(Retention, Event):
    """Compactions from here on keep ticks and traces for this long."""

    TYPE = "succession.retention-set"


class Archive(Model):
    """A gzipped file of JSON Lines: the bulky events of a stretch of one log, as they were stored."""

    folder: str
    name: Annotated[str, Field(pattern=r"^[a-z][\w.-]{1,200}$")]
    sha256: str
    events: int


class CheckpointState(Event):
    """One key's state, for the checkpoint that follows."""

    TYPE = "runtime.checkpoint-state"
    BULKY = True

    about: str
    state: str
    """In JSON."""


class Checkpoint(Event):
    """Bulky events up to `through` were dropped. Folds and audits start from the states just before this event."""

    TYPE = "runtime.checkpoint"
    BULKY = True

    through: int
    hash: str
    """Of the event at `through`."""
    before: datetime
    """What was recorded later than this was kept, unless it followed from something earlier."""
    policy: str
    """The id of the `succession.retention-set` that allowed it."""
    inputs: dict[str, int]
    """For each followed log, the last event that had had an effect by `through`."""
    states: int
    state_version: int
    gaps: str
    """A digest of where events are missing, and of the kept event before each gap, which vouches for its run."""
    dropped: int
    archives: list[Archive] = []
    """These two include those of earlier checkpoints."""


class Compacted(Model):
    dropped: int = 0
    dropped_bytes: int = 0
    held: int = 0
    """Old events that stay, because later decisions read them or because their ticks have no order."""


class Compact(Request[Compacted]):
    """Writes a checkpoint and drops old events, in one transaction. `bardo compact` sends it, to followers first."""

    TYPE = "runtime.compact"
    REPLY = Compacted

    after: Annotated[int, Field(ge=0)]
    """The `through` of the checkpoint that this one replaces, or 0."""
    through: Annotated[int, Field(ge=1, lt=2**63)]
    before: AwareDatetime
    policy: Name
    types: list[Name]
    """The bulky types that may go."""
    archive: Archive | None = None


class Horizon(Model):
    """The newest of a golem's ticks and traces that were dropped. Reports up to it can no longer be compared."""

    tick: int | None = None
    time: float | None = None
    """For ticks whose ids are text."""
    traces: dict[str, float] = {}
    """The time of the newest, by task."""

    def covers(self, tick: TickId, time: float | None) -> bool:
        if isinstance(tick, int):
            return self.tick is not None and tick <= self.tick
        return time is not None and self.time is not None and time <= self.time

    def covers_trace(self, task: str, time: float | None) -> bool:
        return time is not None and time <= self.traces.get(task, -1)


class HorizonMoved(GolemEvent):
    """From here on, ticks and traces up to the horizon count as repeats, so that none is scored twice."""

    TYPE = "intake.horizon-moved"
    BULKY = True

    horizon: Horizon
    given_up: int
    """Pending ticks behind it, whose outcomes will no longer be taken."""
