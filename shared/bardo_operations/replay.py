"""Rebuilds a clade in a sandbox, up to a moment that the owner names."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from bardo.link import Link
from bardo.place import Place
from bardo_contracts.errors import Refused
from bardo_contracts.runtime import ReadLog
from bardo_contracts.values import quoted
from bardo_operations.events import EVENT_ID, history
from bardo_runtime import Record
from bardo_sandbox import what_if
from bardo_sandbox.cut import Cut

_POSITION = re.compile(r"[0-9]{1,8}")


def replay_until(
    link: Link, place: Place, until: str | None, changes: Mapping[str, Any], golem: str | None
) -> what_if.Replay:
    return what_if.replay(link, place.known_key(), cut_at(link, until), changes, golem or "")


def cut_at(link: Link, until: str | None) -> Cut:
    """`until` is an event's position, an event's id or a time. Without it, nothing is cut."""
    if until is None:
        return Cut()
    found: list[Record] = []
    if _POSITION.fullmatch(until):
        if not int(until):
            return Cut(recorded=datetime.fromtimestamp(0, UTC))
        found += islice(history(link), int(until) - 1, int(until))
    elif event := EVENT_ID.fullmatch(until):
        page = link.transport.request(event["log"], ReadLog(after=int(event["position"]) - 1, limit=1))
        found += (Record.of_entry(event["log"], entry) for entry in page.entries)
    else:
        return Cut(stated=_time(until))
    if not found:
        raise Refused(f"there is no event {until}; `bardo events` lists them")
    return Cut(recorded=found[0].time)


def _time(text: str) -> datetime:
    try:
        if text.isdecimal():
            return datetime.fromtimestamp(int(text) / (1_000 if len(text) > 11 else 1), UTC)
        moment = datetime.fromisoformat(text.strip())
    except (ValueError, OverflowError, OSError):
        raise Refused(
            f"--until takes a time such as 2024-03-01T10:00Z, a position or an event id, not {quoted(text)}"
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC)
