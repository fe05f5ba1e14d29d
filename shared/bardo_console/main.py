"""Now `bardo_cli.main`."""

from bardo_cli.main import app

__all__ = ["app"]
