"""The same lessons as a force-directed graph."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import hypot

from rich.cells import cell_len, set_cell_size

from bardo.words import inert
from bardo_tui.palace.canvas import Canvas
from bardo_tui.palace.floor import CHANGES
from bardo_tui.palace.plan import Plan
from bardo_tui.palace.rooms import Corridor, Room

Point = tuple[float, float]

_SPRINGS = {"strong": 1.0, "medium": 0.6, "weak": 0.3, "ghost": 0.3, "contrary": 0.3}
_DOMAIN_SPRING = 0.1
_EASING, _AT_REST = 0.3, 0.004
_WELL_CELLS, _WELL_PULL = 10, 0.15
_LABEL_CELLS = 16


def settle(rooms: Sequence[Room], links: Sequence[Corridor]) -> dict[str, Point]:
    """Each room's position, from -1 to 1 on both axes. Lessons of one domain attract one another a little."""
    import networkx

    graph = networkx.Graph()
    graph.add_nodes_from(room.entry.id for room in rooms)
    for one, other in pairwise(sorted((room.entry for room in rooms), key=lambda entry: (entry.domain, entry.id))):
        graph.add_edge(one.id, other.id, weight=_DOMAIN_SPRING * (1 if one.domain == other.domain else 0.2))
    graph.add_weighted_edges_from((one, other, _SPRINGS[kind]) for one, other, kind in links)
    found = networkx.spring_layout(graph, seed=0, k=2 / len(rooms) ** 0.5) if rooms else {}
    return {name: (float(x), float(y)) for name, (x, y) in found.items()}


class Graph:
    def __init__(self) -> None:
        self.targets: dict[str, Point] = {}
        self.points: dict[str, Point] = {}

    def step(self) -> bool:
        """Moves each point towards its target by one frame. Returns False once all are at rest."""
        before = {name: self.points.get(name, (0.0, 0.0)) for name in self.targets}
        gaps = {name: (x - before[name][0], y - before[name][1]) for name, (x, y) in self.targets.items()}
        self.points = {
            name: (x + _EASING * gaps[name][0], y + _EASING * gaps[name][1]) for name, (x, y) in before.items()
        }
        return any(hypot(*gap) > _AT_REST for gap in gaps.values())

    def towards(self, name: str, dx: int, dy: int) -> str:
        """The nearest room in that direction, or `name` itself if there is none."""
        x, y = self.targets.get(name, (0.0, 0.0))
        offsets = {
            other: ((a - x) * dx + (b - y) * dy, abs((a - x) * dy + (b - y) * dx))
            for other, (a, b) in self.targets.items()
        }
        ahead = {other: along + 2 * aside for other, (along, aside) in offsets.items() if along > 0}
        return min(ahead, key=ahead.__getitem__, default=name)

    def draw(self, canvas: Canvas, plan: Plan, cursor: str, changes: Mapping[str, str]) -> None:
        rooms = plan.by_id
        room_x, room_y = max(1, canvas.width - _LABEL_CELLS - 6), canvas.height - 1
        cells = {
            name: ((x + 1) / 2 * room_x, (y + 1) / 2 * room_y) for name, (x, y) in self.points.items() if name in rooms
        }
        well, placed, taken = cells.get(cursor), {}, set[tuple[int, int]]()
        for name, (x, y) in cells.items():
            if well and hypot(x - well[0], 2 * (y - well[1])) < _WELL_CELLS:
                x, y = x + _WELL_PULL * (well[0] - x), y + _WELL_PULL * (well[1] - y)
            label = _label(rooms[name], changes.get(name), here=name == cursor)
            columns = range(round(x), round(x) + cell_len(label) + 1)
            rows = sorted(range(canvas.height), key=lambda row: abs(row - y))
            row = next((row for row in rows if taken.isdisjoint((column, row) for column in columns)), round(y))
            taken.update((column, row) for column in columns)
            placed[name] = round(x), row, label
        for one, other, kind in plan.links:
            if one in placed and other in placed:
                canvas.stroke((placed[one][0] + 1, placed[one][1]), (placed[other][0] + 1, placed[other][1]), kind)
        for name, (column, row, label) in placed.items():
            style = CHANGES[changes[name]][1] if name in changes else rooms[name].tint
            canvas.put(column, row, label, f"{style} {'reverse' * (name == cursor)}")


def _label(room: Room, change: str | None, *, here: bool) -> str:
    """A lesson with a higher confidence gets a longer label."""
    confidence, mark = room.entry.confidence, "◆" if here else CHANGES[change][0] if change else ""
    if confidence < 0.25 and not here:
        return mark or "·"
    whole, width = inert(" ".join(room.entry.content[:100].split())), round(_LABEL_CELLS * min(1, confidence / 0.8))
    text = whole if cell_len(whole) <= width else f"{set_cell_size(whole, max(0, width - 1))}…"
    return f"{mark}{room.glyph} {text}".rstrip() if confidence >= 0.4 else mark + room.glyph
