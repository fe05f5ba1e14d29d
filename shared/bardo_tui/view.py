"""What every screen shares: the tabs, the keys, loading in the background, and living without the fleet."""

import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Static

from bardo import BardoError, Refused
from bardo.words import inert
from bardo_tui.document import Document, plain
from bardo_tui.rows import Rows
from bardo_tui.source import Source

if TYPE_CHECKING:
    from bardo_tui.app import Console

D = TypeVar("D")
T = TypeVar("T")

WINDOWS = ("clade", "library", "lineages", "rules", "timeline")
BACK = Binding("escape", "app.pop_screen", "back")
_KEY_NAMES = {"escape": "Esc", "enter": "Enter", "space": "Space", "tab": "Tab", "slash": "/", "question_mark": "?"}


class View(Screen[None], Generic[D]):
    """`fetch` runs on the source's thread, and `show` on the screen's."""

    BINDINGS: ClassVar[list[Any]] = [Binding("tab", "app.next_window")]
    SLOW = False
    SCOPED_CSS = False
    DEFAULT_CSS = """
    View > #tabs { height: 1; background: $panel; }
    View > #trouble { height: auto; max-height: 2; background: $error; color: $text; text-style: bold; }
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
        self.finished = False
        self._loads = 0
        self._put: dict[str, Document | Text] = {}
        self._parts = {
            name: Static(id=name, markup=False) for name in ("tabs", "trouble", "title", "pane", "page", "keys")
        }

    @property
    def console(self) -> "Console":
        return cast("Console", self.app)

    @property
    def source(self) -> Source:
        return self.console.source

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
        yield from (self._parts[name] for name in ("tabs", "trouble", "title"))
        yield from self.body()
        yield self._parts["keys"]

    def on_resize(self) -> None:
        self.redraw_frame()

    def on_screen_resume(self) -> None:
        if self.finished:
            self.console.close(self)
            return
        self.redraw_frame()
        # Fetching competes with drawing for the interpreter, and the answer to a key comes first.
        self._loads += 1
        self.call_after_refresh(lambda: self.run_worker(self._load()))

    def reload(self) -> None:
        self._loads += 1
        self.run_worker(self._load())

    def put(self, name: str, content: Document | Text) -> None:
        if self._put.get(name) != content:
            self._put[name] = content
            self._parts[name].update(content, layout=name not in ("tabs", "pane"))

    def act(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """Does something to the clade. If `then` gives text, the owner is told it."""

        async def run() -> None:
            try:
                result = await self.source.run(work)
            except BardoError as error:
                return self.console.tell(str(error), "error")
            if isinstance(said := then(result), str):
                self.console.tell(said)
            return self.console.reload()

        self.app.run_worker(run())

    def redraw_frame(self) -> None:
        tabs = Text(" Bardo ", "bold")
        for number, name in enumerate(WINDOWS, 1):
            here = name == self.app.current_mode
            tabs.append(
                f"[{number} {name.title()}]" if here else f" {number} {name.title()} ",
                "reverse" if here else "not bold",
            )
        tabs.append("? help  q quit ".rjust(max(0, self.app.size.width - len(tabs))), "dim not bold")
        self.put("tabs", tabs)
        self.put("trouble", plain(f" {self.console.trouble}"))
        self._parts["trouble"].display = bool(self.console.trouble)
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
            self.version, data = await self.source.run(lambda: (self.source.version(), self.fetch()), apart=self.SLOW)
        except Refused as error:
            self.console.tell(str(error), "error")
        except BardoError as error:
            self.console.lose_touch(error)
        else:
            self.data, self.load_s = data, time.monotonic() - began
            self.show(data)
            self.console.regain_touch()
        finally:
            self._loads, self.loaded_at = self._loads - 1, time.monotonic()


class ListView(View[D], Generic[D, T]):
    """Rows, above a pane about the one under the cursor."""

    rows: Rows[T]

    @abstractmethod
    def about(self, item: T) -> Document: ...

    def body(self) -> Iterable[Widget]:
        return self.rows, self._parts["pane"]

    def on_moved(self) -> None:
        item = self.rows.current
        self.put("pane", Document() if item is None else self.about(item))


class Page(View[D]):
    """One scrolling document."""

    BINDINGS = [BACK]

    @abstractmethod
    def written(self, data: D) -> tuple[str, Document]: ...

    def body(self) -> Iterable[Widget]:
        self.put("page", Text("Loading…"))
        return [VerticalScroll(self._parts["page"])]

    def show(self, data: D) -> None:
        title, document = self.written(data)
        self.put("title", Text(inert(title), "bold"))
        self.put("page", document)


class Sheet(Page[Document]):
    """A document that is made once, since that may be slow, and has no keys of its own."""

    BINDINGS = [BACK]
    SLOW = True

    def __init__(self, title: str, make: Callable[[], Document]) -> None:
        super().__init__()
        self._title, self._make = title, make

    def fetch(self) -> Document:
        return self.data or self._make()

    def written(self, data: Document) -> tuple[str, Document]:
        return self._title, data
