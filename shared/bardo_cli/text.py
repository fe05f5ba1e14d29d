"""Users' text reaches a terminal as text: never as markup or as an escape sequence."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from bardo.words import Styled, counted, inert, share

if TYPE_CHECKING:
    from rich.console import Console

__all__ = ["Styled", "counted", "inert", "progress_bar", "say", "share", "table"]

_WIDTH_WHEN_PIPED = 200


def _console() -> "Console":
    from rich.console import Console

    width = None if sys.stdout.isatty() else _WIDTH_WHEN_PIPED
    return Console(markup=False, emoji=False, highlight=False, width=width)


def say(text: str = "", style: str | None = None) -> None:
    _console().print(inert(text), style=style, soft_wrap=not sys.stdout.isatty())


def table(headings: Sequence[str], rows: Iterable[Sequence[Styled]]) -> None:
    """A heading that starts with `>` is a column of figures."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in headings:
        figures = heading.startswith(">")
        grid.add_column(heading.lstrip(">"), justify="right" if figures else "left", overflow="fold", no_wrap=figures)
    for row in rows:
        cells = ((cell, "") if isinstance(cell, str) else cell for cell in row)
        grid.add_row(*(Text(inert(text), style=style) for text, style in cells))
    _console().print(grid)


@contextmanager
def progress_bar(what: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Yields a function of (done, total if now known). The bar is drawn only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total=None: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(what, total=total)
        yield lambda done, total=None: bar.update(task, completed=done, total=total)
