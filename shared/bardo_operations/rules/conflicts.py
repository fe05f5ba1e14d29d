"""Compares a file's traces with the stored ones, so that a conflict is refused before anything is sent."""

import heapq
import time
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from bardo.link import Link
from bardo_contracts.errors import Refused
from bardo_contracts.trace_admission import Content, disagreement, register_task, stored_form
from bardo_contracts.traces import TracesAdmitted, latest_allowed, spelling
from bardo_contracts.values import quoted
from bardo_files.chunks import listed
from bardo_files.spool import Record, scratch
from bardo_files.times import iso
from bardo_files.traces import TraceFile
from bardo_runtime.transport import records

_NODE_AND_ID = itemgetter(0, 1)


def refuse_conflicts(link: Link, file: TraceFile) -> float:
    """Gives the time of the latest trace that the file's nodes have already, or 0."""
    latest: dict[str, float] = {}
    tasks: dict[str, dict[str, str]] = {node: {} for node in file.nodes}
    features: dict[str, float] = {}

    def stored() -> Iterator[Record]:
        for log in sorted({log for node in file.nodes for log in link.topology.logs("intake", node)}):
            for record in records(link.transport, log, types=[TracesAdmitted.TYPE]):
                if record.key in file.nodes and isinstance(admitted := record.event, TracesAdmitted):
                    for trace in (*admitted.traces, *admitted.completed):
                        time_s = trace.time or 0
                        latest[record.key] = max(latest.get(record.key, 0), time_s)
                        tasks[record.key][trace.task] = trace.kind
                        if trace.task == file.task and file.first_s < time_s < file.last_s:
                            features.update({name: max(features.get(name, 0), time_s) for name in trace.attributes})
                        yield record.key, trace.id, None, tuple(Content.of(trace))
                    for name, outcome in admitted.early.items() if file.kind != "condensation_template" else ():
                        yield record.key, name, None, tuple(Content(outcome=spelling(outcome)))

    with scratch() as (_, spool):
        earlier = spool.sorted(stored(), _NODE_AND_ID, len(Content._fields) + 2 * len(file.features))
        for node in latest:
            _check_node(file, node, latest[node], tasks[node])
        if features and not file.has_ids:
            _check_features(file, set(features), max(features.values()))
        given = (
            (node, trace.id, line, Content.of(stored_form(trace, file.kind))) for node, line, trace in file.by_id()
        )
        for _, group in groupby(heapq.merge(earlier, given, key=_NODE_AND_ID), _NODE_AND_ID) if latest else ():
            *others, (node, name, line, parts) = group
            for other in others if line else ():
                _check_same(f"{file.name}, line {line}: {quoted(node)} has the trace {quoted(name)}", other[-1], parts)
    return max(latest.values(), default=0)


def _check_same(opening: str, earlier: Record, given: Record) -> None:
    if found := disagreement(earlier, given):
        part, one, other = found
        problem = f"{opening} already, with the {part} {one} and not {other}"
        raise Refused(f"{problem}. What is recorded cannot change; another golem or --home starts anew", "conflict")


def _check_node(file: TraceFile, node: str, latest_s: float, tasks: dict[str, str]) -> None:
    if (kind := tasks.get(file.task, file.kind)) != file.kind:
        raise Refused(
            f"the task {quoted(file.task)} of {quoted(node)} is a {kind}; pass --kind {kind}, or a new --task"
        )
    register_task(tasks, file.task, file.kind, quoted(node))
    if file.nodes[node] > latest_allowed(latest_s, time.time()):
        raise Refused(
            f"{file.name} starts at {iso(file.nodes[node])}, too far ahead of both today and the last "
            f"trace of {quoted(node)}"
        )


def _check_features(file: TraceFile, stored: set[str], until_s: float) -> None:
    """Ids are made from the features, so with other features the same decisions would count as evidence twice."""
    shared = (trace for _, _, trace in file.by_id() if file.first_s < (trace.time or 0) <= until_s)
    given = {name for trace in shared for name in trace.attributes}
    if given - stored or stored - {*file.features}:
        raise Refused(
            f"{file.name} has days for which the task {quoted(file.task)} was learned from {listed(sorted(stored))}. "
            "Name those with --features, or learn from others under a new --task",
            "conflict",
        )
