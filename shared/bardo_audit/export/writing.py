"""Turns a clade into the lines of an export."""

from collections.abc import Iterator, Sequence

from bardo.services import CORE
from bardo_audit.export.cut import consistent_cut
from bardo_audit.export.format import MAX_LINE_CHARS, VERSION, Closing, End, Opening
from bardo_contracts.errors import Damaged, Refused, Unavailable
from bardo_runtime.checkpoints import Gaps, start_of
from bardo_runtime.transport import Transport, records


def opening_of(transport: Transport, logs: Sequence[str], clade: str, left_out: Sequence[str] = ()) -> Opening:
    cut = consistent_cut(transport, logs)
    used = {*CORE, *(log.partition(".")[0] for log, end in cut.items() if end.position or end.inputs)}
    heads = {log: _counted(transport, log, end) for log, end in cut.items() if log.partition(".")[0] in used}
    return Opening(
        bardo_export=VERSION, clade=clade, partitions=transport.partitions, heads=heads, left_out=[*left_out] or None
    )


def _counted(transport: Transport, log: str, end: End) -> End:
    start = start_of(transport, log, end.position)
    return end.model_copy(update={"dropped": start.checkpoint.dropped}) if start else end


def lines(transport: Transport, opening: Opening) -> Iterator[bytes]:
    """A broken chain stops it before the last line, so what was written cannot pass for an export."""
    yield opening.to_json() + b"\n"
    for log, end in opening.heads.items():
        position, digest, gaps = 0, "", Gaps()
        for record in records(transport, log, until=end.position):
            if not (gaps.see(record) or record.follows(digest)):
                break
            if len(record.stored) > MAX_LINE_CHARS:
                raise Refused(f"event {record.id} is over the limit of {MAX_LINE_CHARS:,} characters for a line")
            position, digest = record.position, record.hash
            yield record.stored + b"\n"
        if problem := gaps.problem(log):
            position, digest = problem[0] - 1, ""
        if (position, digest) != (end.position, end.hash):
            if (start := start_of(transport, log)) and start.record.position > end.position:
                raise Unavailable(f"{log} was compacted during the export; run it again")
            raise Damaged(f"the log breaks after {log}:{position}")
    yield Closing(end=True, events=opening.events).to_json() + b"\n"
