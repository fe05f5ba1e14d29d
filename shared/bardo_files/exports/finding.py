"""Tells exports from other logs, by their content."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bardo_contracts.errors import Refused
from bardo_files.exports import inspect_logs, langfuse
from bardo_files.exports.files import Evaluation, head
from bardo_files.sources import Frame, Source


class Export(NamedTuple):
    path: Path
    title: str
    encoding: str | None

    def evaluations(self) -> Iterator[Evaluation]:
        read = langfuse.read if self.title == langfuse.TITLE else inspect_logs.read
        return read(self.path, head(self.path, self.encoding), self.encoding)


def find(source: Source, encoding: str | None) -> tuple[list[Export], list[Path]]:
    """The exports, and the other files of their folders. Standard input cannot be looked at twice, so is no export."""
    named = [] if isinstance(source, Frame) else [source] if isinstance(source, Path) else source
    exports, others = [], []
    for path in dict.fromkeys(file for one in named for file in _files(one)):
        start = head(path, encoding)
        if inspect_logs.recognises(path, start):
            exports.append(Export(path, inspect_logs.TITLE, encoding))
        elif langfuse.recognises(start):
            exports.append(Export(path, langfuse.TITLE, encoding))
        else:
            others.append(path)
    strays = (path for path in named if path in others or not _files(path))
    if exports and (stray := next(strays, None)):
        raise Refused(f"{exports[0].path} is read as {exports[0].title}, and {stray} is no export; ingest them apart")
    return exports, others


def _files(path: Path) -> list[Path]:
    if path.is_dir():
        found = path.rglob("*")
        return sorted(it for it in found if it.is_file() and not it.name.startswith("."))
    matches = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    return sorted(filter(Path.is_file, matches))
