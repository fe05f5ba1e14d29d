"""Drives the console as a person would: by keys, and by what is on the screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from bardo.place import Place
from bardo_tui import app
from bardo_tui.backend import Backend
from bardo_tui.view import top_view


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app, self.told = pilot, pilot.app, ""
        notify = self.app.notify

        def remember(message, **how):
            """On a slow machine a notice may be gone before it is looked for."""
            self.told += f"{message}\n"
            notify(message, **how)

        self.app.notify = remember

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def see(self, *texts, within_s=20):
        deadline = time.monotonic() + within_s
        while missing := [text for text in texts if text not in self.text and text not in self.told]:
            assert time.monotonic() < deadline, f"{missing} is not in\n{self.text}\n{self.told}"
            await asyncio.sleep(0.02)

    async def see_no_more(self, text, within_s=20):
        deadline = time.monotonic() + within_s
        while text in self.text:
            assert time.monotonic() < deadline, f"{text!r} is still in\n{self.text}"
            await asyncio.sleep(0.02)

    async def press(self, *keys, see=()):
        self.told = ""
        for key in keys:
            await self._until_ready()
            await self.pilot.press(key)
        await self._until_ready()
        await self.see(*([see] if isinstance(see, str) else see))

    async def _until_ready(self):
        app, calm = self.app, 0
        while calm < 3:
            await asyncio.sleep(0.002)
            unfocused = not app.screen.is_mounted or (app.screen.focus_chain and not app.focused)
            working = not (view := top_view(app)) or view.busy or any(worker.group != "poll" for worker in app.workers)
            calm = 0 if unfocused or working else calm + 1

    async def answer(self, text="", see=()):
        """Fills in the field that has the focus, and sends the form."""
        if text:
            self.app.focused.value = text
        await self.press("enter", see=see)

    async def find(self, text):
        """Moves down to the row that holds it."""
        await self.press("home", see=text)
        for _ in range(20):
            if any(line.startswith("▸") and text in line for line in self.text.splitlines()):
                return
            await self.press("down")
        raise AssertionError(f"no row holds {text!r} in\n{self.text}")


@asynccontextmanager
async def console(clade, home, size=(80, 24)):
    with Backend(clade._link, Place.of(home, None, None, None)) as backend:
        async with app.Console(backend).run_test(size=size) as pilot:
            yield Driver(pilot)
