"""What a log can be read from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    import polars as pl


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
