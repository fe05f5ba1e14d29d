"""Chooses what a newborn gets from the Library, in three tiers."""

from collections.abc import Callable
from typing import NamedTuple

from textual.binding import Binding

from bardo import BardoError, Birth, Equip, Refused
from bardo.words import Styled, counted
from bardo_contracts.knowledge import Entry
from bardo_contracts.library import Loadout
from bardo_tui import entries
from bardo_tui.document import Document, kind, plain
from bardo_tui.forms import Field, Values
from bardo_tui.rows import Column
from bardo_tui.view import BACK, ListView

_TIERS = {"essential": "bold green", "recommended": "cyan", "optional": "dim"}


class Newborn(NamedTuple):
    name: str
    archetype: str
    strategy: str
    predecessor: Birth | None
    give_birth: Callable[[Equip | bool], str]


class Option(NamedTuple):
    entry: Entry
    tier: str
    why: str


class Equipping(ListView[Loadout, Option]):
    """The Library picks the lessons. This screen edits the `Equip` request and shows what it would give."""

    BINDINGS = [
        BACK,
        Binding("enter", "create(True)", "create the golem"),
        Binding("space", "toggle_entry", "toggle"),
        Binding("slash,a,A", "search", "add from Library"),
        Binding("b", "bundle", "add a bundle"),
        Binding("t", "budget", "token budget"),
        Binding("s,S", "save", "save as bundle"),
        Binding("n", "create(False)", "create it with nothing"),
    ]
    COLUMNS = [
        Column("", 3),
        Column("tier", 11),
        Column("lesson", 32, 1),
        Column("kind", 10),
        Column("conf", 4),
        Column("held", 4, right=True),
        Column("gain", 5, right=True),
    ]
    KEY = "entry.id"

    def __init__(self, newborn: Newborn, wish: Equip) -> None:
        super().__init__()
        self._newborn, self._wish = newborn, wish
        self._options: dict[str, Option] = {}
        self._chosen: set[str] = set()
        self._creating = False

    def fetch(self) -> Loadout:
        newborn, dead = self._newborn, self._newborn.predecessor
        return self.clade.library.recommend(
            newborn.archetype,
            newborn.strategy,
            lineage=dead.lineage if dead else newborn.name,
            predecessor=dead.golem if dead else None,
            wish=self._wish,
        )

    def show(self, data: Loadout) -> None:
        self._chosen = {pick.entry.id for pick in data.chosen}
        for pick in (*data.chosen, *data.optional):
            self._options.setdefault(pick.entry.id, Option(pick.entry, pick.tier, pick.why))
        options = sorted(self._options.values(), key=lambda option: list(_TIERS).index(option.tier))
        tiers = [option.tier for option in options if option.entry.id in self._chosen]
        summary = ", ".join(f"{tiers.count(tier):,} {tier}" for tier in _TIERS)
        title = plain(f"Equip {self._newborn.name}: {len(tiers):,} of {counted(len(options), 'lesson')} chosen", "bold")
        title.append(plain(f"\n{summary}; {data.tokens:,} of {data.budget_tokens:,} tokens", "not bold"))
        notes = {"did not fit": len(data.cut), "pairs of them conflict": len(data.tensions)}
        title.append("".join(f"; {count:,} {note}" for note, count in notes.items() if count), "yellow not bold")
        self.fill(title, options, "  The Library has nothing to recommend for it. Press Enter to create it.")

    def about(self, item: Option) -> Document:
        return entries.glance(item.entry).say(f"{item.tier.capitalize()}: {item.why}", "italic")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self._creating

    def action_toggle_entry(self) -> None:
        if not (option := self.rows.current):
            return None
        name, wish = option.entry.id, self._wish
        if name in self._chosen and option.tier == "essential":
            return self.app.tell("An essential lesson is always given. Press n to give nothing at all.")
        self._chosen ^= {name}
        include, exclude = ([one for one in names if one != name] for names in (wish.include, wish.exclude))
        (include if name in self._chosen else exclude).append(name)
        self._wish = wish.model_copy(update={"include": include, "exclude": exclude})
        self.rows.redraw()
        return self.reload()

    def action_search(self) -> None:
        def offer(found: list[Option]) -> str:
            self._options = {option.entry.id: option for option in found} | self._options
            if self.data and found:
                self.show(self.data)
                self.rows.go_to([option.entry.id for option in self.rows.items].index(found[0].entry.id))
            return f"Found {counted(len(found), 'lesson')}." + " Space chooses one." * bool(found)

        def search(values: Values) -> list[Option]:
            found = self.clade.library.search(values["words"], statuses=["active"])
            return [Option(entry, "optional", "you searched for it") for entry in found.entries]

        self.ask("Search the Library for more.", [Field("words")], search, offer)

    def action_bundle(self) -> None:
        def check(values: Values) -> dict[str, object]:
            names = [bundle.name for bundle in self.clade.library.bundles().bundles]
            if values["bundle"] and values["bundle"] not in names:
                raise Refused(f"the bundles are: {', '.join(names[:20]) or 'none yet'}")
            return {"bundle": values["bundle"] or None}

        field = Field("bundle", "its name", self._wish.bundle or "")
        self.ask("Add every lesson of a bundle.", [field], check, self._change)

    def action_budget(self) -> None:
        def check(values: Values) -> dict[str, object]:
            return {"budget_tokens": Equip.checked(budget_tokens=values["tokens"].replace(",", "")).budget_tokens}

        self.ask("How much may it be given?", [Field("tokens", "", str(self._wish.budget_tokens))], check, self._change)

    def action_save(self) -> None:
        library, chosen = self.clade.library, sorted(self._chosen)
        self.ask(
            f"Save these {len(chosen):,} as a bundle.",
            [Field("name")],
            lambda values: library.save_bundle(values["name"], chosen, archetype=self._newborn.archetype),
            lambda bundle: f"Saved the bundle {bundle.name}.",
        )

    def action_create(self, equipped: bool) -> None:
        equip = self._wish if equipped else False

        async def create() -> None:
            try:
                said = await self.app.backend.run(lambda: self._newborn.give_birth(equip))
            except BardoError as error:
                self._creating = False
                return self.app.tell(str(error), "error")
            self.close()
            return self.app.tell(said)

        self._creating = True
        self.app.run_worker(create())

    def _change(self, changes: dict[str, object]) -> None:
        self._wish = self._wish.model_copy(update=changes)
        self.reload()

    def cells(self, option: Option) -> list[Styled]:
        entry, chosen = option.entry, option.entry.id in self._chosen
        return [
            "[x]" if chosen else "[ ]",
            (option.tier, _TIERS[option.tier]),
            ("+ " * entry.bloodstain + entry.content, "dim" * (not chosen)),
            kind(entry.category),
            f"{entry.confidence:.2f}",
            f"{entry.validations:,}",
            f"{entry.gain:+.0f}" if entry.citations else "",
        ]
