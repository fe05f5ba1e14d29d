"""One room from within, in five tabs."""

from rich.text import Text
from textual.binding import Binding

from bardo_contracts.knowledge import Entry
from bardo_contracts.library import LibraryEntry
from bardo_contracts.library_requests import Detail
from bardo_tui.document import Document
from bardo_tui.entries import PARTS
from bardo_tui.view import BACK, Page

EntryAndDetail = tuple[Entry, Detail | None]


class Inside(Page[EntryAndDetail]):
    BINDINGS = [
        BACK,
        Binding("right,tab", "turn(1)", "other tabs", key_display="← →", priority=True),
        Binding("left", "turn(-1)", priority=True),
    ]

    def __init__(self, entry: Entry) -> None:
        super().__init__()
        self._entry, self._tab = entry, 0

    def fetch(self) -> EntryAndDetail:
        detail = self.clade.library.show(self._entry.id) if isinstance(self._entry, LibraryEntry) else None
        return detail.entry if detail else self._entry, detail

    def document(self, data: EntryAndDetail) -> tuple[str, Document]:
        page = Document().say("")
        list(PARTS.values())[self._tab](page, *data)
        return "", page

    def show(self, data: EntryAndDetail) -> None:
        super().show(data)
        tabs = (
            Text(f"[{name}]", "reverse") if tab == self._tab else Text(f" {name} ") for tab, name in enumerate(PARTS)
        )
        self.put("title", Text(" ").join(tabs))

    def action_turn(self, step: int) -> None:
        self._tab = (self._tab + step) % len(PARTS)
        if self.data:
            self.show(self.data)
