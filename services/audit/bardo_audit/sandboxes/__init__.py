"""Experiments on a golem's past, made by the real services in memory. Only their logs are kept."""

from bardo_audit.sandboxes.running import keep, rerun, run

__all__ = ["keep", "rerun", "run"]
