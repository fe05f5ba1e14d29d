"""Runs event-sourced services, in one process or over NATS. The names exported here are public."""

from bardo_runtime.record import Record
from bardo_runtime.service import Context, Environment, Outcome, Service

__all__ = ["Context", "Environment", "Outcome", "Record", "Service"]
