"""How large the stores are, how fast they grow, and whether retention is keeping up."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta

from bardo.place import Place
from bardo.words import size
from bardo_contracts.base import bulky_types
from bardo_contracts.retention import RetentionSet
from bardo_operations.doctor.check import Check, judged, some
from bardo_runtime import Record
from bardo_runtime.checkpoints import latest
from bardo_runtime.store import Store

_DAY = timedelta(days=1)
_MOST_DAYS = 7
_OVERDUE_SHARE, _OVERDUE_DAYS = 1.1, 2


def examine(place: Place) -> Iterator[Check]:
    with closing(place.open_database()) as database:
        services = {name: database.open(name, partitioned=it) for name, it in database.services().items()}
        sizes = sorted(((stores[0].disk_bytes(), name) for name, stores in services.items()), reverse=True)
        total, largest = sum(count for count, _ in sizes), [f"{name} {size(count)}" for count, name in sizes]
        yield Check(name="store.size", status="ok", detail=f"{size(total)}: {some(largest, 3)}", bytes=total)
        stores = [store for own in services.values() for store in own]
        daily = round(sum(map(_daily_bytes, stores)))
        yield Check(name="store.growth", status="ok", detail=f"{size(daily)} of new events a day", bytes=daily)
        yield _retention(services["succession"][0], services["intake"])


def _through(store: Store) -> int:
    return start.through if (start := latest(store.records)) else 0


def _daily_bytes(store: Store) -> float:
    """Over the last week, or as much of it as the log has kept, but no less than a day."""
    now, positions = datetime.now(UTC), range(_through(store) + 1, store.head() + 1)
    if not positions:
        return 0
    days = min(_MOST_DAYS, max(1, (now - store.get(positions[0]).time) / _DAY))
    earlier = bisect_left(positions, now - days * _DAY, key=lambda position: store.get(position).time)
    return store.event_bytes(after=positions[0] + earlier - 1) / days


def _retention(register: Store, intake: list[Store]) -> Check:
    *_, chosen = RetentionSet(), *(record.event for record in register.records(types=[RetentionSet.TYPE]))
    assert isinstance(chosen, RetentionSet)
    if chosen.days is None:
        return Check(
            name="store.retention", status="ok", detail="everything is kept; `bardo retention set` sets an age"
        )
    now, types = datetime.now(UTC), [name for name in bulky_types() if name.startswith("intake.t")]
    firsts = [Record.of_entry(store.log, it) for store in intake for it in store.read(_through(store), 1, types)]
    days = max(((now - record.time) / _DAY for record in firsts), default=0)
    detail = f"ticks and traces are kept for {chosen.days:g} days, and go back {days:.0f}"
    due = _OVERDUE_SHARE * chosen.days + _OVERDUE_DAYS
    return judged("store.retention", days <= due, detail, "Run `bardo compact`, and schedule it daily.", "warning")
