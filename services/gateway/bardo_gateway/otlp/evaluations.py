"""What an evaluation event says: whose work it judges, its score, its cost, and the tick that it becomes."""

import hashlib
import re
from typing import NamedTuple

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_NUMBER
from bardo_contracts.ticks import TICK, Row
from bardo_contracts.values import checked_id, quoted
from bardo_files.exports.scales import Verdict
from bardo_gateway.otlp.events import Event
from bardo_gateway.otlp.wire import Wire

SEGMENT = "evaluation"
_AGENT = ("gen_ai.agent.name", "gen_ai.agent.id", "service.name")
_VERSION = ("gen_ai.agent.version", "service.version")
# The conventions have no attribute for cost yet. The first is the one proposed, and the others are in common use.
_COST = ("gen_ai.usage.cost.amount", "gen_ai.usage.cost", "gen_ai.cost.total_cost", "llm.cost.total", "operation.cost")
_RESPONSE_CHARS = 120
_TICK = re.compile(r"([0-9a-f]{32}|-)/([0-9a-f]{16}|-)/(.*)/[0-9a-f]{16}")
_MOST_AHEAD_S = 86_400


class Agent(NamedTuple):
    name: str
    version: str | None = None

    @property
    def golem(self) -> str:
        return f"{self.name}@{self.version}" if self.version else self.name


class Origin(NamedTuple):
    """The response that was judged. A tick's id holds it, and any part may be empty."""

    trace: str
    span: str
    response: str

    @classmethod
    def of_tick(cls, tick: int | str) -> "Origin | None":
        found = _TICK.fullmatch(str(tick))
        return cls(*("" if part == "-" else part for part in found.groups())) if found else None

    def tick(self, digest: str) -> str:
        return checked_id("/".join([*(part or "-" for part in self), digest]), "response id")


def verdict_of(event: Event) -> Verdict | None:
    """None if the evaluator failed or gave no score, which says nothing of the agent."""
    name, value, label = (event.own.get(f"gen_ai.evaluation.{key}") for key in ("name", "score.value", "score.label"))
    verdict = Verdict.of(name, value, label)
    return None if event.own.get("error.type") or verdict.is_blank() else verdict


def agent_of(event: Event, own_golem: str | None) -> Agent:
    """`own_golem` is that of an agent's token, which may report for no other."""
    name = _text(event, *_AGENT)
    # An SDK that was given no service name makes one up.
    agent = None if not name or name.startswith("unknown_service") else Agent(name, _text(event, *_VERSION))
    if own_golem is not None:
        if agent and own_golem not in (agent.name, agent.golem):
            raise Refused(f"the token is for {quoted(own_golem)}, and not for {quoted(agent.golem)}", "forbidden")
        return Agent(own_golem)
    if agent is None:
        raise Refused("an evaluation names no agent; set gen_ai.agent.name, or the resource's service.name")
    checked_id(agent.golem)
    return agent


def row_of(event: Event, wire: Wire, name: str, score: float, now_s: float) -> Row:
    """Each evaluation is a tick of its own, since a tick is scored once and the next evaluation may come later."""
    response = _text(event, "gen_ai.response.id") or ""
    origin = Origin(wire.hex_id(event.trace, 32), wire.hex_id(event.span, 16), response[:_RESPONSE_CHARS])
    if not (any(origin) or event.time_ns):
        raise Refused("an evaluation has no trace, gen_ai.response.id or time, so it cannot be told from a repeat")
    # Such a time would make every later tick too late to be scored.
    if event.time_ns / 1e9 > now_s + _MOST_AHEAD_S:
        raise Refused("an evaluation's time is more than a day ahead of the gateway's clock")
    # One span may judge many responses. Unless the event names one itself, only its time tells equal verdicts apart.
    moment = None if event.own.get("gen_ai.response.id") else event.time_ns
    digest = hashlib.sha256(repr((sorted(event.own.items()), response, moment)).encode()).hexdigest()[:16]
    cells = {
        TICK: origin.tick(digest),
        ("time", ""): event.time_ns / 1e9 or None,
        ("scores", name): score,
        # As a segment, it is compared with its own past, so adding a harsher evaluator is no decline.
        ("segments", SEGMENT): name,
        ("cost", ""): _cost(event),
    }
    return {column: cell for column, cell in cells.items() if cell is not None}


def _text(event: Event, *keys: str) -> str | None:
    values = (event.attributes.get(key) for key in keys)
    return next(filter(None, (str(it).strip() for it in values if isinstance(it, str | int | float))), None)


def _cost(event: Event) -> float | None:
    if (text := _text(event, *_COST)) is None:
        return None
    try:
        if 0 <= (cost := float(text)) <= MAX_NUMBER:
            return cost
    except ValueError:
        pass
    raise Refused(f"an evaluation's cost is {quoted(text)}, and must be a number of 0 or more")
