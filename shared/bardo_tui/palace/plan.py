"""Puts the rooms in order, and indexes their corridors for drawing."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from bardo_tui.palace.rooms import Corridor, Room, corridors


class Plan:
    """Rooms go by domain, with linked ones side by side. Confidence plays no part, so rooms stay where they are."""

    def __init__(self, rooms: Sequence[Room], conflicts: Iterable[tuple[str, str]]) -> None:
        self.links = corridors(rooms, conflicts)
        self.by_id = {room.entry.id: room for room in rooms}
        self.by_room: dict[str, list[Corridor]] = {}
        self.near: dict[str, list[str]] = {}
        for link in self.links:
            for name, other in ((link.one, link.other), (link.other, link.one)):
                self.by_room.setdefault(name, []).append(link)
                self.near.setdefault(name, []).append(other)
        starts = sorted(self.by_id, key=lambda name: (self.by_id[name].entry.domain, name not in self.near, name))
        self.places = {name: place for place, name in enumerate(self.reached_from(starts))}
        self.rooms = [self.by_id[name] for name in self.places]

    def reached_from(self, starts: Iterable[str]) -> Iterator[str]:
        """Each start, followed by the rooms that corridors lead to from it, nearest first. No room comes twice."""
        seen: set[str] = set()
        for start in starts:
            waiting = deque([start])
            while waiting:
                if (name := waiting.popleft()) not in seen:
                    seen.add(name)
                    waiting += self.near.get(name, ())
                    yield name
