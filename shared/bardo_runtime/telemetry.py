"""A span for each transaction and each rare event. The SDK is loaded only when something is written."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.trace import Tracer
    from opentelemetry.trace import TracerProvider as AnyProvider

_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})")


def parts(traceparent: str | None) -> tuple[str, ...] | None:
    """The trace id, span id and flags of a well-formed traceparent."""
    found = _TRACEPARENT.fullmatch(traceparent or "")
    return found.groups() if found else None


@cache
def _own_provider() -> "TracerProvider":
    """Gives events their trace ids when the host program has set up no tracing of its own."""
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

    provider = TracerProvider(resource=Resource({"service.name": os.getenv("OTEL_SERVICE_NAME", "bardo")}))
    if os.getenv("OTEL_TRACES_EXPORTER") == "console":
        provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=sys.stderr)))
    return provider


def current_trace() -> str | None:
    """The caller's traceparent, if it is being traced."""
    if "opentelemetry.trace" not in sys.modules:
        return None
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    carrier: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(carrier)
    return carrier.get("traceparent")


@contextmanager
def span(name: str, parent: str | None, attributes: Mapping[str, str | int]) -> Iterator[str | None]:
    """Yields the traceparent of a new span below `parent`."""
    from opentelemetry import trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    provider = trace.get_tracer_provider()
    if isinstance(provider, trace.ProxyTracerProvider):
        provider = _own_provider()
    context = TraceContextTextMapPropagator().extract({"traceparent": parent}) if parent else None
    with _tracer(provider).start_as_current_span(name, context, attributes=attributes):
        yield current_trace()


@cache
def _tracer(provider: "AnyProvider") -> "Tracer":
    return provider.get_tracer("bardo")
