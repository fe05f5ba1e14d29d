"""Ingests what is new in a file or a query, once or until it is told to stop."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bardo.ingesting import Ingested
from bardo.place import Place
from bardo_contracts.errors import Refused, Unavailable, Unwritable
from bardo_files.sources import Frame
from bardo_operations.connection import connected
from bardo_operations.feeds import queries
from bardo_operations.feeds.growing import GrowingFile
from bardo_operations.feeds.parts import NOTHING, Destination
from bardo_operations.log_file import LogFile

_FILE_EVERY_S, _QUERY_EVERY_S = 0.5, 5.0


class Following(NamedTuple):
    cursor: str | None
    """The column of a query that never falls from one row to the next."""
    pause: Callable[[float], bool] | None
    """Waits that many seconds, and says whether to go on. Without it there is one look."""
    every_s: float | None = None


def follow(
    place: Place, file: LogFile, settings: Mapping[str, Any], how: Following, batch_ticks: int | None = None
) -> Generator[Ingested, None, None]:
    """Gives the result of each part, once that is stored."""
    source = file.path.data if isinstance(file.path, Frame) else file.path
    _check(source, file, how)
    with ExitStack() as stack:
        link = stack.enter_context(connected(place, create=True, webhooks=True))
        to = Destination(place, link, file, settings, batch_ticks)
        look: Callable[[], Iterator[Ingested]]
        if isinstance(source, Path):
            look, every_s = stack.enter_context(closing(GrowingFile(source, to))).catch_up, _FILE_EVERY_S
        else:
            assert isinstance(source, queries.Query)
            look, every_s = partial(queries.catch_up, source, how.cursor or "", to), _QUERY_EVERY_S
        yield from look()
        while how.pause and how.pause(how.every_s or every_s):
            try:
                yield from look()
            except Unavailable as error:
                # Only a query has a bookmark from which a failed look can be repeated.
                if isinstance(source, Path) or isinstance(error, Unwritable):
                    raise
                yield NOTHING.model_copy(update={"notes": [f"{error}; trying again"]})


def _check(source: object, file: LogFile, how: Following) -> None:
    if file.options.outcomes:
        raise Refused("--outcomes does not go with --follow or --cursor; follow the outcomes in a second command")
    if isinstance(source, queries.Query):
        if not how.cursor:
            raise Refused("to follow a query, name with --cursor a column that rises, such as id or updated_at")
    elif how.cursor:
        raise Refused("--cursor goes with --query")
    elif not (isinstance(source, Path) and source.is_file()):
        raise Refused("--follow needs one file that exists, and not a folder, a pattern or a pipe")
