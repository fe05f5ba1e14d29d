"""Takes a clade's logs through the steps of an erasure, and finishes one that was cut short.

No log is rewritten until all have their swaps and have checked them. So once any log has recorded an erasure it can
be finished from what the others hold, and until then it can be dropped.
"""

import re
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from bardo.link import Link
from bardo.services import CORE
from bardo_contracts.erasure import Erase, Erasure, Staged, fingerprint, token
from bardo_contracts.errors import Damaged, NoAnswer
from bardo_runtime.swaps import texts
from bardo_runtime.topology import Topology
from bardo_runtime.transport import Transport, records

Swaps = Mapping[str, Mapping[str, str]]
"""For each log, strings and their replacements."""

_PART_BYTES = 300_000
_TRIES = 120
_HASH = re.compile(r"[0-9a-f]{64}")


class Applied(NamedTuple):
    erasure: str
    rewritten: dict[str, int]
    """How many events changed in each log that recorded the erasure."""
    resealed: bool
    """Whether the format 1 events got new hashes, so that heads which were kept from before no longer hold."""


def apply(transport: Transport, swaps: Swaps, *, by: str, why: str, scope: str, logs: Sequence[str] = ()) -> Applied:
    """`logs` are those of further services. They are re-sealed and cleaned up, even if they hold none of the text."""
    every = _every_log(transport, [*swaps, *logs])
    finish(transport, every)
    reseal = any(_in_format_1(transport, log, own) for log, own in swaps.items())
    ends = {log: _end_of_format_1(transport, log) for log in every if reseal}
    if reseal:
        _check_sound(transport)
        old_hashes = _old_hashes(transport, ends)
        swaps = {log: {**old_hashes, **swaps.get(log, {})} for log in every}
    erasure = Erasure.checked(id=secrets.token_hex(8), by=by, why=why, scope=scope, reseal=reseal, format_1=ends)
    # The first log always records the erasure, which is how a later run tells that it has begun.
    reached = [log for log in every if reseal or swaps.get(log) or log == every[0]]
    try:
        for log in reached:
            parts = list(_parts(swaps.get(log, {})))
            own = erasure.model_copy(update={"parts": len(parts), "announce": log == every[0]})
            for number, part in enumerate(parts):
                _send(transport, log, Erase(step="stage", erasure=own, part=number, swaps=part))
            _send(transport, log, Erase(step="check", erasure=own))
    except Exception:
        finish(transport, every)
        raise
    return _complete(transport, erasure, reached, every)


def finish(transport: Transport, logs: Sequence[str] = ()) -> Applied | None:
    """Completes an erasure that had begun to rewrite, and drops one that had not."""
    every, applied = _every_log(transport, logs), None
    staged = {log: erasure for log in every if (erasure := _send(transport, log, Erase(step="ask")).erasure)}
    for erasure in {erasure.id: erasure for erasure in staged.values()}.values():
        reached = [log for log in staged if staged[log].id == erasure.id]
        if _send(transport, every[0], Erase(step="ask", erasure=erasure)).rewritten is None:
            for log in reached:
                _send(transport, log, Erase(step="discard", erasure=erasure))
        else:
            applied = _complete(transport, erasure, reached, every)
    return applied


def _complete(transport: Transport, erasure: Erasure, reached: Sequence[str], every: Sequence[str]) -> Applied:
    for log in reached:
        _send(transport, log, Erase(step="rewrite", erasure=erasure))
    # Those that hold swaps are cleaned last, so that a later run sees that there is work left.
    order = sorted(every, key=reached.__contains__)
    counts = {log: _send(transport, log, Erase(step="clean", erasure=erasure)).rewritten for log in order}
    return Applied(erasure.id, {log: count for log, count in counts.items() if count}, erasure.reseal)


def _send(transport: Transport, log: str, request: Erase) -> Staged:
    """A step on a long log outlasts a request. Asking again waits for it, and does not repeat the work."""
    for _ in range(_TRIES if request.step in ("check", "rewrite", "clean") else 0):
        try:
            return transport.request(log, request)
        except NoAnswer:
            continue
    return transport.request(log, request)


def _every_log(transport: Transport, further: Iterable[str]) -> list[str]:
    topology = Topology(CORE, transport.partitions)
    return list(dict.fromkeys([*(log for name in CORE for log in topology.logs(name)), *further]))


def _parts(swaps: Mapping[str, str]) -> Iterator[dict[str, str]]:
    part, size = dict[str, str](), 0
    for text, replacement in swaps.items():
        if part and size + len(replacement.encode()) > _PART_BYTES:
            yield part
            part, size = {}, 0
        part[fingerprint(text)] = replacement
        size += 40 + len(replacement.encode())
    yield part


def _in_format_1(transport: Transport, log: str, swaps: Mapping[str, str]) -> bool:
    for record in records(transport, log) if swaps else ():
        if record.sealed:
            break
        if not texts(record).isdisjoint(swaps):
            return True
    return False


def _check_sound(transport: Transport) -> None:
    """New hashes would hide an earlier change, so the history is audited while it still has the old ones."""
    from bardo_audit.verify import verify

    if findings := verify(Link(transport), None, views=False).findings:
        raise Damaged(
            f"nothing was erased, since the history must be re-sealed and fails its audit: {findings[0].problem}"
        )


def _end_of_format_1(transport: Transport, log: str) -> int:
    return max((it.position for it in takewhile(lambda it: not it.sealed, records(transport, log))), default=0)


def _old_hashes(transport: Transport, ends: Mapping[str, int]) -> dict[str, str]:
    """Tokens for the hashes of format 1 events that a payload or a command names. Each log finds its own links."""
    named = set[str]()
    for log in ends:
        for record in records(transport, log):
            named.update(_HASH.findall(record.data.decode() + (record.header.cause.command or "")))
    old = (record.hash for log, end in ends.items() for record in records(transport, log, until=end))
    return {digest: token() for digest in old if digest in named}
