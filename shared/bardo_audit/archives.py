"""The files that old ticks and traces move to: writing one, naming those on record, and checking them."""

import gzip
import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from bardo.link import Link
from bardo_audit.findings import Finding
from bardo_contracts.retention import Archive
from bardo_runtime import Record
from bardo_runtime.checkpoints import Start, start_of


def write(folder: Path, history: Iterator[Record], through: int) -> Archive | None:
    """The file is on the disk before this returns. With no events there is none."""
    if (first := next(history, None)) is None:
        return None
    # The first event's hash keeps apart the files of clades that share a folder.
    name, count = f"{first.log}-{first.position:010}-{first.hash[:12]}-{through}.jsonl.gz", 0
    with tempfile.NamedTemporaryFile(dir=folder, prefix=name, delete=False) as draft:
        with gzip.GzipFile("", "wb", 6, draft, mtime=0) as packed:
            for record in chain([first], history):
                packed.write(record.stored + b"\n")
                count += 1
        draft.flush()
        os.fsync(draft.fileno())
    digest = _digest(Path(draft.name))
    Path(draft.name).replace(folder / name)
    _sync(folder)
    return Archive(folder=str(folder), name=name, sha256=digest, events=count)


def tidy(archive: Archive) -> None:
    """Removes what interrupted compactions wrote for the stretch that this file holds."""
    for path in Path(archive.folder).glob(f"{archive.name.rpartition('-')[0]}-*"):
        if path.name != archive.name:
            path.unlink(missing_ok=True)


def paths(link: Link) -> list[str]:
    """Where each archive file on record was written. An erasure does not reach them."""
    logs = (log for name in link.topology.partitioned for log in link.topology.logs(name))
    starts = filter(None, (start_of(link.transport, log) for log in logs))
    return [str(Path(archive.folder, archive.name)) for start in starts for archive in start.checkpoint.archives]


def check(starts: Iterable[Start], folder: Path) -> Iterator[Finding]:
    for place, archive in ((start.record.id, it) for start in starts for it in start.checkpoint.archives):
        path = folder / archive.name
        if not path.is_file():
            yield Finding(kind="removed", at=place, problem=f"the archive {path} is missing")
        elif _digest(path) != archive.sha256:
            problem = f"the archive {path} was changed: it has another hash than {place} records"
            yield Finding(kind="changed", at=place, problem=problem)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sync(folder: Path) -> None:
    """A new name survives a power cut only once its folder is written. Windows cannot open a folder."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
