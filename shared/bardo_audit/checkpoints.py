"""What an audit takes from checkpoints, and how it tells retention from a removal."""

import hashlib
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from bardo.link import Link
from bardo.retention import policies
from bardo.services import CORE
from bardo_audit.findings import Finding
from bardo_contracts.base import CATALOGUE, Event, Model, bulky_types
from bardo_contracts.errors import Damaged
from bardo_contracts.runtime import Reference
from bardo_runtime.checkpoints import Start, proof_of
from bardo_runtime.marks import Fetcher
from bardo_runtime.transport import Transport, records

_SKEW = timedelta(minutes=5)
"""The command that compacts and the service that records it may have different clocks."""
_LONGEST_RUN = timedelta(days=1)


class Checkpointed(Model):
    """A log whose decisions were made again only after `through`, from the states in this checkpoint."""

    id: str
    through: int
    before: datetime
    dropped: int
    archives: int

    @classmethod
    def of(cls, start: Start) -> "Checkpointed":
        it = start.checkpoint
        return cls(
            id=start.record.id, through=it.through, before=it.before, dropped=it.dropped, archives=len(it.archives)
        )


def check_allowed(link: Link, starts: Mapping[str, Start]) -> Iterator[Finding]:
    """The owner must have chosen the age that each checkpoint applied."""
    chosen = policies(link) if starts else []
    for start in starts.values():
        checkpoint, made = start.checkpoint, start.record.time
        earlier = [policy for policy in chosen if policy.since <= made + _SKEW]
        replaced = sum(policy.since <= made - _LONGEST_RUN for policy in earlier) - 1
        days = next((it.days for it in earlier[max(0, replaced) :] if it.event == checkpoint.policy), None)
        if days is None or checkpoint.before > made - timedelta(days=days) + _SKEW:
            why = "no retention was in force" if days is None else f"the owner had them kept for {days:g} days"
            problem = f"the checkpoint {start.record.id} dropped events, although {why}"
            yield Finding(kind="removed", at=start.record.id, problem=problem)


def check_causes(transport: Transport, starts: Mapping[str, Start]) -> Iterator[Finding]:
    """Decisions before a checkpoint are not made again, but what they followed from must be there if it is kept."""
    bulky, fetch = bulky_types(), Fetcher(transport.request)
    for log, start in starts.items():
        for record in records(transport, log, until=start.through) if log.partition(".")[0] in CORE else ():
            cause = record.header.cause
            try:
                if cause.id and cause.type not in bulky:
                    fetch(Reference(type=cause.type, id=cause.id, hash=cause.hash or ""))
            except Damaged:
                problem = f"event {cause.id} ({cause.type}) caused {record.id} and is kept for good, but is not there"
                yield Finding(kind="removed", at=cause.id or "", golem=record.key or None, problem=problem)
                break


def lasting(transport: Transport, log: str, until: int) -> str | None:
    """A digest of the events that no compaction may drop. None for a log in which there is nothing else."""
    service, bulky = log.partition(".")[0], bulky_types()
    if service not in CORE or not bulky_types(service):
        return None
    own = (
        name for name, model in CATALOGUE.items() if issubclass(model, Event) and model.owner() in (service, "runtime")
    )
    hasher = hashlib.sha256()
    for record in records(transport, log, until=until, types=[name for name in own if name not in bulky]):
        hasher.update(proof_of(record).encode())
    return hasher.hexdigest()
