"""What a log can be read from."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias
from urllib.parse import unquote

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted
from bardo_files.limits import MAX_FILES

if TYPE_CHECKING:
    import polars as pl

# Data that cannot be read, such as .xls or .csv.zst, is listed too, so that it is refused and not passed over.
_DATA = re.compile(
    r"\.(csv|tsv|psv|jsonl?|ndjson|parquet|pq|arrows?|feather|ipc|xlsx?|eval)(\.(gz|zst|bz2|xz))?$", re.IGNORECASE
)
_NOT_DATA = (".", "_", "~$")  # Hidden files, the markers of Spark, and the locks of Excel.
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Frame:
    """Rows that are in memory, or that arrive in parts."""

    name: str
    """What messages call it, and the golem's name if no column or option gives one."""
    data: "pl.DataFrame | pl.LazyFrame | Iterable[pl.DataFrame]"


Source: TypeAlias = Path | Sequence[Path] | Frame
"""A path may be a file, a folder, a pattern such as `logs/*.csv`, or `-` for standard input."""


def name_of(source: Source) -> str:
    if isinstance(source, Frame | Path):
        return source.name
    return source[0].name + (f" and {len(source) - 1:,} more" if len(source) > 1 else "")


class Found(NamedTuple):
    path: Path
    folder: Path | None = None
    """The folder that was named, if the file was found in one."""

    def constants(self) -> list[tuple[str, str]]:
        """The columns that Spark, DuckDB and Hive move into the names of folders, as in `golem=a/part-0.parquet`."""
        steps = self.path.relative_to(self.folder).parent.parts if self.folder else self.path.parent.parts
        pairs = (unquote(step).partition("=") for step in steps if self.folder or self.path.suffix == ".parquet")
        return [(name, "" if value == _NO_VALUE else value) for name, equals, value in pairs if name and equals]


def files_of(paths: Sequence[Path]) -> list[Found]:
    """Each file once, with those of a folder or a pattern in the order of their names."""
    found: dict[Path, Found] = {}
    for path in paths:
        matches = [path]
        if not os.path.lexists(path) and re.search(r"[*?[]", str(path)):
            try:
                matching = list(islice(Path(path.anchor).glob(str(path.relative_to(path.anchor))), MAX_FILES + 1))
            except (ValueError, OSError) as error:
                raise Refused(f"cannot read {quoted(str(path))}: {error}") from None
            shown = (it for it in matching if not it.name.startswith(".") or path.name.startswith("."))
            matches = sorted(shown, key=_by_name)
            if not matches:
                raise Refused(f"no file matches {quoted(str(path))}")
        for match in matches:
            for file in (
                _inside(match) if os.access(match, os.F_OK) and match.is_dir() and str(match) != "-" else [Found(match)]
            ):
                found.setdefault(file.path.absolute(), file)
            if len(found) > MAX_FILES:
                raise Refused(f"{quoted(str(path))} takes the log past the limit of {MAX_FILES:,} files")
    if not found:
        raise Refused("name a file to read")
    return list(found.values())


def _inside(folder: Path) -> list[Found]:
    files: list[Path] = []
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(_NOT_DATA)]
        files += [Path(place, name) for name in names if _DATA.search(name) and not name.startswith(_NOT_DATA)]
        if len(files) > MAX_FILES:
            break
    # Spark leaves an empty file for a partition without rows.
    files = [file for file in files if file.is_file() and file.stat().st_size]
    if not files:
        raise Refused(f"the folder {quoted(str(folder))} holds no CSV, JSON, Parquet, Arrow or xlsx file")
    return [Found(file, folder) for file in sorted(files, key=_by_name)]


def _by_name(path: Path) -> list[str]:
    """Puts part-2 before part-10."""
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), step) for step in path.parts]
