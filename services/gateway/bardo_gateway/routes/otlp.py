"""Routes that take OpenTelemetry's exports, and the one that shows the evaluations in them."""

import logging
import threading
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from bardo_contracts.errors import Refused
from bardo_contracts.intake import Report
from bardo_contracts.runtime import ReadLog
from bardo_gateway.caller import Caller
from bardo_gateway.errors import brief
from bardo_gateway.limits import DEFAULT_PAGE, MAX_PAGE
from bardo_gateway.otlp import listing
from bardo_gateway.otlp.events import Search
from bardo_gateway.otlp.scoring import Scoring
from bardo_gateway.otlp.wire import Wire
from bardo_gateway.routes.common import Id, may

logger = logging.getLogger("bardo")

router = APIRouter(tags=["evaluations"])
_REASONS_SHOWN = 3
# A decoded export is many times the size of its body, so only one is held at a time.
_DECODING = threading.Lock()


@router.post("/logs", include_in_schema=False)
async def export_logs(request: Request) -> Response:
    wire, body = Wire(request.headers), await request.body()
    rejected, message = await run_in_threadpool(
        _receive, request, wire, lambda search: search.logs(wire.decode(body, logs.ExportLogsServiceRequest()))
    )
    partial = logs.ExportLogsPartialSuccess(rejected_log_records=rejected, error_message=message)
    return wire.reply(logs.ExportLogsServiceResponse(partial_success=partial if message else None))


@router.post("/traces", include_in_schema=False)
async def export_traces(request: Request) -> Response:
    wire, body = Wire(request.headers), await request.body()
    rejected, message = await run_in_threadpool(
        _receive, request, wire, lambda search: search.traces(wire.decode(body, traces.ExportTraceServiceRequest()))
    )
    partial = traces.ExportTracePartialSuccess(rejected_spans=rejected, error_message=message)
    return wire.reply(traces.ExportTraceServiceResponse(partial_success=partial if message else None))


@router.get("/golems/{golem}/evaluations")
def read_evaluations(
    request: Request,
    caller: Annotated[Caller, may(ReadLog)],
    golem: Id,
    name: str | None = None,
    at_most: Annotated[float, Query(ge=0, le=1)] = 1,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = DEFAULT_PAGE,
) -> listing.Evaluations:
    """What its responses cost, and its latest scores of `at_most`, each with the trace that it judges."""
    caller.golem(golem)
    return listing.read(caller.link, golem, request.app.state.trace_url, name=name, at_most=at_most, limit=limit)


def _receive(request: Request, wire: Wire, find: Callable[[Search], None]) -> tuple[int, str]:
    """How many records were rejected, and what the sender should know."""
    caller: Caller = request.state.caller
    caller.require(Report, (caller.grant and caller.grant.golem) or "")
    with _DECODING:
        find(search := Search())
    scoring = Scoring(caller, request.app.state.scales, request.app.state.prices, wire)
    scoring.run(search.events)
    reasons = list(dict.fromkeys([*map(str, scoring.rejected.values()), *scoring.warnings]))
    message = ". ".join(map(brief, reasons[:_REASONS_SHOWN]))
    if not scoring.accepted and 0 < len(scoring.rejected) == search.records:
        codes = {error.code for error in scoring.rejected.values()}
        raise Refused(message, "forbidden" if codes == {"forbidden"} else "invalid")
    if message:
        # Some exporters never show the message of a partial success.
        logger.warning("OTLP: %d of %d records rejected: %s", len(scoring.rejected), search.records, message)
    return len(scoring.rejected), message
