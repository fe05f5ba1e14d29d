"""Rooms in their places, with their corridors indexed for drawing."""

from collections.abc import Iterable, Sequence

from bardo_tui.palace.rooms import Corridor, Room, corridors, in_order, neighbours


class Plan:
    def __init__(self, rooms: Sequence[Room], conflicts: Iterable[tuple[str, str]]) -> None:
        self.links = corridors(rooms, conflicts)
        self.rooms, self.near = in_order(rooms, self.links), neighbours(self.links)
        self.by_id = {room.entry.id: room for room in self.rooms}
        self.places = {name: place for place, name in enumerate(self.by_id)}
        self.by_room: dict[str, list[Corridor]] = {}
        for link in self.links:
            for name in (link.one, link.other):
                self.by_room.setdefault(name, []).append(link)
