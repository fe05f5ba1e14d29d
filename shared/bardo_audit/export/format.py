"""The first and the last line of an export. Between them is each event exactly as it is stored."""

from typing import Annotated, Literal

from pydantic import Field

from bardo_contracts.base import Model
from bardo_contracts.limits import MAX_PARTITIONS
from bardo_runtime.topology import Topology

VERSION = 1
MAX_LINE_CHARS = 64_000_000
MAX_SERVICES = 100
ALWAYS_HELD = (
    *("succession", "intake", "fitness", "senescence", "lookout"),
    *("curator", "thanatopsis", "library", "rules", "daimon"),
)
"""The services of the first release. One that came later is absent from the exports made before it."""

LogName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]{0,39}\.(0|[1-9][0-9]{0,2})$")]
Position = Annotated[int, Field(ge=0, lt=2**63)]


class Tip(Model):
    position: Position
    hash: Annotated[str, Field(pattern=r"^([0-9a-f]{64})?$")]


class Kept(Tip):
    seal: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")] | None = None
    """It vouches for the events from which text is erased later. Null for a format 1 event."""
    lasting: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None = None
    """It vouches for the events that are kept for good, once a compaction has dropped those between them."""


class End(Tip):
    inputs: dict[LogName, Position]
    """How far the log's writer had read each log that it follows."""
    dropped: Position | None = None
    """How many of its events are behind a checkpoint, and not in the file."""


class Opening(Model):
    bardo_export: Annotated[int, Field(ge=1, le=VERSION)]
    """The version of the format."""
    clade: str
    partitions: Annotated[int, Field(ge=1, le=MAX_PARTITIONS)]
    heads: dict[LogName, End]
    left_out: Annotated[list[str], Field(max_length=MAX_SERVICES)] | None = None
    """The services of a fleet that did not answer."""

    @property
    def events(self) -> int:
        return sum(head.position - (head.dropped or 0) for head in self.heads.values())

    def topology(self) -> Topology:
        services = dict.fromkeys(log.partition(".")[0] for log in self.heads)
        return Topology({name: f"{name}.1" in self.heads for name in services}, self.partitions)


class Closing(Model):
    end: Literal[True]
    events: int
