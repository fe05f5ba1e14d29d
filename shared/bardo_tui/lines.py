"""A widget that is drawn line by line, and repaints only the lines that have changed."""

from abc import abstractmethod
from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

Line = tuple[tuple[str, str], ...]
"""Runs of text, each with its style."""


@lru_cache(maxsize=1_000)
def _strip(line: Line, base: Style, width: int) -> Strip:
    return Strip(Segment(text, base + Style.parse(style.strip())) for text, style in line).adjust_cell_length(
        width, base
    )


class Lines(Widget, can_focus=True):
    DEFAULT_CSS = "Lines { height: 1fr; }"

    def __init__(self) -> None:
        super().__init__()
        self._lines: list[Line] = []

    @abstractmethod
    def lines(self) -> list[Line]: ...

    def redraw(self) -> None:
        before, self._lines = self._lines, self.lines()
        rows = [y for y in range(self.size.height) if before[y : y + 1] != self._lines[y : y + 1]]
        if rows:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in rows))

    def on_resize(self) -> None:
        self.redraw()

    def render_line(self, y: int) -> Strip:
        return _strip(self._lines[y] if y < len(self._lines) else (), self.rich_style, self.size.width)
