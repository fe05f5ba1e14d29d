"""Asks the owner for a few values, or for a yes."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, NamedTuple, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Label, Static

from bardo import BardoError
from bardo.words import inert
from bardo_contracts.limits import MAX_NOTE_CHARS
from bardo_tui.base_app import BaseApp
from bardo_tui.document import plain

T = TypeVar("T")
Values = dict[str, str]


class Field(NamedTuple):
    name: str
    hint: str = ""
    value: str = ""


class Form(ModalScreen[None], Generic[T]):
    """Runs `work` on the backend and gives `then` the result. If it is refused, the form says why and stays open."""

    app: BaseApp

    BINDINGS = [
        Binding("escape", "cancel"),
        Binding("enter", "submit", priority=True),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]
    DEFAULT_CSS = """
    Form { align: center middle; }
    Form > Vertical { width: 76; max-width: 100%; height: auto; }
    Form > Vertical { border: round $primary; padding: 0 1; background: $surface; }
    Form Horizontal { height: 1; }
    Form Label { width: 13; }
    Form Input { width: 1fr; }
    Form Static { max-height: 6; }
    Form #question { margin-bottom: 1; }
    Form #refusal { color: $text-error; text-style: bold; }
    """

    def __init__(
        self, question: str, fields: Sequence[Field], work: Callable[[Values], T], then: Callable[[T], None]
    ) -> None:
        super().__init__()
        self._question, self._fields, self._work, self._then = question, fields, work, then
        self._job: Future[T] | None = None

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Static(plain(self._question, "bold"), id="question")
            for field in self._fields:
                entry = Input(inert(field.value), field.hint, name=field.name, compact=True, max_length=MAX_NOTE_CHARS)
                yield Horizontal(Label(field.name.capitalize()), entry)
            yield Static(id="refusal")
            moving = "↑↓ move  " * (len(self._fields) > 1)
            yield Static(plain(f"{moving}Enter {'go on' if self._fields else 'yes'}  Esc cancel", "dim"))

    def action_submit(self) -> None:
        if not self._job:
            values = {str(entry.name): entry.value.strip() for entry in self.query(Input)}
            self._job = self.app.backend.start(lambda: self._work(values))
            self._say("Working…")
            self.app.run_worker(self._finish(self._job))

    def action_cancel(self) -> None:
        if self._job and not self._job.cancel():
            self._say("It is too late to cancel. Working…")
        else:
            self.dismiss()

    def _say(self, text: str) -> None:
        self.query_one("#refusal", Static).update(plain(text))

    async def _finish(self, job: Future[T]) -> None:
        try:
            result = await asyncio.wrap_future(job)
        except BardoError as error:
            self._job = None
            return self._say(str(error))
        await self.app.pop_screen()
        return self._then(result)
