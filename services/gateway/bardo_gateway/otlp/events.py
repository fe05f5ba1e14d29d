"""Finds the `gen_ai.evaluation.result` events in an export, as log records or as events of spans."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from bardo_contracts.errors import Refused
from bardo_gateway.limits import MAX_EXPORT_EVALUATIONS, MAX_EXPORT_OBJECTS
from bardo_gateway.otlp.sizing import SMALLER

T = TypeVar("T")
Attributes: TypeAlias = dict[str, object]

EVALUATION = "gen_ai.evaluation.result"
_NAME = "event.name"
"""Where emitters put an event's name before log records had a field for it."""


class Event(NamedTuple):
    record: int
    """The number of its log record or span in the export, which is what a reply counts."""
    own: Attributes
    attributes: Mapping[str, object]
    """Its own, and behind them those of its span, its scope and its resource."""
    trace: bytes
    span: bytes
    time_ns: int

    def text(self, *keys: str) -> str | None:
        """The first of these attributes that has a value."""
        values = (self.attributes.get(key) for key in keys)
        return next(filter(None, (str(it).strip() for it in values if isinstance(it, str | int | float))), None)


class Search:
    """One pass over one export. It refuses the export as soon as that proves too large."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.records = 0
        self._objects = 0

    def logs(self, export: ExportLogsServiceRequest) -> None:
        for resource in self._each(export.resource_logs):
            outer = self._attributes(resource.resource.attributes)
            for scope in self._each(resource.scope_logs):
                inner = self._attributes(scope.scope.attributes)
                for record in self._each(scope.log_records):
                    self.records += 1
                    own = self._attributes(record.attributes)
                    if EVALUATION in (own.pop(_NAME, None), record.event_name):
                        time_ns = record.time_unix_nano or record.observed_time_unix_nano
                        self._add([own, inner, outer], record.trace_id, record.span_id, time_ns)

    def traces(self, export: ExportTraceServiceRequest) -> None:
        for resource in self._each(export.resource_spans):
            outer = self._attributes(resource.resource.attributes)
            for scope in self._each(resource.scope_spans):
                inner = self._attributes(scope.scope.attributes)
                for span in self._each(scope.spans):
                    self.records += 1
                    found = [event for event in self._each(span.events) if event.name == EVALUATION]
                    around = self._attributes(span.attributes) if found else {}
                    for event in found:
                        layers = [self._attributes(event.attributes), around, inner, outer]
                        self._add(layers, span.trace_id, span.span_id, event.time_unix_nano or span.end_time_unix_nano)

    def _add(self, layers: list[Attributes], trace: bytes, span: bytes, time_ns: int) -> None:
        if len(self.events) == MAX_EXPORT_EVALUATIONS:
            raise Refused(f"the body holds more than {MAX_EXPORT_EVALUATIONS:,} evaluations; {SMALLER}", "too_large")
        self.events.append(Event(self.records, layers[0], ChainMap(*layers), trace, span, time_ns))

    def _attributes(self, pairs: Sequence[KeyValue]) -> Attributes:
        return {pair.key: _plain(pair.value) for pair in self._each(pairs)}

    def _each(self, items: Sequence[T]) -> Iterator[T]:
        self._objects += len(items)
        if self._objects > MAX_EXPORT_OBJECTS:
            problem = f"the body holds more than {MAX_EXPORT_OBJECTS:,} records, events and attributes"
            raise Refused(f"{problem}; {SMALLER}", "too_large")
        return iter(items)


def _plain(value: AnyValue) -> object:
    """Lists and maps stay bytes, since nothing is read from them."""
    kind = value.WhichOneof("value")
    if kind in ("array_value", "kvlist_value"):
        return value.SerializeToString(deterministic=True)
    return getattr(value, kind) if kind else None
