"""Reads an export, and checks its chains as it goes."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NoReturn

from pydantic import ValidationError
from pydantic_core import from_json

from bardo.services import CORE
from bardo_audit.erasures import ErasureCheck
from bardo_audit.export.format import ALWAYS_HELD, MAX_SERVICES, VERSION, Closing, Opening
from bardo_audit.export.text import lines_of
from bardo_audit.findings import Finding, Found
from bardo_contracts.errors import Damaged, Refused, explain
from bardo_contracts.subjects import checked_name
from bardo_contracts.values import quoted
from bardo_runtime import Record
from bardo_runtime.checkpoints import Gaps
from bardo_runtime.topology import Topology


class Export:
    """A file that is not an export is `Refused`. A history that does not hold is `Found` out."""

    def __init__(self, path: Path, name: str) -> None:
        self._path, self.name = path, name
        with closing(lines_of(path, name)) as lines:
            self.opening = self._opening(next(lines, (0, b""))[1])

    def records(self) -> Iterator[Record]:
        """Only reaching the end shows that all of them were right."""
        heads = self.opening.heads
        tips, closed = dict.fromkeys(heads, (0, "")), False
        erasures, gaps = {log: ErasureCheck() for log in heads}, {log: Gaps() for log in heads}
        with closing(lines_of(self._path, self.name)) as lines:
            next(lines, None)
            for number, line in lines:
                if closed:
                    raise Refused(f"{self.name}, line {number}: there is more after the export's last line")
                if not (closed := self._closes(line)):
                    record = self._record(number, line, tips)
                    gaps[record.log].see(record)
                    tips[record.log] = record.position, record.hash
                    erasures[record.log].see(record)
                    yield record
        for log, (position, digest) in tips.items():
            if position < heads[log].position:
                problem = f"{log} ends at event {position} of {heads[log].position}: the file is incomplete"
                self._found("cut_off", f"{log}:{position + 1}", problem)
            if digest != heads[log].hash:
                self._found("changed", f"{log}:{position}", f"{log} does not end in the hash that the first line gives")
            if missing := gaps[log].problem(log):
                self._found("removed", f"{log}:{missing[0]}", missing[1])
            erasures[log].end()
            for source, read in heads[log].inputs.items():
                if source in heads and read > heads[source].position:
                    problem = f"{log} has read {source} up to {read}, which is past its end"
                    self._found("cut_off", f"{source}:{heads[source].position + 1}", problem)
        if not closed:
            self._found("cut_off", "the end", "the last line is missing: the file is incomplete")

    def _opening(self, line: bytes) -> Opening:
        try:
            version = from_json(line)["bardo_export"]
        except (ValueError, LookupError, TypeError):
            raise Refused(f"{self.name} does not start as the files of `bardo export` do") from None
        if isinstance(version, int) and version > VERSION:
            raise Refused(
                f"{self.name} is in export format {quoted(version)}, and this release reads format {VERSION}; "
                "upgrade Bardo"
            )
        try:
            opening = Opening.model_validate_json(line)
        except ValidationError as error:
            raise Refused(f"{self.name}, first line: {explain(error)[:200]}") from None
        services = opening.topology().partitioned
        services = {**services, **{name: it for name, it in CORE.items() if name in (*services, *ALWAYS_HELD)}}
        if len(services) > MAX_SERVICES:
            raise Refused(f"{self.name} has over {MAX_SERVICES} services")
        topology = Topology(services, opening.partitions)
        logs = {log for service in services for log in topology.logs(checked_name(service, "service"))}
        if odd := logs ^ opening.heads.keys():
            raise Refused(f"{self.name}, first line: {min(odd)} {'is missing' if min(odd) in logs else 'cannot exist'}")
        return opening

    def _closes(self, line: bytes) -> bool:
        try:
            return len(line) < 100 and Closing.model_validate_json(line).events == self.opening.events
        except ValidationError:
            return False

    def _record(self, number: int, line: bytes, tips: dict[str, tuple[int, str]]) -> Record:
        where = f"line {number}"
        try:
            record = Record.parse(line)
            from_json(record.data)
        except Damaged as error:
            self._found("changed", where, f"{where} was changed, reformatted or cut short: {error}")
        except ValueError as error:
            self._found("changed", where, f"{where} is not an event: {error}")
        if record.log not in tips or record.position > self.opening.heads[record.log].position:
            self._found("changed", where, f"{where} holds {quoted(record.id)}, which the first line does not cover")
        position, digest = tips[record.log]
        place = f"{record.log}:{position + 1}"
        # Whether a checkpoint accounts for a gap is known only at the end of the log.
        after_gap = self.opening.heads[record.log].dropped and record.position > position + 1
        if record.id != place and not after_gap:
            kind = "removed" if record.position > position else "reordered"
            self._found(kind, place, f"{where} holds {quoted(record.id)} where {place} belongs")
        if not (after_gap or record.follows(digest)):
            before = f"{record.log}:{max(1, position)}"
            self._found("changed", before, f"event {before} was changed: {where} names another hash for it")
        if record.time.tzinfo is None:
            self._found("changed", place, f"{where} has a time without a zone")
        return record

    def _found(self, kind: Any, at: str, problem: str) -> NoReturn:
        raise Found(Finding(kind=kind, at=at, problem=f"{self.name}: {problem}"))
