import pytest

from bardo_console.tui import app


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def _quick_polling(monkeypatch):
    monkeypatch.setattr(app, "POLL_S", 0.1)
    monkeypatch.setattr(app, "_RESTS_PER_LOAD", 0)
