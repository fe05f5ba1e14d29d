"""A golem's mind: its mood, and the lessons that it holds."""

from typing import NamedTuple

from textual.binding import Binding

from bardo import GolemStatus, Memory, Mood
from bardo.words import Styled, counted
from bardo_contracts.curator import Grimoire
from bardo_contracts.library_requests import Admitted
from bardo_contracts.playbook import in_play
from bardo_operations.golems import in_library
from bardo_tui import dreams, entries
from bardo_tui.document import STYLES, Document, kind, plain
from bardo_tui.palace.screen import Palace
from bardo_tui.rows import Column
from bardo_tui.view import BACK, ListView, StaticPage

_MOST_PLAYED = 200


class Contents(NamedTuple):
    status: GolemStatus
    grimoire: Grimoire
    mood: Mood | None
    in_library: set[str]


class Mind(ListView[Contents, Memory]):
    BINDINGS = [
        BACK,
        Binding("enter", "read", "read"),
        Binding("space", "mark", "mark"),
        Binding("e", "export", "export"),
        Binding("E", "export_all", "export all"),
        Binding("b", "playbook", "playbook"),
        Binding("d", "dreams", "dreams"),
        Binding("P,p", "palace", "palace"),
    ]
    COLUMNS = [
        Column("", 1),
        Column("lesson", 28, 1),
        Column("kind", 10),
        Column("conf", 4),
        Column("tests", 7),
        Column("status", 11),
        Column("Library", 7),
    ]

    def __init__(self, golem: str) -> None:
        super().__init__()
        self._golem, self._marked = golem, set[str]()

    def fetch(self) -> Contents:
        golem = self.clade.attach(self._golem)
        status, grimoire = golem.status(), golem.grimoire()
        mood = golem.mood() if golem.birth.settings.affect.enabled and not status.death else None
        return Contents(status, grimoire, mood, in_library(self.link, [memory.id for memory in grimoire.memories]))

    def show(self, data: Contents) -> None:
        memories = sorted(data.grimoire.memories, key=lambda memory: (memory.status != "active", -memory.confidence))
        active = sum(memory.status == "active" for memory in memories)
        title = plain(f"The mind of {self._golem}: {counted(len(memories), 'lesson')}, {active:,} active", "bold")
        title.append(". Exports go to the Library." * bool(memories), "dim not bold")
        if mood := data.mood:
            title.append(plain(f"\n{mood.context.splitlines()[0]}, exploration {mood.exploration:.2f}", "not bold"))
        if (asked := data.grimoire.reflection) and not data.status.death:
            title.append(plain(f"\nIt was asked to reflect at tick {asked.tick}, and has not.", "yellow not bold"))
        self.fill(title, memories, "  It has recorded no lessons. An agent records one with golem.learn(text).")

    def about(self, item: Memory) -> Document:
        return entries.glance(item)

    def action_read(self) -> None:
        if memory := self.rows.current:
            self.app.push_screen(StaticPage(f"{memory.id}, held by {self._golem}", lambda: entries.whole(memory)))

    def action_mark(self) -> None:
        if memory := self.rows.current:
            self._marked ^= {memory.id}
            self.rows.action_move(1)

    def action_export(self) -> None:
        if memory := self.rows.current:
            chosen = sorted(self._marked or [memory.id])
            self.act(lambda: self.clade.library.pull(self._golem, chosen), self._exported)

    def action_export_all(self) -> None:
        self.act(lambda: self.clade.library.pull(self._golem), self._exported)

    def action_playbook(self) -> None:
        if data := self.data:
            played = sorted(filter(in_play, data.grimoire.memories), key=lambda memory: -memory.confidence)
            page = Document().facts(
                (f"{one.confidence:.2f} {one.category}", one.content) for one in played[:_MOST_PLAYED]
            )
            title = f"{self._golem} acts on {counted(len(played), 'lesson')}, the most trusted first"
            self.app.push_screen(StaticPage(title, lambda: page))

    def action_dreams(self) -> None:
        self.app.push_screen(dreams.Journal(self._golem))

    def action_palace(self) -> None:
        self.app.push_screen(Palace(self._golem))

    def _exported(self, admitted: Admitted) -> str:
        self._marked.clear()
        return entries.admission(admitted)

    def cells(self, memory: Memory) -> list[Styled]:
        return [
            "✓" if memory.id in self._marked else "+" * memory.bloodstain,
            (memory.content, "dim" * (memory.status != "active")),
            kind(memory.category),
            f"{memory.confidence:.2f}",
            f"+{memory.validations} -{memory.contradictions}",
            (memory.status, STYLES.get(memory.status, "dim")),
            "yes" if self.data and memory.id in self.data.in_library else "",
        ]
