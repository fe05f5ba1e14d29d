"""The Library's bundles: named sets of lessons to equip golems with."""

from typing import Any

from textual.binding import Binding

from bardo import Refused
from bardo.words import Styled, counted, share
from bardo_contracts.library import Bundle, LibraryEntry
from bardo_contracts.library_requests import Shelf
from bardo_operations.library.bundles import add_entry, read_bundle, remove_entry
from bardo_tui import entries, summoning
from bardo_tui.document import Document
from bardo_tui.forms import Field, Values
from bardo_tui.rows import Column
from bardo_tui.view import BACK, ListView, View


def add_to_bundle(view: View[Any], entry: str) -> None:
    def add(values: Values) -> Bundle:
        return add_entry(view.link, values["bundle"], entry)

    field = Field("bundle", "an existing name, or a new one")
    view.ask("Add it to a bundle.", [field], add, lambda it: f"{it.name} holds {len(it.versions[-1].entries):,} now.")


class Bundles(ListView[Shelf, Bundle]):
    BINDINGS = [
        BACK,
        Binding("enter,e,E", "edit", "edit"),
        Binding("c,C", "clone", "clone"),
        Binding("s", "summon", "summon a golem with it"),
    ]
    COLUMNS = [
        Column("bundle", 24, 2),
        Column("for", 14, 1),
        *(Column(title, 7, right=True) for title in ("version", "lessons", "held", "used")),
    ]
    KEY = "name"

    def fetch(self) -> Shelf:
        return self.clade.library.bundles()

    def show(self, data: Shelf) -> None:
        title = f"{counted(len(data.bundles), 'bundle')}: named sets of lessons to equip golems with"
        self.fill(title, data.bundles, "  None yet. Press a on a lesson in the Library to start one.")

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
            return self.clade.library.save_bundle(values["name"], held, archetype=bundle.archetype)

        self.ask(f"Copy {bundle.name}.", [Field("name")], clone, lambda new: f"Saved the bundle {new.name}.")

    def action_summon(self) -> None:
        if bundle := self.rows.current:
            summoning.summon(self, bundle=bundle.name)

    def cells(self, bundle: Bundle) -> list[Styled]:
        latest, known = bundle.versions[-1], self.data.entries if self.data else {}
        held = [known[name].validations > known[name].contradictions for name in latest.entries if name in known]
        counts = (f"{count:,}" for count in (latest.version, len(latest.entries)))
        rate = share(sum(held) / len(held) if held else None)
        return [bundle.name, bundle.archetype or "any", *counts, rate, f"{bundle.times_used:,}"]


class Members(ListView[list[LibraryEntry], LibraryEntry]):
    BINDINGS = [BACK, Binding("d", "drop", "take it out of the bundle")]
    COLUMNS = [Column("lesson", 40, 1), Column("kind", 10), Column("conf", 4)]

    def __init__(self, bundle: str) -> None:
        super().__init__()
        self._bundle = bundle

    def cells(self, item: LibraryEntry) -> list[Styled]:
        return [item.content, item.category, f"{item.confidence:.2f}"]

    def fetch(self) -> list[LibraryEntry]:
        return read_bundle(self.link, self._bundle).entries

    def show(self, data: list[LibraryEntry]) -> None:
        title = f"The bundle {self._bundle}: {counted(len(data), 'lesson')}"
        self.fill(title, data, "  It is empty. Press a on a lesson in the Library to add it.")

    def about(self, item: LibraryEntry) -> Document:
        return entries.glance(item)

    def action_drop(self) -> None:
        if entry := self.rows.current:
            self.act(
                lambda: remove_entry(self.link, self._bundle, entry.id), lambda _: "Taken out. It stays in the Library."
            )
