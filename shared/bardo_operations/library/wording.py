"""The Library's entries and counts as short texts, which every interface shows alike."""

from collections.abc import Mapping
from datetime import datetime

from bardo_contracts.library import LibraryEntry

_PREVIEW_CHARS = 160


def preview(content: str) -> str:
    line = " ".join(content.split())
    return line if len(line) <= _PREVIEW_CHARS else f"{line[: _PREVIEW_CHARS - 3]}..."


def when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items() if count) or "none"


def standing(entry: LibraryEntry) -> str:
    return ", ".join([entry.status, *entry.flags]).replace("_", " ")
