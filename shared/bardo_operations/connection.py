"""Opens the clade that an operation works on."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from bardo.clade import open_link
from bardo.link import Link
from bardo.place import Place


@contextmanager
def connected(place: Place, *, create: bool = False, timeout_s: float = 30, webhooks: bool = False) -> Iterator[Link]:
    """Unless asked to `create` it, a home that does not exist reads as empty and is left alone."""
    with ExitStack() as stack:
        if not (create or place.exists()):
            place, webhooks = replace(place, home=Path(stack.enter_context(tempfile.TemporaryDirectory()))), False
        yield stack.enter_context(closing(open_link(place, timeout_s, webhooks=webhooks)))
