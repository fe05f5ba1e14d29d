"""Commands that show the log itself, and the messages parked in it."""

import difflib
import re
import sys
import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Annotated

import typer
from pydantic_core import from_json, to_json

from bardo import Refused
from bardo.link import Link
from bardo.place import CORE
from bardo_cli.session import Session
from bardo_cli.text import inert, say, table
from bardo_contracts.base import CATALOGUE, Event
from bardo_contracts.limits import MAX_MESSAGE_BYTES
from bardo_contracts.runtime import Parked, Retry, Unparked
from bardo_contracts.subjects import checked_name
from bardo_contracts.values import quoted
from bardo_runtime import Record
from bardo_runtime.transport import in_time_order, records

EVENT_ID = re.compile(r"(?P<log>[a-z][a-z0-9-]*\.[0-9]{1,3}):(?P<position>[1-9][0-9]{0,17})")
_POLL_S = 0.25
_SUMMARY_FIELDS = ("tick", "cause", "stage", "phase", "choice", "successor", "why", "dimension", "error")

OwnService = Annotated[str | None, typer.Option("--service", help="A service of your own, on the fleet.")]


def history(link: Link, after: dict[str, int] | None = None) -> Iterator[Record]:
    """The clade's events in one order. An event's place in it, from 1, is its position."""
    logs = [log for service in CORE for log in link.topology.logs(service)]
    return in_time_order(records(link.transport, log, (after or {}).get(log, 0)) for log in logs)


def events(
    session: Session,
    golem: Annotated[str | None, typer.Option(help="Only this golem's.")] = None,
    types: Annotated[
        list[str] | None, typer.Option("--type", help="Only this type, such as died or senescence.died.")
    ] = None,
    service: Annotated[str | None, typer.Option(help="Only this service's.")] = None,
    after: Annotated[int, typer.Option(min=0, metavar="POSITION", help="Only those after this position.")] = 0,
    tail: Annotated[int | None, typer.Option(min=0, metavar="N", help="Only the last N so far.")] = None,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing. With --json, one event to a line.")
    ] = False,
) -> None:
    """Print the log, oldest first."""
    wanted = {name for text in types or () for name in _types_named(text)}
    seen: dict[str, int] = {}
    positions = count(1)
    with session.link(create=follow) as link:
        logs = link.topology.logs(service) if service else None

        def news() -> Iterator[tuple[int, Record]]:
            for record in history(link, seen):
                position, seen[record.log] = next(positions), record.position
                chosen = (not wanted or record.type in wanted) and (logs is None or record.log in logs)
                if chosen and golem in (None, record.key) and position > after:
                    yield position, record

        so_far: Iterable[tuple[int, Record]] = news() if tail is None else deque(news(), tail)
        if session.json and not follow:
            return _write_document(so_far)
        while True:
            for position, record in so_far:
                line = _json(position, record) if session.json else _line(position, record).encode()
                sys.stdout.buffer.write(line + b"\n")
            sys.stdout.buffer.flush()
            if not follow:
                return None
            time.sleep(_POLL_S)
            so_far = news()


def _types_named(text: str) -> list[str]:
    known = [name for name, model in CATALOGUE.items() if issubclass(model, Event)]
    found = [name for name in known if text in (name, name.partition(".")[2])]
    if not found:
        nearest = difflib.get_close_matches(text[:100], known, n=1, cutoff=0)[0]
        raise Refused(f"there is no event type {quoted(text)}; the nearest is {nearest}")
    return found


def _json(position: int, record: Record) -> bytes:
    envelope = {"position": position, "golem": record.key or None, "hash": record.hash, **dict(record.header)}
    return to_json(envelope)[:-1] + b',"data":' + record.data + b"}"


def _write_document(found: Iterable[tuple[int, Record]]) -> None:
    """A log may be far larger than memory, so the one document is written as it is read."""
    out = sys.stdout.buffer
    out.write(b'{"events": [')
    for index, (position, record) in enumerate(found):
        out.write((b",\n" if index else b"\n") + _json(position, record))
    out.write(b"\n]}\n")
    out.flush()


def _line(position: int, record: Record) -> str:
    data = from_json(record.data)
    data["tick"] = data.get("ticks", data).get("tick")
    if isinstance(ticks := data["tick"], list):
        data["tick"] = ticks[0] if len(ticks) == 1 else f"{ticks[0]}..{ticks[-1]}"
    summary = " ".join(f"{name}={data[name]}" for name in _SUMMARY_FIELDS if data.get(name) is not None)
    moment, name = f"{record.time:%m-%d %H:%M:%S}", record.type.partition(".")[2]
    return inert(f"{position:>4} {moment} {record.id:<16} {name:<15} {record.key} {summary}".rstrip())


def list_parked(session: Session, service: OwnService = None) -> None:
    """List the messages that wait to be retried or dismissed."""
    waiting: dict[str, dict[str, object]] = {}
    with session.link() as link:
        if service and service not in CORE:
            logs = [f"{checked_name(service, 'service')}.0"]
        else:
            logs = [log for name in ([service] if service else CORE) for log in link.topology.logs(name)]
        for record in in_time_order(records(link.transport, log, types=[Parked.TYPE, Unparked.TYPE]) for log in logs):
            if isinstance(event := record.event, Parked):
                body = event.body.encode("latin-1").decode(errors="backslashreplace")
                fields = {"type": event.type, "golem": event.about, "error": event.error, "body": body}
                waiting[record.id] = {"id": record.id, "time": record.time, **fields}
            elif isinstance(event, Unparked):
                waiting.pop(event.id, None)

    def show() -> None:
        columns = ["id", "type", "golem", "error", "body"]
        rows = [[str(one[name])[:200] for name in columns] for one in waiting.values()]
        table(columns, rows) if rows else say("Nothing is parked.")

    session.answer({"parked": list(waiting.values())}, show)


def retry_parked(
    session: Session,
    message: Annotated[str, typer.Argument(metavar="ID", help="From `bardo parked list`.")],
    body: Annotated[Path | None, typer.Option(metavar="FILE", help="A corrected message, in JSON.")] = None,
    dismiss: Annotated[bool, typer.Option("--dismiss", help="Give it up. It stays in the log.")] = False,
) -> None:
    """Apply a parked message again."""
    place = EVENT_ID.fullmatch(message)
    if not place:
        raise Refused(f"{quoted(message)} is not an id such as intake.0:17")
    if body and body.stat().st_size > MAX_MESSAGE_BYTES:
        raise Refused(f"{body} is larger than the limit of {MAX_MESSAGE_BYTES:,} bytes for a message")
    try:
        corrected = body.read_text("utf-8-sig") if body else None
    except UnicodeDecodeError:
        raise Refused(f"{body} is not UTF-8") from None
    with session.link() as link:
        retry = Retry(position=int(place["position"]), body=corrected, dismiss=dismiss)
        done = link.transport.request(place["log"], retry)
    text = "was settled before" if not done.changed else "is dismissed" if dismiss else "is applied"
    session.answer(done, lambda: say(f"{message} {text}."))
