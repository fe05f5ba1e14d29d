"""The Library's bundles, and its conflicts."""

from typing import Any

from textual.binding import Binding

from bardo import Refused
from bardo.library import Resolution
from bardo.words import Styled, counted, share
from bardo_contracts.library import Bundle, Conflict, LibraryEntry
from bardo_contracts.library_requests import Shelf
from bardo_operations.library.wording import preview
from bardo_tui import entries, summoning
from bardo_tui.document import Document, plain
from bardo_tui.forms import Field, Values, ask
from bardo_tui.rows import Column, Rows
from bardo_tui.view import BACK, ListView, View


def add_to_bundle(view: View[Any], entry: str) -> None:
    library = view.source.clade.library

    def add(values: Values) -> Bundle:
        held = [bundle.versions[-1].entries for bundle in library.bundles().bundles if bundle.name == values["bundle"]]
        return library.save_bundle(values["bundle"], [*(held[0] if held else ()), entry])

    field = Field("bundle", "an existing name, or a new one")
    ask(view, "Add it to a bundle.", [field], add, lambda it: f"{it.name} holds {len(it.versions[-1].entries):,} now.")


class Bundles(ListView[Shelf, Bundle]):
    BINDINGS = [
        BACK,
        Binding("enter,e,E", "edit", "edit"),
        Binding("c,C", "clone", "clone"),
        Binding("s", "summon", "summon a golem with it"),
    ]

    def __init__(self) -> None:
        super().__init__()
        figures = [Column(title, 7, right=True) for title in ("version", "lessons", "held", "used")]
        self.rows = Rows([Column("bundle", 24, 2), Column("for", 14, 1), *figures], self._cells, lambda one: one.name)

    def fetch(self) -> Shelf:
        return self.source.clade.library.bundles()

    def show(self, data: Shelf) -> None:
        self.put(
            "title",
            plain(f"{counted(len(data.bundles), 'bundle')}: named sets of lessons to equip golems with", "bold"),
        )
        self.rows.show(data.bundles, "  None yet. Press a on a lesson in the Library to start one.")

    def about(self, item: Bundle) -> Document:
        page = Document().say(item.description or f"Made by the {item.created_by}.")
        if len(item.versions) > 1:
            old, new = (version.entries.keys() for version in item.versions[-2:])
            page.say(f"Its latest version added {len(new - old):,} and removed {len(old - new):,}.")
        return page

    def action_edit(self) -> None:
        if bundle := self.rows.current:
            self.app.push_screen(Members(bundle.name))

    def action_clone(self) -> None:
        if not (bundle := self.rows.current):
            return

        def clone(values: Values) -> Bundle:
            if any(other.name == values["name"] for other in self.rows.items):
                raise Refused("that name is taken")
            held = [*bundle.versions[-1].entries]
            return self.source.clade.library.save_bundle(values["name"], held, archetype=bundle.archetype)

        ask(self, f"Copy {bundle.name}.", [Field("name")], clone, lambda new: f"Saved the bundle {new.name}.")

    def action_summon(self) -> None:
        if bundle := self.rows.current:
            summoning.summon(self, bundle=bundle.name)

    def _cells(self, bundle: Bundle) -> list[Styled]:
        latest, known = bundle.versions[-1], self.data.entries if self.data else {}
        held = [known[name].validations > known[name].contradictions for name in latest.entries if name in known]
        counts = (f"{count:,}" for count in (latest.version, len(latest.entries)))
        rate = share(sum(held) / len(held) if held else None)
        return [bundle.name, bundle.archetype or "any", *counts, rate, f"{bundle.times_used:,}"]


class Members(ListView[Shelf, LibraryEntry]):
    BINDINGS = [BACK, Binding("d", "drop", "take it out of the bundle")]

    def __init__(self, bundle: str) -> None:
        super().__init__()
        columns = [Column("lesson", 40, 1), Column("kind", 10), Column("conf", 4)]
        self.rows = Rows(columns, lambda one: [one.content, one.category, f"{one.confidence:.2f}"], lambda one: one.id)
        self._bundle = bundle

    def fetch(self) -> Shelf:
        return self.source.clade.library.bundles(self._bundle)

    def show(self, data: Shelf) -> None:
        held = [data.entries[name] for name in data.bundles[0].versions[-1].entries if name in data.entries]
        self.put("title", plain(f"The bundle {self._bundle}: {counted(len(held), 'lesson')}", "bold"))
        self.rows.show(held, "  It is empty. Press a on a lesson in the Library to add it.")

    def about(self, item: LibraryEntry) -> Document:
        return entries.glance(item)

    def action_drop(self) -> None:
        if entry := self.rows.current:
            library = self.source.clade.library

            def drop() -> Bundle:
                held = library.bundles(self._bundle).bundles[0].versions[-1].entries
                return library.save_bundle(self._bundle, [name for name in held if name != entry.id])

            self.act(drop, lambda _: "Taken out. It stays in the Library.")


class Conflicts(ListView[Shelf, Conflict]):
    BINDINGS = [
        BACK,
        Binding("a,A", "settle('keep_first')", "keep A"),
        Binding("b,B", "settle('keep_second')", "keep B"),
        Binding("k,K", "settle('keep_both')", "keep both"),
        Binding("m,M", "settle('merge')", "merge"),
        Binding("d,D", "defer", "defer"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows = Rows([Column("A", 30, 1), Column("B", 30, 1), Column("why", 13)], self._cells, lambda one: one.id)

    def fetch(self) -> Shelf:
        return self.source.clade.library.conflicts()

    def show(self, data: Shelf) -> None:
        self.put(
            "title",
            plain(f"{counted(len(data.conflicts), 'conflict')}: lessons that may disagree, or be the same", "bold"),
        )
        self.rows.show(data.conflicts, "  There is nothing to settle.")

    def about(self, item: Conflict) -> Document:
        page = Document()
        for letter, entry in zip("AB", self._pair(item), strict=True):
            source = entry.origin.golem or "the owner"
            record = f"confidence {entry.confidence:.2f}, from {source}; {entries.record(entry)}"
            page.facts([(letter, preview(entry.content))]).say(f"  {record}\n", "dim")
        return page

    def action_settle(self, resolution: Resolution) -> None:
        if conflict := self.rows.current:
            resolve = self.source.clade.library.resolve
            self.act(lambda: resolve(conflict.id, resolution), lambda _: "Settled. Restoring an entry undoes it.")

    def action_defer(self) -> None:
        self.rows.action_move(1)

    def _pair(self, conflict: Conflict) -> list[LibraryEntry]:
        assert self.data
        return [self.data.entries[name] for name in conflict.entries]

    def _cells(self, conflict: Conflict) -> list[Styled]:
        return [*(entry.content for entry in self._pair(conflict)), conflict.why.replace("_", " ")]
