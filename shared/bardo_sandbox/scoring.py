"""The traces that a sandbox replays, and how two ways of replaying them compare."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from bardo_contracts.evolution import Counterfactual
from bardo_contracts.intake import DeathHeard
from bardo_contracts.traces import DAY_S, Trace, TracesAdmitted, moment, spelling
from bardo_rules.lifespan import drift
from bardo_sandbox.snapshot import Snapshot

MOST_NAMED = 100


class Case(NamedTuple):
    """A trace with its outcome, at the place in the life where it was decided."""

    trace: Trace
    seq: int
    age: int

    @property
    def time_s(self) -> float:
        return self.trace.time or 0.0

    @property
    def right(self) -> bool:
        return self.trace.outcome is not None and spelling(self.trace.decision) == spelling(self.trace.outcome)

    @property
    def cites(self) -> bool:
        """Whether the agent decided with the help of recalled entries. A rule's answer uses none."""
        return self.trace.query is not None and bool(self.trace.cited) and self.trace.rule is None

    def quality(self, available: Collection[str]) -> float:
        """The share of its cited entries that are available, for a right decision, or absent, for a wrong one."""
        cited = set(self.trace.cited)
        return sum((name in available) == self.right for name in cited) / len(cited)


def cases(snapshot: Snapshot) -> list[Case]:
    """The traces with an outcome, in the order of the life. Those that came after the death are left out."""
    found: dict[str, Case] = {}
    for record in snapshot.inputs(TracesAdmitted, DeathHeard):
        admitted = record.event
        if not isinstance(admitted, TracesAdmitted):
            break
        found |= {trace.id: Case(trace, admitted.seq, admitted.age) for trace in admitted.traces}
        found |= {trace.id: found[trace.id]._replace(trace=trace) for trace in admitted.completed if trace.id in found}
    return [case for case in found.values() if case.trace.outcome is not None]


def compare(replayed: Sequence[Case], without: Sequence[float], changed: Sequence[float]) -> Counterfactual:
    """From each case's quality, between 0 and 1, without a change and with it."""
    if not replayed:
        return Counterfactual(traces=0)
    gains = [(case.trace.id, new - old) for case, old, new in zip(replayed, without, changed, strict=True)]
    better, worse = [name for name, gain in gains if gain > 0], [name for name, gain in gains if gain < 0]
    first_s, last_s = min(case.time_s for case in replayed), max(case.time_s for case in replayed)
    errors = [0.0] * (int((last_s - first_s) // DAY_S) + 1)
    for case, quality in zip(replayed, changed, strict=True):
        errors[int((case.time_s - first_s) // DAY_S)] += 1 - quality
    return Counterfactual(
        traces=len(replayed),
        since=moment(first_s),
        until=moment(last_s),
        improved=len(better),
        degraded=len(worse),
        unchanged=len(replayed) - len(better) - len(worse),
        net_quality=round(sum(gain for _, gain in gains) / len(replayed), 9),
        drift=round(drift(errors), 9),
        supporting=better[-MOST_NAMED:],
        against=worse[-MOST_NAMED:],
    )
