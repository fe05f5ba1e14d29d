"""The limits of one gateway process, and of one request."""

from dataclasses import dataclass

from bardo_contracts.limits import MAX_MESSAGE_BYTES, MAX_TICKS_PER_REPORT

MAX_BODY_BYTES = MAX_MESSAGE_BYTES
MAX_DEPTH = 32
# Validation describes every fault that it finds, so these two bound the time that a wrong body can take.
MAX_MEMBERS = MAX_TICKS_PER_REPORT
MAX_CONTAINERS = 25_000
MAX_TARGET_BYTES = 32_000
DEFAULT_PAGE, MAX_PAGE = 100, 500
# An OTLP export may carry whole prompts, 512 spans at a time by default.
MAX_EXPORT_BYTES = 16_000_000
MAX_EXPORT_OBJECTS = 250_000
MAX_EXPORT_FIELDS = 500_000
MAX_EXPORT_EVALUATIONS = MAX_TICKS_PER_REPORT
MAX_EXPORT_AGENTS = 200


@dataclass(frozen=True)
class Limits:
    requests: int = 128
    requests_per_token: int = 64
    exports: int = 16
    exports_per_token: int = 8
    streams: int = 256
    streams_per_token: int = 32
    rate_per_s: float = 500
    burst: int = 1_000
    body_s: float = 20
    service_s: float = 5
    heartbeat_s: float = 15
    shutdown_s: int = 10
