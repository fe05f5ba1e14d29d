import asyncio

import pytest

from bardo_tui import app


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def _quick_polling(monkeypatch):
    """The driver waits for the console's own work, so the pilot need not wait for an idle processor."""
    monkeypatch.setattr("textual.app.wait_for_idle", asyncio.sleep)
    monkeypatch.setattr(app, "POLL_S", 0.2)
    monkeypatch.setattr(app, "_PAUSE_PER_LOAD", 0)
