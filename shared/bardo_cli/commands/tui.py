"""Opens the owner's console."""

import gc
import sys

from bardo import Refused
from bardo_cli.session import Session

_TIMEOUT_S = 4.0
_SWITCH_INTERVAL_S = 0.001
"""How long a background thread may hold the interpreter while a key press waits."""


def tui(session: Session) -> None:
    """Watch the clade live in the terminal, and make every owner's decision there."""
    if session.json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refused("the console needs a terminal; `bardo status` and `bardo report` do not")
    # Opening makes many objects and no garbage, and a collection among them all would show as a pause.
    gc.disable()
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    from bardo_tui.app import Console
    from bardo_tui.backend import Backend

    with session.link(create=True, timeout_s=_TIMEOUT_S) as link, Backend(link, session.place) as backend:
        Console(backend, opened=_collect_again).run()


def _collect_again() -> None:
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()
