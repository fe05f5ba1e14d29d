"""Opens the screens that several others lead to. Each is loaded when it is first needed."""

from typing import Any

from bardo import GolemStatus
from bardo_tui.view import View


def open_golem(view: View[Any], golem: GolemStatus) -> None:
    from bardo_tui.death import Notice

    if golem.death:
        view.app.push_screen(Notice(golem.id))
    else:
        open_mind(view, golem.id)


def open_mind(view: View[Any], golem: str) -> None:
    from bardo_tui.mind import Mind

    view.app.push_screen(Mind(golem))


def open_palace(view: View[Any], golem: str | None) -> None:
    """A golem's Grimoire, or else the Library."""
    from bardo_tui.palace.screen import Palace

    view.app.push_screen(Palace(golem))
