"""Chain heads that are kept elsewhere. A history that was rewritten or cut back no longer holds them."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from bardo.link import Link
from bardo.services import CORE
from bardo_audit.checkpoints import lasting
from bardo_audit.export.format import Kept, LogName
from bardo_audit.export.text import lines_of
from bardo_audit.findings import Finding
from bardo_contracts.base import Model
from bardo_contracts.erasure import Erased
from bardo_contracts.errors import Damaged, Refused, explain
from bardo_contracts.runtime import Head, LogHead, ReadLog
from bardo_contracts.values import quoted
from bardo_runtime import Record
from bardo_runtime.checkpoints import start_of
from bardo_runtime.transport import Transport, records

MAX_BYTES = 16_000_000


class Heads(Model):
    heads: Annotated[dict[LogName, Kept], Field(min_length=1)]


def heads_of(link: Link) -> Heads:
    heads = {
        log: link.transport.request(log, Head())
        for name in link.topology.partitioned
        for log in link.topology.logs(name)
    }
    for log, head in heads.items():
        if head.position and not head.hash:
            raise Damaged(f"event {log}:{head.position} cannot be read")
    seals = {log: _at(link.transport, log, it.position).seal_digest() for log, it in heads.items() if it.position}
    return Heads(
        heads={
            log: Kept(
                position=it.position,
                hash=it.hash,
                seal=seals.get(log),
                lasting=lasting(link.transport, log, it.position),
            )
            for log, it in heads.items()
        }
    )


def _at(transport: Transport, log: str, position: int) -> Record:
    (entry,) = transport.request(log, ReadLog(after=position - 1, limit=1)).entries
    return Record.of_entry(log, entry)


def read_heads(path: Path) -> dict[str, Kept]:
    text = bytearray()
    for _, line in lines_of(path, str(path)):
        text += line + b"\n"
        if len(text) > MAX_BYTES:
            raise Refused(f"{path} is over the limit of {MAX_BYTES:,} bytes for a file of heads")
    try:
        heads = Heads.model_validate_json(text).heads
    except ValidationError as error:
        raise Refused(f"{path} is not what `bardo audit heads` prints: {explain(error)[:200]}") from None
    if not any(tip.position for tip in heads.values()):
        raise Refused(f"{path} holds the heads of an empty clade, which any history would pass")
    return heads


def check_kept(transport: Transport, heads: Mapping[str, LogHead], kept: Mapping[str, Kept]) -> Iterator[Finding]:
    """The chains must have been checked: one hash then vouches for all that is before it."""
    for log, tip in kept.items():
        place, end = f"{log}:{tip.position}", heads[log].position if log in heads else 0
        if tip.position > end:
            problem = f"{log} ends at event {end}, but the kept head is {place}: it was cut back, or is an older copy"
            yield Finding(kind="cut_off", at=f"{log}:{end + 1}", problem=problem)
        elif tip.position:
            record, start = _at(transport, log, tip.position), start_of(transport, log)
            compacted = start is not None and start.record.position > tip.position
            if compacted and tip.lasting not in (None, lasting(transport, log, tip.position)):
                problem = (
                    f"an event up to the kept head {place} that retention keeps for good is gone, or was rewritten"
                )
                yield Finding(kind="removed", at=place, problem=problem)
            elif record.position != tip.position:
                if tip.lasting is None and log.partition(".")[0] in CORE:
                    problem = f"retention has dropped {place}, and that head is from before it existed; take new heads"
                    yield Finding(kind="removed", at=place, problem=problem)
            elif record.hash != tip.hash or tip.seal not in (None, record.seal_digest()):
                problem = f"event {place} has another hash than the kept head: {_why(transport, record)}"
                yield Finding(kind="changed", at=place, problem=problem)


def _why(transport: Transport, record: Record) -> str:
    for account in records(transport, record.log, record.position, types=[Erased.TYPE]):
        if isinstance(event := account.event, Erased) and event.resealed and record.position <= event.resealed.position:
            return f"{quoted(event.by)} re-sealed it for an erasure on {account.time:%Y-%m-%d}, at {account.id}"
    return "it, or one before it, was rewritten"
