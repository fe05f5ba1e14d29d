"""Commands that show the log itself, and the messages parked in it."""

import sys
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer
from pydantic_core import from_json, to_json

from bardo import Refused
from bardo.retention import dropped_before, gone
from bardo_cli.session import Session
from bardo_cli.text import inert, table
from bardo_contracts.limits import MAX_MESSAGE_BYTES
from bardo_contracts.runtime import Retry
from bardo_contracts.values import quoted
from bardo_operations import parked
from bardo_operations.events import EVENT_ID, Feed, types_named
from bardo_runtime import Record

_POLL_S = 0.25
_SUMMARY_FIELDS = ("tick", "cause", "stage", "phase", "choice", "successor", "why", "dimension", "error", "by")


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
    wanted = types_named(types or ())
    with session.link(create=follow) as link:
        if before := dropped_before(link, golem or ""):
            session.note(f"note: {gone(before)}")
        feed = Feed(link, golem, wanted, service, after)
        so_far: Iterable[tuple[int, Record]] = feed.read() if tail is None else deque(feed.read(), tail)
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
            so_far = feed.read()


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
    data["by"] = record.header.cause.by
    if isinstance(ticks := data["tick"], list):
        data["tick"] = ticks[0] if len(ticks) == 1 else f"{ticks[0]}..{ticks[-1]}"
    summary = " ".join(f"{name}={data[name]}" for name in _SUMMARY_FIELDS if data.get(name) is not None)
    moment, name = f"{record.time:%m-%d %H:%M:%S}", record.type.partition(".")[2]
    return inert(f"{position:>4} {moment} {record.id:<16} {name:<15} {record.key} {summary}".rstrip())


def list_parked(
    session: Session, service: Annotated[str | None, typer.Option(help="A service of your own, on the fleet.")] = None
) -> None:
    """List the messages that wait to be retried or dismissed."""
    with session.link() as link:
        waiting = parked.of_service(link, service)

    def show() -> None:
        columns = ["id", "type", "golem", "error", "body"]
        table(columns, ([getattr(one, name)[:200] for name in columns] for one in waiting))

    session.answer({"parked": waiting}, show if waiting else "Nothing is parked.")


def retry_parked(
    session: Session,
    message: Annotated[str, typer.Argument(metavar="ID", help="From `bardo parked list`.")],
    body: Annotated[Path | None, typer.Option(metavar="FILE", help="A corrected message, in JSON.")] = None,
    dismiss: Annotated[bool, typer.Option("--dismiss", help="Give it up. It stays in the log.")] = False,
) -> None:
    """Apply a parked message again."""
    event = EVENT_ID.fullmatch(message)
    if not event:
        raise Refused(f"{quoted(message)} is not an id such as intake.0:17")
    if body and body.stat().st_size > MAX_MESSAGE_BYTES:
        raise Refused(f"{body} is larger than the limit of {MAX_MESSAGE_BYTES:,} bytes for a message")
    try:
        corrected = body.read_text("utf-8-sig") if body else None
    except UnicodeDecodeError:
        raise Refused(f"{body} is not UTF-8") from None
    with session.link() as link:
        retry = Retry(position=int(event["position"]), body=corrected, dismiss=dismiss, by=link.by)
        done = link.transport.request(event["log"], retry)
    text = "was settled before" if not done.changed else "is dismissed" if dismiss else "is applied"
    session.answer(done, f"{message} {text}.")
