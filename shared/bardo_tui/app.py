"""The console: five windows, and the watch that keeps the open one current."""

import asyncio
import time
from collections.abc import Callable
from datetime import datetime
from importlib import import_module
from typing import Any, Literal

from textual.app import App
from textual.binding import Binding
from textual.screen import Screen

from bardo import BardoError, Unavailable
from bardo.words import inert
from bardo_tui.document import Document
from bardo_tui.source import Source
from bardo_tui.view import WINDOWS, Sheet, View

POLL_S = 1.0
_ANYWAY_S = 60.0
_RESTS_PER_LOAD, _LONGEST_REST_S = 2, 20.0
_WORDS = {
    "golem": "An agent under watch. A clade is all of yours.",
    "tick": "One prediction, with its outcome.",
    "fitness": "From 0 to 1: whether it still keeps up with a naive forecaster and with its own best. 0.5 is par.",
    "vitality": "Fitness, funds and age together. A senescent golem dies when it falls under 0.1.",
    "declining": "Its accuracy is provably below its own earlier level, or a death has been advised.",
    "warning": "It is unfit, and its grace is running out.",
    "senescent": "Its grace is used up. Unless it recovers, it will die.",
    "awaits you": "It is dead, and you have not yet chosen what follows.",
    "testament": "What a dead golem leaves: a reflection, and its best lessons.",
    "Library": "Lessons that outlive golems. + marks one that came through a death: a bloodstain.",
    "palace": "Lessons as rooms. Walls show confidence, colour the emotion, and fog how long ago it was tested.",
}
_KEYS = {
    "1 to 5, Tab": "Change window",
    "↑ ↓ PgUp PgDn": "Move, as do Home, End and the mouse",
    "Esc": "Go back",
    "the rest": "Each screen lists its own at the bottom",
}


def _window(name: str) -> Callable[[], Screen[Any]]:
    return lambda: import_module(f"bardo_tui.{name}").Window()


def _load_screens() -> None:
    """After the start and before the first key, so that neither waits for it."""
    for name in (*WINDOWS, "death", "mind", "palace.screen"):
        import_module(f"bardo_tui.{name}")


class Console(App[None]):
    ENABLE_COMMAND_PALETTE = False
    TITLE = "Bardo"
    MODES = {name: _window(name) for name in WINDOWS}
    DEFAULT_MODE = WINDOWS[0]
    CSS = "ToastRack { margin-bottom: 2; }"
    BINDINGS = [
        *(Binding(str(number), f"switch_mode('{name}')") for number, name in enumerate(WINDOWS, 1)),
        Binding("question_mark", "help"),
        Binding("q,ctrl+c", "quit"),
    ]

    def __init__(self, source: Source, opened: Callable[[], None] | None = None) -> None:
        super().__init__()
        self.source = source
        self.trouble = ""
        self._opened = opened
        self._heard_at = datetime.now().astimezone()

    @property
    def view(self) -> View[Any] | None:
        """The topmost, which a form may cover."""
        return next((screen for screen in reversed(self.screen_stack) if isinstance(screen, View)), None)

    def on_mount(self) -> None:
        self.set_timer(POLL_S, lambda: self.run_worker(self._watch(), group="watch"))

    def delay_update(self, delay: float = 0.005) -> None:
        """Textual holds back 50 ms at each change of window, which is half of what a key may take."""
        super().delay_update(delay)

    def tell(self, text: str, severity: Literal["information", "warning", "error"] = "information") -> None:
        self.notify(inert(text), severity=severity, markup=False, timeout=4 if severity == "information" else 8)

    def close(self, view: View[Any]) -> None:
        """With whatever has been opened above it. The owner may have gone to another window meanwhile."""
        view.finished = True
        while view in self.screen_stack:
            self.pop_screen()

    def reload(self) -> None:
        if (view := self.view) and view.is_mounted and not view.busy:
            view.reload()

    def lose_touch(self, error: BardoError) -> None:
        since = f"No answer since {self._heard_at:%H:%M:%S}, so this may be out of date. Trying again. "
        self._set_trouble(f"{since * isinstance(error, Unavailable)}{error}")

    def regain_touch(self) -> None:
        self._heard_at = datetime.now().astimezone()
        self._set_trouble("")
        if opened := self._opened:
            self._opened = None
            opened()

    def action_next_window(self) -> None:
        self.switch_mode(WINDOWS[(WINDOWS.index(self.current_mode) + 1) % len(WINDOWS)])

    def action_help(self) -> None:
        page = Document().heading("Keys").facts(_KEYS.items()).heading("Words").facts(_WORDS.items())
        self.push_screen(Sheet("Help", lambda: page))

    def _set_trouble(self, trouble: str) -> None:
        self.trouble = trouble
        if (view := self.view) and view.is_mounted:
            view.redraw_frame()

    def _is_due(self, view: View[Any], version: list[int]) -> bool:
        """Silence comes with no event, so a screen is also reloaded now and then. A slow one rests in between."""
        waited = time.monotonic() - view.loaded_at
        changed = version != view.version or bool(self.trouble) or waited > _ANYWAY_S
        return changed and waited >= min(_LONGEST_REST_S, _RESTS_PER_LOAD * view.load_s)

    async def _watch(self) -> None:
        await self.source.run(_load_screens)
        while True:
            try:
                version = await self.source.run(self.source.version)
            except BardoError as error:
                self.lose_touch(error)
            else:
                self._heard_at = datetime.now().astimezone()
                if self.view and self._is_due(self.view, version):
                    self.reload()
            await asyncio.sleep(POLL_S)
