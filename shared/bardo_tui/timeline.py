"""Steps through history, and rebuilds the clade as it was at any step."""

from textual.binding import Binding

from bardo import GolemStatus, words
from bardo.words import Styled, counted
from bardo_operations.timeline import MOST_MOMENTS, History, Moment
from bardo_tui import clade
from bardo_tui.document import RED, STYLES, Document, plain
from bardo_tui.forms import Field, ask_text
from bardo_tui.rows import Column, Rows
from bardo_tui.view import BACK, ListView

_COLUMNS = [
    Column("recorded", 11),
    Column("golem", 13, 1),
    Column("tick", 7, right=True),
    Column("what happened", 40, 4),
]
_STAGES = ("healthy", "warning", "senescent", "dead")


def _cells(moment: Moment) -> list[Styled]:
    style = RED if moment.state == "dead" else STYLES.get(moment.state, "")
    return [(f"{moment.at.astimezone():%m-%d %H:%M}", "dim"), moment.golem, moment.tick, (moment.text, style)]


class Window(ListView[list[Moment], Moment]):
    BINDINGS = [
        Binding("left", "death(-1)", "previous death", key_display="←"),
        Binding("right", "death(1)", "next death", key_display="→"),
        Binding("enter", "replay", "the clade as it was then"),
        Binding("slash", "filter", "find"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows = Rows(_COLUMNS, _cells, lambda moment: moment.event)
        self._history: History | None = None
        self._filter = ""

    def fetch(self) -> list[Moment]:
        self._history = self._history or History(self.source.link)
        return self._history.read()

    def show(self, data: list[Moment]) -> None:
        following = self.rows.cursor >= len(self.rows.items) - 1
        shown = [one for one in data if self._filter in f"{one.golem} {one.text}".casefold()] if self._filter else data
        count = (
            f"The latest {MOST_MOMENTS:,} turning points"
            if len(data) == MOST_MOMENTS
            else counted(len(data), "turning point")
        )
        self.put(
            "title", plain(f"{count}, the oldest first" + f"; showing {self._filter!r}" * bool(self._filter), "bold")
        )
        self.rows.show(shown, "  Nothing matches." if data else "  Nothing has happened yet.")
        if following:
            self.rows.go_to(len(shown))

    def about(self, item: Moment) -> Document:
        stages = ", ".join(f"{item.stages[stage]:,} {stage}" for stage in _STAGES if stage in item.stages)
        step = f"Step {self.rows.cursor + 1:,} of {len(self.rows.items):,}, {item.event}. The clade then: {stages}."
        return Document().say(f"{item.golem} {item.text}".strip(), "bold").say(step)

    def action_death(self, step: int) -> None:
        items = self.rows.items
        places = range(self.rows.cursor + step, len(items) if step > 0 else -1, step)
        self.rows.go_to(next((place for place in places if items[place].state == "dead"), self.rows.cursor))

    def action_filter(self) -> None:
        def narrow(text: str) -> None:
            self._filter = text.casefold()

        ask_text(self, "Show only steps that mention:", Field("text", "nothing, for all", self._filter), narrow)

    def action_replay(self) -> None:
        if moment := self.rows.current:
            self.app.push_screen(Then(moment))


class Then(ListView[list[GolemStatus], GolemStatus]):
    """The clade, rebuilt from the reports that had arrived by some moment."""

    BINDINGS = [BACK]
    SLOW = True

    def __init__(self, moment: Moment) -> None:
        super().__init__()
        self.rows = Rows(clade.COLUMNS, clade.cells, lambda golem: golem.id)
        self._moment = moment

    def fetch(self) -> list[GolemStatus]:
        from bardo_sandbox.cut import Cut
        from bardo_sandbox.what_if import replay

        if self.data is not None:
            return self.data
        found = replay(self.source.link, self.source.place.known_key(), Cut(recorded=self._moment.at), {})
        return sorted(found.golems, key=words.urgency)

    def show(self, data: list[GolemStatus]) -> None:
        at = f"{self._moment.at.astimezone():%Y-%m-%d %H:%M:%S}"
        self.put("title", plain(f"Rebuilt from the reports up to {at} ({self._moment.event})", "bold yellow"))
        self.rows.show(data, "  No golem's life had begun by then.")

    def about(self, item: GolemStatus) -> Document:
        return Document().say(f"{item.id}, after {counted(item.ticks, 'tick')}: {item.reason}")
