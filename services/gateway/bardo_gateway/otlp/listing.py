"""Reads a golem's evaluations back from its ticks, each with its cost and the way to its trace."""

from collections import deque
from datetime import UTC, datetime
from math import fsum
from urllib.parse import quote

from bardo.link import Link
from bardo.retention import kept_ticks
from bardo_contracts.base import Model
from bardo_contracts.tasks import EVALUATION
from bardo_contracts.ticks import TICK, Row
from bardo_contracts.values import TickId
from bardo_files.exports.origins import Origin
from bardo_files.exports.scales import spelled


class Evaluation(Model):
    tick: TickId
    time: datetime | None
    name: str | None
    score: float
    cost: float | None
    trace_id: str | None
    span_id: str | None
    response_id: str | None
    link: str | None


class Evaluations(Model):
    evaluations: int
    responses: int
    priced: int
    """The responses that have a cost."""
    cost: float
    """These four cover all that is kept. A response's cost counts once, however many evaluations it has."""
    latest: list[Evaluation]
    """The newest first."""


def read(link: Link, golem: str, trace_url: str | None, *, name: str | None, at_most: float, limit: int) -> Evaluations:
    from bardo.measuring import recorded

    count, costs, latest = 0, dict[object, float | None](), deque[Row](maxlen=limit)
    for ticks in recorded(link, golem, kept_ticks(link, golem)):
        for row in ticks.rows() if ticks.score else ():
            count += 1
            response = Origin.of_tick(row[TICK])
            key = response if any(response) else row[TICK]
            if costs.get(key) is None:
                costs[key] = row.get(("cost", ""))
            if row["score", ""] <= at_most and (name is None or ("scores", spelled(name)) in row):
                latest.appendleft(row)
    known = [cost for cost in costs.values() if cost is not None]
    shown = [_evaluation(row, trace_url) for row in latest]
    return Evaluations(evaluations=count, responses=len(costs), priced=len(known), cost=fsum(known), latest=shown)


def _evaluation(row: Row, trace_url: str | None) -> Evaluation:
    trace, span, response = Origin.of_tick(row[TICK])
    time = row.get(("time", ""))
    return Evaluation(
        tick=row[TICK],
        time=None if time is None else datetime.fromtimestamp(time, UTC),
        name=row.get(("segments", EVALUATION)),
        score=row["score", ""],
        cost=row.get(("cost", "")),
        trace_id=trace or None,
        span_id=span or None,
        response_id=response or None,
        link=_filled(trace_url, trace, span) if trace_url and trace else None,
    )


def _filled(url: str, trace: str, span: str) -> str:
    return url.replace("{trace_id}", quote(trace)).replace("{span_id}", quote(span))
