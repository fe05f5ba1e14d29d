"""Finds one moment in logs that are still being written, without stopping them.

Every head is taken twice. Whatever caused an event of the first round was stored before the second began, so
a consistent cut lies between the two. It is found by stepping back from the second.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bardo_audit.export.format import End
from bardo_contracts.errors import Damaged
from bardo_contracts.runtime import Head, LogHead
from bardo_runtime.transport import Transport, records


class _Step(NamedTuple):
    position: int
    previous: str
    source: str
    read: int


def consistent_cut(transport: Transport, logs: Sequence[str]) -> dict[str, End]:
    early = {log: transport.request(log, Head()) for log in logs}
    late = {log: transport.request(log, Head()) for log in logs}
    for log, head in early.items():
        for source, read in head.inputs.items():
            if source in late and read > late[source].position:
                raise Damaged(f"{source} ends at {late[source].position}, but {log} has read it up to {read}")
    steps = {log: _steps(transport, log, early[log], late[log]) for log in logs}
    cut, moved = {log: End(position=h.position, hash=h.hash, inputs=h.inputs) for log, h in late.items()}, True
    while moved:
        before = dict(cut)
        for log in logs:
            cut[log] = _stepped_back(cut[log], steps[log], cut)
        moved = cut != before
    return cut


def _steps(transport: Transport, log: str, early: LogHead, late: LogHead) -> list[_Step]:
    """Each point between two heads at which the log read on in another. A retry reads nothing new."""
    steps, read = [], dict(early.inputs)
    for record in records(transport, log, early.position, late.position):
        source, _, position = (record.header.cause.id or "").partition(":")
        if source and int(position) > read.get(source, 0):
            read[source] = int(position)
            steps.append(_Step(record.position, record.header.previous, source, int(position)))
    return steps


def _stepped_back(end: End, steps: Sequence[_Step], cut: Mapping[str, End]) -> End:
    inputs = {log: min(read, cut[log].position) if log in cut else read for log, read in end.inputs.items()}
    position, digest = end.position, end.hash
    for step in steps:
        if step.position <= position and step.read > inputs[step.source]:
            position, digest = step.position - 1, step.previous
        if step.position > position:
            inputs[step.source] = min(inputs[step.source], step.read - 1)
    return End(position=position, hash=digest, inputs=inputs)
