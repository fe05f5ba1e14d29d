"""What screens need from the app. It is apart from `app.py` because that module imports the screens."""

from collections.abc import Callable
from datetime import datetime

from textual.app import App
from textual.notifications import SeverityLevel
from textual.reactive import var

from bardo import BardoError, Unavailable
from bardo.words import inert
from bardo_tui.backend import Backend


class BaseApp(App[None]):
    connection_error = var("", init=False)
    """Why the clade cannot be read. It is empty while it can."""

    def __init__(self, backend: Backend, opened: Callable[[], None] | None = None) -> None:
        """`opened` is called once, when the first screen has shown its data."""
        super().__init__()
        self.backend, self._opened = backend, opened
        self.last_answer_at = datetime.now().astimezone()

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        """Shows a notification. Markup and escapes in `text` stay text."""
        self.notify(inert(text), severity=severity, markup=False, timeout=4 if severity == "information" else 8)

    def connection_lost(self, error: BardoError) -> None:
        since = f"No answer since {self.last_answer_at:%H:%M:%S}, so this may be out of date. Trying again. "
        self.connection_error = f"{since * isinstance(error, Unavailable)}{error}"

    def load_succeeded(self) -> None:
        self.last_answer_at, self.connection_error = datetime.now().astimezone(), ""
        if opened := self._opened:
            self._opened = None
            opened()
