"""Trace contexts and spans. Unless spans have somewhere to go, contexts are only passed on and no SDK is loaded."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opentelemetry.context import Context
    from opentelemetry.trace import Span, Tracer, TracerProvider

_TRACEPARENT = re.compile(r"00-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})")

Attributes = Mapping[str, str | int]


def parts(traceparent: str | None) -> tuple[str, ...] | None:
    """The trace id, span id and flags of a well-formed traceparent."""
    found = _TRACEPARENT.fullmatch(traceparent or "")
    return found.groups() if found else None


def current_trace() -> str | None:
    """The caller's traceparent, if it is being traced."""
    # Another thread may be half way through importing it.
    current = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    return _traceparent(current()) if current else None


def begin(name: str, parent: str | None, attributes: Attributes, began_ns: int) -> "tuple[str, Span | None]":
    """A span below `parent`, or the first of a new trace. One that is never ended is never exported."""
    if tracer := _tracer():
        started = tracer.start_span(name, _context(parent), attributes=attributes, start_time=began_ns)
        if trace := _traceparent(started):
            return trace, started
    return parent if parent and parts(parent) else f"00-{os.urandom(16).hex()}-{os.urandom(8).hex()}-01", None


@contextmanager
def span(name: str, parent: str | None, attributes: Attributes) -> Iterator[str | None]:
    """Makes a new span below `parent` the current one, and yields its traceparent."""
    from opentelemetry.trace import NoOpTracer

    # A tracer that records nothing still makes `parent` current.
    tracer, context = _tracer() or NoOpTracer(), _context(parent) if parent else None
    with tracer.start_as_current_span(name, context, attributes=attributes):
        yield current_trace()


def prepare() -> None:
    """Loads the exporters now, so that the first request does not wait for them."""
    _tracer()


def _traceparent(of: "Span") -> str | None:
    it = of.get_span_context()
    return f"00-{it.trace_id:032x}-{it.span_id:016x}-{it.trace_flags:02x}" if it.is_valid else None


def _context(parent: str | None) -> "Context":
    from opentelemetry.context import Context
    from opentelemetry.trace import NonRecordingSpan, SpanContext, TraceFlags, set_span_in_context

    if not (found := parts(parent)):
        return Context()
    trace_id, span_id, flags = (int(part, 16) for part in found)
    return set_span_in_context(NonRecordingSpan(SpanContext(trace_id, span_id, True, TraceFlags(flags))), Context())


def _tracer() -> "Tracer | None":
    """The host program's, if it has set up tracing."""
    if "opentelemetry.trace" in sys.modules:
        from opentelemetry import trace

        if not isinstance(provider := trace.get_tracer_provider(), trace.ProxyTracerProvider):
            return _tracer_of(provider)
    return _own_tracer()


@cache
def _tracer_of(provider: "TracerProvider") -> "Tracer":
    return provider.get_tracer("bardo")


@cache
def _own_tracer() -> "Tracer | None":
    from bardo_runtime import otlp

    if not (wanted := otlp.exporters("TRACES")):
        return None
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter, SimpleSpanProcessor

    provider = TracerProvider(resource=otlp.resource(), shutdown_on_exit=False)
    if "console" in wanted:
        provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=sys.stderr)))
    if "otlp" in wanted:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    otlp.at_exit(provider.shutdown)
    return provider.get_tracer("bardo")
