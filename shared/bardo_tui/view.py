"""The base classes of screens: tabs, key hints, loading in the background, and acting on the clade."""

import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, ClassVar, Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Static

from bardo import BardoError, Clade, Refused
from bardo.link import Link
from bardo.words import Styled, inert
from bardo_operations import events
from bardo_tui.base_app import BaseApp
from bardo_tui.document import Document, plain
from bardo_tui.forms import Field, Form, Values
from bardo_tui.rows import Column, Rows

D = TypeVar("D")
T = TypeVar("T")

BACK = Binding("escape", "app.pop_screen", "back")
_KEY_NAMES = {"escape": "Esc", "enter": "Enter", "space": "Space", "tab": "Tab", "slash": "/", "question_mark": "?"}


class View(Screen[None], Generic[D]):
    """`fetch` reads the screen's data on the backend's thread, and `show` draws it on the UI's."""

    app: BaseApp

    BINDINGS: ClassVar[list[Any]] = [Binding("tab", "app.next_window")]
    SLOW = False
    """Whether `fetch` may take so long that it needs a thread of its own."""
    SCOPED_CSS = False
    DEFAULT_CSS = """
    View > #tabs { height: 1; background: $panel; }
    View > #error { height: auto; max-height: 2; background: $error; color: $text; text-style: bold; }
    View > #title { height: auto; max-height: 3; padding: 0 1; }
    Page > #title { color: $text-accent; }
    #pane { height: 5; border-top: solid $panel; padding: 0 1; }
    Palace > #pane { height: 3; }
    Conflicts > #pane { height: 11; }
    View > #keys { height: auto; background: $panel; padding: 0 1; }
    View > VerticalScroll { height: 1fr; padding: 0 1; scrollbar-size-vertical: 1; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.data: D | None = None
        self.version: list[int] = []
        self.load_s = self.loaded_at = 0.0
        self._is_closed = False
        self._loads = 0
        self._put: dict[str, Document | Text] = {}
        self._parts = {
            name: Static(id=name, markup=False) for name in ("tabs", "error", "title", "pane", "page", "keys")
        }

    @property
    def clade(self) -> Clade:
        return self.app.backend.clade

    @property
    def link(self) -> Link:
        return self.app.backend.link

    @property
    def busy(self) -> bool:
        return self._loads > 0

    @abstractmethod
    def fetch(self) -> D: ...

    @abstractmethod
    def show(self, data: D) -> None: ...

    @abstractmethod
    def body(self) -> Iterable[Widget]: ...

    def compose(self) -> ComposeResult:
        self.redraw_frame()
        yield from (self._parts[name] for name in ("tabs", "error", "title"))
        yield from self.body()
        yield self._parts["keys"]

    def on_resize(self) -> None:
        self.redraw_frame()

    def on_screen_resume(self) -> None:
        if self._is_closed:
            self.close()
            return
        self.redraw_frame()
        # Loading starts after the first paint, since it competes with drawing for the interpreter lock.
        self._loads += 1
        self.call_after_refresh(lambda: self.run_worker(self._load()))

    def reload(self) -> None:
        self._loads += 1
        self.run_worker(self._load())

    def put(self, name: str, content: Document | Text) -> None:
        if self._put.get(name) != content:
            self._put[name] = content
            self._parts[name].update(content, layout=name not in ("tabs", "pane"))

    def close(self) -> None:
        """Also closes the screens above this one. If another window is open, it closes on the owner's return."""
        self._is_closed = True
        while self in self.app.screen_stack:
            self.app.pop_screen()

    def act(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """Runs `work` on the backend, gives `then` its result, and reloads. Text that `then` returns is shown."""

        async def run() -> None:
            try:
                result = await self.app.backend.run(work)
            except BardoError as error:
                self.app.tell(str(error), "error")
            else:
                self._finish(then(result))

        self.app.run_worker(run())

    def ask(
        self, question: str, fields: Sequence[Field], work: Callable[[Values], T], then: Callable[[T], object]
    ) -> None:
        """Like `act`, but `work` takes the values that the owner enters in a form."""
        self.app.push_screen(Form(question, fields, work, lambda result: self._finish(then(result))))

    def ask_text(self, question: str, field: Field, then: Callable[[str], object]) -> None:
        self.ask(question, [field], lambda values: values[field.name], then)

    def _finish(self, message: object) -> None:
        if isinstance(message, str):
            self.app.tell(message)
        if (view := top_view(self.app)) and not view.busy:
            view.reload()

    def redraw_frame(self) -> None:
        tabs = Text(" Bardo ", "bold")
        for number, name in enumerate(self.app.MODES, 1):
            here = name == self.app.current_mode
            tabs.append(
                f"[{number} {name.title()}]" if here else f" {number} {name.title()} ",
                "reverse" if here else "not bold",
            )
        tabs.append("? help  q quit ".rjust(max(0, self.app.size.width - len(tabs))), "dim not bold")
        self.put("tabs", tabs)
        self.put("error", plain(f" {self.app.connection_error}"))
        self._parts["error"].display = bool(self.app.connection_error)
        self.put("keys", Text("\n").join(self._key_lines()))

    def _key_lines(self) -> Iterator[Text]:
        line = Text()
        for binding in type(self).BINDINGS:
            if binding.description and self.check_action(binding.action.partition("(")[0], ()):
                key = binding.key_display or binding.key.partition(",")[0]
                hint = Text.assemble((_KEY_NAMES.get(key, key), "bold cyan"), f" {binding.description}  ")
                if len(line) + len(hint) > self.app.size.width:
                    yield line
                    line = Text()
                line += hint
        line.rstrip()
        yield line

    async def _load(self) -> None:
        began = time.monotonic()
        try:
            self.version, data = await self.app.backend.run(
                lambda: (events.version(self.link), self.fetch()), own_thread=self.SLOW
            )
        except Refused as error:
            self.app.tell(str(error), "error")
        except BardoError as error:
            self.app.connection_lost(error)
        else:
            self.data, self.load_s = data, time.monotonic() - began
            self.show(data)
            self.app.load_succeeded()
            # Which keys apply can depend on the data.
            self.redraw_frame()
        finally:
            self._loads, self.loaded_at = self._loads - 1, time.monotonic()


def top_view(app: BaseApp) -> View[Any] | None:
    """The topmost view, which a form may cover. None while that view is still being mounted."""
    view = next((screen for screen in reversed(app.screen_stack) if isinstance(screen, View)), None)
    return view if view and view.is_mounted else None


class ListView(View[D], Generic[D, T]):
    """A table of items, above a pane about the one under the cursor."""

    COLUMNS: ClassVar[list[Column]]
    KEY = "id"
    """The attribute that identifies an item, so that the cursor can stay on it when the list changes."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: Rows[T] = Rows(self.COLUMNS, self.cells, attrgetter(self.KEY))
        self.filter_text = ""

    @abstractmethod
    def cells(self, item: T, /) -> list[Styled]: ...

    @abstractmethod
    def about(self, item: T) -> Document: ...

    def body(self) -> Iterable[Widget]:
        return self.rows, self._parts["pane"]

    def fill(self, title: str | Text, items: Sequence[T], if_empty: str) -> None:
        self.put("title", plain(title, "bold") if isinstance(title, str) else title)
        self.rows.show(items, if_empty)

    def action_find(self, question: str) -> None:
        def narrow(text: str) -> None:
            self.filter_text = text.casefold()

        self.ask_text(question, Field("text", "nothing, for all", self.filter_text), narrow)

    def on_moved(self) -> None:
        item = self.rows.current
        self.put("pane", Document() if item is None else self.about(item))


class Page(View[D]):
    """One scrolling document."""

    BINDINGS = [BACK]

    @abstractmethod
    def document(self, data: D) -> tuple[str, Document]: ...

    def body(self) -> Iterable[Widget]:
        self.put("page", Text("Loading…"))
        return [VerticalScroll(self._parts["page"])]

    def show(self, data: D) -> None:
        title, document = self.document(data)
        self.put("title", Text(inert(title), "bold"))
        self.put("page", document)


class StaticPage(Page[Document]):
    """A document that has no keys of its own. It is made only once, since that may be slow."""

    BINDINGS = [BACK]
    SLOW = True

    def __init__(self, title: str, make: Callable[[], Document]) -> None:
        super().__init__()
        self._title, self._make = title, make

    def fetch(self) -> Document:
        return self.data or self._make()

    def document(self, data: Document) -> tuple[str, Document]:
        return self._title, data
