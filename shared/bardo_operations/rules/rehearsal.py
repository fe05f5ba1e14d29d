"""Sets a file's traces against those that are stored, so that a conflict is refused before anything is sent."""

import heapq
import time
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from bardo.link import Link
from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_TASKS
from bardo_contracts.traces import Trace, TracesAdmitted, Value, canonical, latest_allowed, spelling, template_of
from bardo_contracts.values import quoted
from bardo_files.chunks import listed
from bardo_files.spool import Record, scratch
from bardo_files.times import iso
from bardo_files.traces import TraceFile
from bardo_runtime.transport import records

_PARTS = ("task", "attributes", "decision", "outcome")
_NODE_AND_ID = itemgetter(0, 1)


def rehearse(link: Link, file: TraceFile) -> float:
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
                        yield record.key, trace.id, None, _parts(trace, trace.decision, trace.outcome)
                    for name, outcome in admitted.early.items() if file.kind != "condensation_template" else ():
                        yield record.key, name, None, (None, None, None, spelling(outcome))

    with scratch() as (_, spool):
        earlier = spool.sorted(stored(), _NODE_AND_ID, len(_PARTS) + 2 * len(file.features))
        for node in latest:
            _check_node(file, node, latest[node], tasks[node])
        if features and not file.has_ids:
            _check_features(file, set(features), max(features.values()))
        given = ((node, trace.id, line, _as_admitted(trace)) for node, line, trace in file.by_id() if latest)
        for _, group in groupby(heapq.merge(earlier, given, key=_NODE_AND_ID), _NODE_AND_ID) if latest else ():
            *others, (node, name, line, parts) = group
            for other in others if line else ():
                _check_same(f"{file.name}, line {line}: {quoted(node)} has the trace {quoted(name)}", other[-1], parts)
    return max(latest.values(), default=0)


def _parts(trace: Trace, decision: Value, outcome: Value | None) -> Record:
    return trace.task, canonical(trace.attributes), spelling(decision), None if outcome is None else spelling(outcome)


def _as_admitted(trace: Trace) -> Record:
    if trace.kind != "condensation_template":
        return _parts(trace, trace.decision, trace.outcome)
    outcome = None if trace.outcome is None else template_of(trace.outcome, trace.attributes)
    return _parts(trace, template_of(trace.decision, trace.attributes), outcome)


def _check_same(opening: str, earlier: Record, given: Record) -> None:
    for part, one, other in zip(_PARTS, earlier, given, strict=True):
        if None not in (one, other) and one != other:
            problem = f"{opening} already, with the {part} {quoted(one)} and not {quoted(other)}"
            raise Refused(f"{problem}. What is recorded cannot change; another golem or --home starts anew", "conflict")


def _check_node(file: TraceFile, node: str, latest_s: float, tasks: dict[str, str]) -> None:
    if (kind := tasks.get(file.task, file.kind)) != file.kind:
        raise Refused(
            f"the task {quoted(file.task)} of {quoted(node)} is a {kind}; pass --kind {kind}, or a new --task"
        )
    if len(tasks.keys() | {file.task}) > MAX_TASKS:
        raise Refused(f"the task {quoted(file.task)} is one too many: {quoted(node)} may have {MAX_TASKS}")
    if file.nodes[node] > latest_allowed(latest_s, time.time()):
        raise Refused(
            f"{file.name} starts at {iso(file.nodes[node])}, too far ahead of both today and the last "
            f"trace of {quoted(node)}"
        )


def _check_features(file: TraceFile, stored: set[str], until_s: float) -> None:
    """Other features give other ids, so the same decisions would count as evidence twice."""
    shared = (trace for _, _, trace in file.by_id() if file.first_s < (trace.time or 0) <= until_s)
    given = {name for trace in shared for name in trace.attributes}
    if given - stored or stored - {*file.features}:
        raise Refused(
            f"{file.name} has days for which the task {quoted(file.task)} was learned from {listed(sorted(stored))}. "
            "Name those with --features, or learn from others under a new --task",
            "conflict",
        )
