"""Reports an export's evaluations as ticks. One that is refused costs no other its place."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from bardo.golem import send_ticks
from bardo_contracts.errors import Refused
from bardo_contracts.intake import Report
from bardo_contracts.limits import MAX_NAMED_SCORES
from bardo_contracts.ticks import Row, Ticks
from bardo_contracts.values import quoted
from bardo_files.exports.scales import Scales, assumption
from bardo_gateway.caller import Caller
from bardo_gateway.limits import MAX_EXPORT_AGENTS
from bardo_gateway.otlp.births import Births
from bardo_gateway.otlp.costs import Prices, cost_of
from bardo_gateway.otlp.evaluations import Agent, agent_of, row_of, verdict_of
from bardo_gateway.otlp.events import Event
from bardo_gateway.otlp.sizing import SMALLER
from bardo_gateway.otlp.wire import Wire


class _Scored(NamedTuple):
    record: int
    agent: Agent
    name: str
    row: Row


class Scoring:
    """The work of one request. Repeating it changes nothing, since a tick's id follows from its event."""

    def __init__(self, caller: Caller, scales: Scales, prices: Prices, wire: Wire) -> None:
        self._caller, self._scales, self._prices, self._wire = caller, scales, prices, wire
        self.rejected: dict[int, Refused] = {}
        """By log record or span, the first reason."""
        self.accepted = 0
        self.warnings: list[str] = []

    def run(self, events: Sequence[Event]) -> None:
        # In the order of time, so that versions are born in the order in which they began.
        by_agent: dict[Agent, list[_Scored]] = defaultdict(list)
        for one in self._read(sorted(events, key=lambda event: event.time_ns)):
            by_agent[one.agent].append(one)
        if len(by_agent) > MAX_EXPORT_AGENTS:
            raise Refused(f"the body names more than {MAX_EXPORT_AGENTS} agents; {SMALLER}", "too_large")
        births = Births(self._caller)
        for agent, scored in by_agent.items():
            with self._rejecting(one.record for one in scored):
                if births.ensure(agent):
                    self._announce(agent, scored)
                self._caller.link.settle(agent.golem, through="intake")
                for batch in _batches(scored):
                    self._report(agent.golem, batch)

    def _read(self, events: Sequence[Event]) -> Iterator[_Scored]:
        own_golem, now_s = self._caller.grant.golem if self._caller.grant else None, time.time()
        read, unscored, doubted = [], 0, dict[tuple[Agent, str], Refused]()
        for event in events:
            with self._rejecting([event.record]):
                if (verdict := verdict_of(event)) is None:
                    unscored += 1
                elif not self._scales.ignores(verdict.name):
                    agent = agent_of(event, own_golem)
                    try:
                        score = self._scales.score(verdict)
                    except Refused as error:
                        if self._scales.casts_doubt(verdict):
                            doubted.setdefault((agent, verdict.name), error)
                        raise
                    row = row_of(event, self._wire, verdict.name, score, cost_of(event, self._prices), now_s)
                    read.append(_Scored(event.record, agent, verdict.name, row))
        if unscored:
            self.warnings.append("evaluations that ended in an error, or gave no score, were left out")
        for one in read:
            # Beside a 4, a 1 is not the best score but the worst, so neither can be taken without a stated scale.
            if doubt := doubted.get((one.agent, one.name)):
                self.rejected.setdefault(one.record, doubt)
            else:
                yield one

    def _announce(self, agent: Agent, scored: Sequence[_Scored]) -> None:
        if unstated := sorted({one.name for one in scored if self._scales.of(one.name) is None}):
            self.warnings.append(f"{quoted(agent.golem)} was born; {assumption(unstated)}")

    def _report(self, golem: str, batch: Sequence[_Scored]) -> None:
        try:
            receipt = send_ticks(self._caller.link, golem, Ticks.of_rows(one.row for one in batch), Report)
        except Refused as error:
            if error.code != "conflict":
                raise
            if len(batch) == 1:
                problem = f"{quoted(batch[0].name)} was stored on another scale, and its first score stands"
                self.rejected.setdefault(batch[0].record, Refused(f"golem {quoted(golem)}: {problem}"))
            else:
                self._report(golem, batch[: len(batch) // 2])
                self._report(golem, batch[len(batch) // 2 :])
            return
        self.accepted += len(batch)
        if receipt.too_late:
            problem = "evaluations came too late to be scored, and were only stored; see intake.lateness_ticks"
            self.warnings.append(f"golem {quoted(golem)}: {problem}")

    @contextmanager
    def _rejecting(self, records: Iterable[int]) -> Iterator[None]:
        try:
            yield
        except Refused as error:
            for record in records:
                self.rejected.setdefault(record, error)


def _batches(scored: Sequence[_Scored]) -> Iterator[list[_Scored]]:
    """In order, and each with no more named scores than a report may hold."""
    batch, names = list[_Scored](), set[str]()
    for one in scored:
        if len(names | {one.name}) > MAX_NAMED_SCORES:
            yield batch
            batch, names = [], set()
        batch.append(one)
        names.add(one.name)
    yield batch
