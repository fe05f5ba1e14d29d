"""`python -m tests.tui.screenshot` takes the README's picture, of the real console on a simulated clade."""

import asyncio
import re
import tempfile
from pathlib import Path

import bardo
from tests.support.browser import browser_page
from tests.support.scenes import AT_ONCE
from tests.support.streams import guesses, send
from tests.support.understudies import rivals
from tests.tui.pilot import console

SPELLS = {
    "churn-model": [(1_500, 0.88), (450, 0.5)],
    "fraud-check": [(1_800, 0.93), (120, 0.68)],
    "demand-forecast": [(1_200, 0.85), (900, 0.5)],
    "price-direction": [(2_000, 0.62)],
    "spam-filter": [(1_400, 0.9), (180, 0.35), (500, 0.9)],
    "ticket-router": [(2_000, 0.81)],
}


def drawing(app, title="bardo tui"):
    """In a font of this machine, since Textual's own comes from the network."""
    svg = re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(title=title), flags=re.DOTALL)
    return svg.replace("Fira Code", "DejaVu Sans Mono")


async def take(home):
    with bardo.connect(home) as clade:
        for seed, (name, spells) in enumerate(SPELLS.items()):
            send(clade.summon(name, settings=AT_ONCE), guesses(seed, *spells))
        golem = clade.summon("lead-scorer", settings=AT_ONCE)
        golem.report(next(rivals(0, 900, 0.8, {"retrained": 0.7})))
        golem.report(next(rivals(1, 300, 0.55, {"retrained": 0.9}, first=901)))
        async with console(clade, home, (110, 17)) as ui:
            await ui.see("lead-scorer")
            return drawing(ui.app)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        svg = asyncio.run(take(folder))
    with browser_page(viewport={"width": 1_400, "height": 600}) as page:
        page.set_content(svg)
        page.locator("svg").first.screenshot(path=Path(__file__).parents[2] / "docs/console.png", omit_background=True)
