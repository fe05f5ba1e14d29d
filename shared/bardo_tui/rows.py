"""A table with a cursor. Unlike Textual's `DataTable`, it does no work for rows that are out of sight."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from rich.cells import cell_len, set_cell_size
from textual import events
from textual.binding import Binding
from textual.message import Message

from bardo.words import Styled, inert
from bardo_tui.lines import Line, Lines

T = TypeVar("T")

_FAR = 10**9
_CURSOR = "bold on #24476b"


class Column(NamedTuple):
    title: str
    width: int
    """For a column that grows, its smallest width."""
    grows: int = 0
    """Its share of the width that is left over."""
    right: bool = False


class Moved(Message):
    """The cursor is on another item, or its item has changed."""


class Rows(Lines, Generic[T]):
    BINDINGS = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home", f"move(-{_FAR})"),
        Binding("end", f"move({_FAR})"),
    ]

    def __init__(
        self, columns: Sequence[Column], cells: Callable[[T], Sequence[Styled]], key: Callable[[T], Hashable]
    ) -> None:
        super().__init__()
        self.items: Sequence[T] = ()
        self.cursor = 0
        self._columns, self._cells, self._key = columns, cells, key
        self._top, self._empty = 0, "Loading…"

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[T], empty: str = "") -> None:
        """The cursor stays on its item, so that a reload cannot make a key act on a different one."""
        held = self._key(self.items[self.cursor]) if self.items else None
        self.items, self._empty = items, empty
        self.go_to(next((place for place, item in enumerate(items) if self._key(item) == held), self.cursor))

    def go_to(self, place: int) -> None:
        self.cursor = max(0, min(place, len(self.items) - 1))
        self.redraw()
        self.post_message(Moved())

    def action_move(self, rows: int) -> None:
        self.go_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 2))

    def on_click(self, event: events.Click) -> None:
        self.go_to(self._top + event.y - 1)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(3)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-3)

    def lines(self) -> list[Line]:
        if not self.items:
            return [(), *(((inert(line), ""),) for line in self._empty.split("\n"))]
        room = max(1, self.size.height - 1)
        self._top = max(0, self.cursor - room + 1, min(self._top, self.cursor, len(self.items) - room))
        lines = [self._line(" ", [column.title for column in self._columns], "dim underline")]
        for place, item in enumerate(self.items[self._top : self._top + room], self._top):
            here = place == self.cursor
            lines.append(self._line("▸" if here else " ", self._cells(item), _CURSOR * here))
        return lines

    def _line(self, mark: str, cells: Sequence[Styled], style: str) -> Line:
        spare = max(0, self.size.width - sum(column.width + 1 for column in self._columns))
        shares, runs = sum(column.grows for column in self._columns) or 1, list[tuple[str, str]]()
        for column, cell in zip(self._columns, cells, strict=True):
            text, own = (cell, "") if isinstance(cell, str) else cell
            width = column.width + spare * column.grows // shares
            text = inert(text[: 2 * width].replace("\n", " "))
            room = width - cell_len(text)
            text = f"{set_cell_size(text, width - 1)}…" if room < 0 else " " * room * column.right + text
            own = own.replace("dim", "") if style == _CURSOR else own
            runs.append((f"{' ' if runs else mark}{set_cell_size(text, width)}", f"{own} {style}"))
        return (*runs, (" " * len(self._columns), style))
