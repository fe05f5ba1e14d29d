"""The Library's entries and counts as short texts, which every interface shows alike."""

from collections.abc import Mapping
from datetime import datetime

from bardo.words import shortened
from bardo_contracts.library import LibraryEntry


def preview(content: str) -> str:
    return shortened(content, 160)


def when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items() if count) or "none"


def standing(entry: LibraryEntry) -> str:
    return ", ".join([entry.status, *entry.flags, *["death overturned"] * bool(entry.overturned)]).replace("_", " ")
