"""The logs of Inspect, the framework for evaluating models: `.eval` archives and `.json` documents."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import zstandard
from pydantic import BaseModel, ValidationError

from bardo_contracts.errors import Refused, explain
from bardo_files.decoding import StoredFile
from bardo_files.exports.files import MAX_DOCUMENT_BYTES, Evaluation, document, opened, start_of_json
from bardo_files.exports.origins import Origin
from bardo_files.limits import check_unpacked

TITLE = "Inspect log"
_HEADER, _START, _SUMMARIES = "header.json", "_journal/start.json", "summaries.json"
_GRADES = {"C": "correct", "P": "partial", "I": "incorrect", "N": "incorrect"}
_ZSTANDARD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")
"""What precedes a member of a zip file. It ends with the lengths of the name and the extra field, which follow it."""


class _Spec(BaseModel):
    task: str
    task_id: str
    model: str
    created: str
    task_version: int | str = 0
    metadata: dict[str, Any] | None = None


class _Score(BaseModel):
    value: Any = None


class _Usage(BaseModel):
    total_cost: float | None = None


class _Sample(BaseModel, protected_namespaces=()):
    id: int | str
    epoch: int = 1
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    model_usage: dict[str, _Usage] = {}
    completed_at: str | None = None
    invalidation: Any = None


class _Log(BaseModel):
    eval: _Spec
    samples: list[_Sample] | None = None


def recognises(path: Path, head: str) -> bool:
    if head.startswith("PK"):
        try:
            with zipfile.ZipFile(path) as archive:
                return not {_HEADER, _START}.isdisjoint(archive.namelist())
        except (zipfile.BadZipFile, OSError):
            return path.suffix.lower() == ".eval"
    match start_of_json(head):
        case {"eval": {"task": _, "created": _}}:
            return True
    return False


def read(file: StoredFile, head: str) -> Iterator[Evaluation]:
    try:
        log = _from_archive(file) if head.startswith("PK") else _from_document(file)
    except ValidationError as error:
        raise Refused(f"{file.name} is not an Inspect log as Bardo knows them: {explain(error)}") from None
    except (
        zipfile.BadZipFile,
        zstandard.ZstdError,
        zlib.error,
        struct.error,
        OSError,
        EOFError,
        RuntimeError,
    ) as error:
        raise Refused(f"{file.name} is damaged or incomplete: {error}") from None
    spec = log.eval
    for sample in log.samples or ():
        # A retried run keeps its task's id, so the samples that it takes over count once.
        origin = Origin(response=f"{spec.task_id} {sample.id} epoch {sample.epoch}")
        place, time = f"sample {sample.id}, epoch {sample.epoch}", sample.completed_at or spec.created
        costs = [usage.total_cost for usage in sample.model_usage.values() if usage.total_cost is not None]
        fields = dict(spec) | {"epoch": sample.epoch, "metadata": (spec.metadata or {}) | (sample.metadata or {})}
        for name, value in _values(sample):
            value = _GRADES.get(value, value) if isinstance(value, str) else value
            yield Evaluation(
                place, spec.model, origin, name, time, name, value, None, sum(costs) if costs else None, fields
            )


def _values(sample: _Sample) -> Iterator[tuple[str, object]]:
    if sample.invalidation or not sample.scores:
        yield "unscored", None
        return
    for scorer, score in sample.scores.items():
        if isinstance(score.value, dict):
            yield from ((f"{scorer}.{part}", value) for part, value in score.value.items())
        else:
            yield scorer, score.value


def _from_document(file: StoredFile) -> _Log:
    with opened(file) as text:
        return _Log.model_validate(document(text.read(MAX_DOCUMENT_BYTES + 1), file.name))


def _from_archive(file: StoredFile) -> _Log:
    with zipfile.ZipFile(file.path) as archive:
        names, unpacked = dict.fromkeys(archive.namelist()), 0

        def member(name: str) -> Any:
            nonlocal unpacked
            info = archive.getinfo(name)
            check_unpacked(file.name, file.size, unpacked := unpacked + info.file_size)
            return document(_unpacked(file, archive, info), f"{name} in {file.name}")

        # A run that is still going, or was killed, has neither a header nor summaries yet.
        start = member(_HEADER if _HEADER in names else _START)
        log = _Log.model_validate(start)
        if _SUMMARIES in names and not start.get("invalidated"):
            return _Log.model_validate({"eval": log.eval, "samples": member(_SUMMARIES)})
        whole = (name for name in names if name.startswith("samples/") and name.endswith(".json"))
        return _Log(eval=log.eval, samples=[_Sample.model_validate(member(name)) for name in whole])


def _unpacked(file: StoredFile, archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if info.file_size > MAX_DOCUMENT_BYTES:
        raise Refused(f"{info.filename} in {file.name} unpacks to more than the limit of {MAX_DOCUMENT_BYTES:,} bytes")
    if info.compress_type != _ZSTANDARD:
        with archive.open(info) as member:
            return member.read(info.file_size)
    # Python's zipfile reads Zstandard only from 3.14 on.
    with file.path.open("rb") as raw:
        raw.seek(info.header_offset)
        raw.seek(sum(_LOCAL_HEADER.unpack(raw.read(_LOCAL_HEADER.size))), 1)
        data = zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True).read(info.file_size)
    if zlib.crc32(data) != info.CRC:
        raise zipfile.BadZipFile(f"the checksum of {info.filename} is wrong")
    return data
