"""The messages that a service could not apply, and that wait to be retried or dismissed."""

import heapq
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from pydantic import Field

from bardo.link import Link
from bardo.services import CORE
from bardo_contracts.base import Model
from bardo_contracts.runtime import Parked, Unparked
from bardo_contracts.subjects import checked_name
from bardo_operations import events
from bardo_runtime.transport import records


class Waiting(Model):
    id: str
    time: datetime
    type: str
    golem: str
    error: str
    body: Annotated[str, Field(description="Its start. The event `runtime.parked` has all of it.")]


def of_service(link: Link, service: str | None) -> list[Waiting]:
    """Oldest first. The service may be one of the owner's own. Without one, all the core services are read."""
    if service and service not in CORE:
        logs = [f"{checked_name(service, 'service')}.0"]
    else:
        logs = link.topology.logs(service) if service else events.logs(link)
    return list(heapq.merge(*(in_log(link, log) for log in sorted(logs)), key=lambda one: one.time))


def in_log(link: Link, log: str, after: int = 0, body_chars: int | None = None) -> Iterator[Waiting]:
    later = records(link.transport, log, after, types=[Unparked.TYPE])
    settled = {event.id for record in later if isinstance(event := record.event, Unparked)}
    for record in records(link.transport, log, after, types=[Parked.TYPE]):
        if record.id not in settled and isinstance(it := record.event, Parked):
            body = it.body[:body_chars].encode("latin-1").decode(errors="backslashreplace")
            yield Waiting(id=record.id, time=record.time, type=it.type, golem=it.about, error=it.error, body=body)
