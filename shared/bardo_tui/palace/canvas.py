"""A grid of terminal cells. What falls outside it is dropped."""

from itertools import groupby
from operator import itemgetter

from rich.cells import get_character_cell_size

from bardo_tui.lines import Line
from bardo_tui.palace.rooms import Kind

STROKES: dict[Kind, tuple[str, str, str]] = {
    "strong": ("═", "║", "bold"),
    "medium": ("─", "│", ""),
    "weak": ("┄", "┊", "dim"),
    "ghost": ("+┄", "┊", "dim"),
    "contrary": ("╳", "╳", "#ee7790"),  # noqa: RUF001
}
"""For each kind of corridor: its horizontal marks, its vertical marks, and its style."""


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._cells = [[(" ", "")] * width for _ in range(height)]

    def put(self, x: int, y: int, text: str, style: str = "") -> None:
        if not 0 <= y < self.height:
            return
        row = self._cells[y]
        for character in text:
            size = get_character_cell_size(character)
            if size and x >= 0 and x + size <= self.width:
                # A wide character takes two cells, so overwriting either of them must blank both.
                for at in (x, x + size):
                    if at < self.width and not row[at][0]:
                        row[at - 1] = row[at] = (" ", "")
                row[x : x + size] = [(character, style), ("", style)][:size]
            x += size

    def stroke(self, start: tuple[int, int], end: tuple[int, int], kind: Kind) -> None:
        across, down, style = STROKES[kind]
        (x, y), dx, dy = start, end[0] - start[0], end[1] - start[1]
        steps, marks = max(abs(dx), abs(dy)), across if abs(dx) >= 2 * abs(dy) else down
        for step in range(steps + 1):
            done = step / (steps or 1)
            self.put(round(x + done * dx), round(y + done * dy), marks[min(step % 4, len(marks) - 1)], style)

    def lines(self) -> list[Line]:
        runs = (groupby(row, itemgetter(1)) for row in self._cells)
        return [tuple(("".join(map(itemgetter(0), run)), style) for style, run in row) for row in runs]
