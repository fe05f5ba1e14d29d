"""Trace contexts and spans. Unless spans have somewhere to go, contexts are only passed on and no SDK is loaded."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opentelemetry.context import Context
    from opentelemetry.propagators.textmap import TextMapPropagator
    from opentelemetry.trace import Span, Tracer, TracerProvider

_HEADER = "traceparent"

Attributes = Mapping[str, str | int]


def checked(traceparent: str | None) -> str | None:
    """A header from outside in its standard spelling, or None if it is not a traceparent."""
    return _traceparent(_context(traceparent)) if traceparent else None


def ids(traceparent: str | None) -> dict[str, str]:
    """The ids that a log line carries."""
    from opentelemetry.trace import format_span_id, format_trace_id, get_current_span

    it = get_current_span(_context(traceparent)).get_span_context()
    return {"trace_id": format_trace_id(it.trace_id), "span_id": format_span_id(it.span_id)} if it.is_valid else {}


def current_trace() -> str | None:
    """The caller's traceparent, if it is being traced."""
    # If nobody has loaded OpenTelemetry, nobody is tracing. Another thread may be half way through importing it.
    return _traceparent(None) if hasattr(sys.modules.get("opentelemetry.trace"), "get_current_span") else None


def begin(name: str, parent: str | None, attributes: Attributes, began_ns: int) -> "tuple[str, Span | None]":
    """A span below `parent`, or the first of a new trace. One that is never ended is never exported."""
    if tracer := _tracer():
        from opentelemetry.trace import set_span_in_context

        started = tracer.start_span(name, _context(parent), attributes=attributes, start_time=began_ns)
        if trace := _traceparent(set_span_in_context(started)):
            return trace, started
    # The id still ties an event to its effects. Loading OpenTelemetry to make it would add 30 ms to every command.
    return parent or f"00-{os.urandom(16).hex()}-{os.urandom(8).hex()}-01", None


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


@cache
def _propagator() -> "TextMapPropagator":
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    return TraceContextTextMapPropagator()


def _traceparent(context: "Context | None") -> str | None:
    headers: dict[str, str] = {}
    _propagator().inject(headers, context)
    return headers.get(_HEADER)


def _context(traceparent: str | None) -> "Context":
    return _propagator().extract({_HEADER: traceparent or ""})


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
