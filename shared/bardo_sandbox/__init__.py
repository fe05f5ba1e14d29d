"""Experiments on a golem's past, made by the real services in memory. Only their logs are kept."""

from bardo_sandbox.running import keep, rerun, run

__all__ = ["keep", "rerun", "run"]
