"""Selects the inputs that golems had received by some moment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from bardo_contracts.base import Event
from bardo_contracts.intake import TicksAdmitted, WentSilent
from bardo_runtime import Record


@dataclass(frozen=True)
class Cut:
    """At most one of the two is set. With neither, nothing is cut."""

    recorded: datetime | None = None
    """By when Bardo recorded things."""
    stated: datetime | None = None
    """By the time that each tick states, or else by when it was recorded."""

    def includes(self, record: Record) -> bool:
        moment = self.recorded or self.stated
        return moment is None or record.time <= moment

    def inputs(self, intake: Iterable[Record]) -> Iterator[tuple[Record, Event]]:
        # A file of old ticks is recorded today, and so is the birth of its golem. Such events wait
        # until a tick that falls before the cut shows that they belong.
        waiting: dict[str, list[tuple[Record, Event]]] = {}
        for record in intake:
            event = record.event
            if self.stated and isinstance(event, TicksAdmitted):
                if trimmed := _until(event, self.stated.timestamp()):
                    yield from waiting.pop(record.key, ())
                    yield record, trimmed
            elif self.includes(record):
                yield record, event
            elif self.stated and not isinstance(event, WentSilent):
                waiting.setdefault(record.key, []).append((record, event))


def _until(admitted: TicksAdmitted, moment_s: float) -> TicksAdmitted | None:
    times = admitted.ticks.time or [None] * len(admitted.ticks.tick)
    kept = [i for i, time in enumerate(times) if (admitted.received if time is None else time) <= moment_s]
    if len(kept) in (0, len(times)):
        return admitted if kept else None
    fates = admitted.fates and "".join(admitted.fates[i] for i in kept)
    return admitted.model_copy(update={"ticks": admitted.ticks.take(kept), "fates": fates})
