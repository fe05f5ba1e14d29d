"""Now `bardo_sandbox`."""

from bardo_sandbox import keep, rerun, run

__all__ = ["keep", "rerun", "run"]
