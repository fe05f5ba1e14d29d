"""What a clade's owner has chosen to keep, and what has been dropped so far."""

from datetime import datetime
from typing import NamedTuple, cast

from bardo.link import Link
from bardo_contracts.base import Model
from bardo_contracts.corrections import LifeRewound
from bardo_contracts.retention import Retention, RetentionSet
from bardo_runtime.checkpoints import start_of
from bardo_runtime.transport import records


class Policy(Retention):
    event: str
    since: datetime


def policies(link: Link) -> list[Policy]:
    found = records(link.transport, "succession.0", types=[RetentionSet.TYPE])
    return [Policy(**dict(record.event), event=record.id, since=record.time) for record in found]


def policy_of(link: Link) -> Policy | None:
    return next(reversed(policies(link)), None)


def dropped_before(link: Link, golem: str = "") -> datetime | None:
    """Ticks and traces that were recorded up to this moment may be gone. None if the record is whole."""
    logs = (log for service in ("intake", "fitness") for log in link.topology.logs(service, golem))
    starts = (start_of(link.transport, log) for log in logs)
    return max((start.checkpoint.before for start in starts if start), default=None)


class KeptTicks(NamedTuple):
    after: int = 0
    """The position in intake's log from which a golem's ticks are all there."""
    age: int = 0
    """How many came before those."""


class _Counts(Model):
    """What intake's state says of a golem's age."""

    scored: int
    withdrawn: int = 0


def kept_ticks(link: Link, golem: str) -> KeptTicks:
    (log,) = link.topology.logs("intake", golem)
    if not ((start := start_of(link.transport, log)) and (counts := start.state(_Counts, golem))):
        return KeptTicks()
    # A restatement that begins before the checkpoint gives those ticks again.
    later = records(link.transport, log, start.through, types=[LifeRewound.TYPE])
    rewinds = (cast(LifeRewound, record.event).to.age for record in later if record.key == golem)
    return KeptTicks(start.through, min([counts.scored - counts.withdrawn, *rewinds]))


def gone(before: datetime) -> str:
    return f"retention has dropped the ticks and traces that were recorded before {before:%Y-%m-%d %H:%M} UTC"


def expired_note(rows: int) -> list[str]:
    note = "rows as old as those that retention has dropped count as duplicates, and are in no figure here"
    return [f"{note}: {rows:,}"] if rows else []
