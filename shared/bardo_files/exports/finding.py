"""Tells exports from other logs, by their content."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bardo_contracts.errors import Refused
from bardo_files.decoding import StoredFile
from bardo_files.exports import inspect_logs, langfuse
from bardo_files.exports.files import Evaluation, head
from bardo_files.sources import Frame, Source, files_of


class Export(NamedTuple):
    path: Path
    title: str
    encoding: str | None

    def evaluations(self, notes: list[str]) -> Iterator[Evaluation]:
        """Adds to `notes` what the user should know of how the file was read."""
        read = langfuse.read if self.title == langfuse.TITLE else inspect_logs.read
        with TemporaryDirectory() as scratch:
            file = StoredFile(self.path, Path(scratch), self.encoding)
            notes += file.notes() if file.format == "text" else []
            yield from read(file, head(self.path))


def find(source: Source, encoding: str | None) -> tuple[list[Export], list[Path]]:
    """The exports, and the other files of their folders. A pipe cannot be looked at twice, and so is no export."""
    if isinstance(source, Frame):
        return [], []
    exports, others = [], []
    for found in files_of([source] if isinstance(source, Path) else source):
        start = head(found.path) if found.path.is_file() else ""
        if inspect_logs.recognises(found.path, start):
            exports.append(Export(found.path, inspect_logs.TITLE, encoding))
        elif langfuse.recognises(start):
            exports.append(Export(found.path, langfuse.TITLE, encoding))
        else:
            others.append(found)
    if exports and (stray := next((found.path for found in others if not found.folder), None)):
        raise Refused(f"{exports[0].path} is read as {exports[0].title}, and {stray} is no export; ingest them apart")
    return exports, [found.path for found in others]
