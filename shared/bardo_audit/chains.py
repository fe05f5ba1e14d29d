"""Checks that each log is the unbroken chain that was written, and is as long as its readers saw it."""

from collections.abc import Iterator, Mapping
from typing import Any

from bardo_audit.erasures import ErasureCheck
from bardo_audit.findings import Finding, Found
from bardo_contracts.errors import Damaged
from bardo_contracts.runtime import Entry, Head, LogHead
from bardo_runtime import Record
from bardo_runtime.checkpoints import Gaps
from bardo_runtime.transport import Transport, entries


def check_chain(transport: Transport, log: str, until: int) -> Finding | None:
    gaps, erasures = Gaps(), ErasureCheck()
    try:
        for entry in entries(transport, log, until=until):
            erasures.see(_linked(log, entry, gaps))
        if problem := gaps.problem(log):
            return Finding(kind="removed", at=f"{log}:{problem[0]}", problem=problem[1])
        erasures.end()
    except Found as found:
        return found.finding
    return None


def _linked(log: str, entry: Entry, gaps: Gaps) -> Record:
    place, previous = f"{log}:{entry.position}", gaps.last.hash if gaps.last else ""
    try:
        record = Record.of_entry(log, entry)
        after_gap = gaps.see(record)
    except Damaged as error:
        kind: Any = "reordered" if "out of order" in str(error) else "changed"
        raise Found(Finding(kind=kind, at=place, problem=str(error))) from None
    if not (after_gap or record.follows(previous)):
        before = f"{log}:{max(1, entry.position - 1)}"
        problem = f"event {before} was changed and hashed again: {place} names another hash for what precedes it"
        raise Found(Finding(kind="changed", at=before, problem=problem))
    return record


def check_tails(transport: Transport, heads: Mapping[str, LogHead]) -> Iterator[Finding]:
    seen: dict[str, tuple[int, str]] = {}
    for reader, head in heads.items():
        for log, position in head.inputs.items():
            seen[log] = max(seen.get(log, (0, "")), (position, reader))
    for log, (position, reader) in seen.items():
        # Asked again, since a live log may have grown after its own head was taken.
        end = transport.request(log, Head()).position
        if end < position:
            problem = f"{log} ends at event {end}, but {reader} has read it up to {position}: its tail was cut off"
            yield Finding(kind="cut_off", at=f"{log}:{end + 1}", problem=problem)
