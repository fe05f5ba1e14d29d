"""Pairs of Library entries that may disagree or be the same, for the owner to settle."""

from textual.binding import Binding

from bardo.library import Resolution
from bardo.words import Styled, counted
from bardo_contracts.library import Conflict, LibraryEntry
from bardo_contracts.library_requests import Shelf
from bardo_operations.library.wording import preview
from bardo_tui import entries
from bardo_tui.document import Document
from bardo_tui.rows import Column
from bardo_tui.view import BACK, ListView


class Conflicts(ListView[Shelf, Conflict]):
    BINDINGS = [
        BACK,
        Binding("a,A", "settle('keep_first')", "keep A"),
        Binding("b,B", "settle('keep_second')", "keep B"),
        Binding("k,K", "settle('keep_both')", "keep both"),
        Binding("m,M", "settle('merge')", "merge"),
        Binding("d,D", "defer", "defer"),
    ]
    COLUMNS = [Column("A", 30, 1), Column("B", 30, 1), Column("why", 13)]

    def fetch(self) -> Shelf:
        return self.clade.library.conflicts()

    def show(self, data: Shelf) -> None:
        title = f"{counted(len(data.conflicts), 'conflict')}: lessons that may disagree, or be the same"
        self.fill(title, data.conflicts, "  There is nothing to settle.")

    def about(self, item: Conflict) -> Document:
        page = Document()
        for letter, entry in zip("AB", self._pair(item), strict=True):
            source = entry.origin.golem or "the owner"
            record = f"confidence {entry.confidence:.2f}, from {source}; {entries.record(entry)}"
            page.facts([(letter, preview(entry.content))]).say(f"  {record}\n", "dim")
        return page

    def action_settle(self, resolution: Resolution) -> None:
        if conflict := self.rows.current:
            resolve = self.clade.library.resolve
            self.act(lambda: resolve(conflict.id, resolution), lambda _: "Settled. Restoring an entry undoes it.")

    def action_defer(self) -> None:
        self.rows.action_move(1)

    def _pair(self, conflict: Conflict) -> list[LibraryEntry]:
        assert self.data
        return [self.data.entries[name] for name in conflict.entries]

    def cells(self, conflict: Conflict) -> list[Styled]:
        why = conflict.why.replace("_", " ")
        if conflict.newer:
            why = "A disputes B" if conflict.newer == conflict.entries[0] else "B disputes A"
        return [*(entry.content for entry in self._pair(conflict)), why]
