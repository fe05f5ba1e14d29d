"""Measures what a generation added to its lineage, and pays royalties to those that it profited from."""

from collections.abc import Iterator
from typing import Any

from bardo_contracts.base import Event
from bardo_contracts.succession import Generation, GenerationAssessed, RoyaltyCredited
from bardo_contracts.thanatopsis import Testament, TestamentWritten
from bardo_runtime.service import History
from bardo_succession.register import Register

_ROYALTY = 0.05
_NOVEL = ("insight", "heuristic", "causal_edge", "warning", "retrospective", "skill")


def assess(register: Register, written: TestamentWritten, event: str, history: History) -> Iterator[Event]:
    testament, golem = written.testament, register[written.golem]
    if testament.death in (golem.reinstated_from or ()):
        return
    census, figures = testament.census, testament.figures
    novel = sum(census.novel.get(category, 0) for category in _NOVEL)
    fields: dict[str, Any] = _individuation(testament, novel) if golem.birth.generation else {}
    predecessor = register.get(golem.birth.predecessor or "")
    if before := predecessor and predecessor.assessment:
        fields["ticks_change"] = figures.ticks - before.ticks
        fields["pnl_change"] = _change(figures.pnl, before.pnl)
        fields["peak_change"] = _change(figures.peak, before.peak_fitness)
    generation = Generation(
        testament=event,
        ticks=figures.ticks,
        hours=(testament.died_at - golem.born_at).total_seconds() / 3_600,
        inherited=census.inherited,
        validated=census.validated,
        contradicted=census.contradicted,
        untested=census.untested,
        novel=novel,
        pnl=figures.pnl,
        peak_fitness=figures.peak,
        mean_fitness=figures.mean_fitness,
        **fields,
    )
    yield GenerationAssessed(golem=written.golem, generation=generation)
    # A reinstated golem's profits include those that were paid for at its earlier death.
    paid = [credited for credited in history([written.golem]) if isinstance(credited, RoyaltyCredited)]
    for origin, profit in sorted(census.profit_by_origin.items()):
        owed = _ROYALTY * profit - sum(credited.amount for credited in paid if credited.golem == origin)
        if owed > 0 and origin in register:
            yield RoyaltyCredited(golem=origin, amount=owed, earned_by=written.golem)


def _individuation(testament: Testament, novel: int) -> dict[str, Any]:
    census, measured = testament.census, testament.commentary.divergence
    divergence = census.heuristics_changed if measured is None else measured
    # Novelty is a share, so that inheriting little cannot make the score unbounded.
    novelty = novel / (novel + census.inherited) if novel else 0.0
    checks = {
        "diverged": divergence >= 0.15,
        "learned": novel >= 5,
        "overturned": census.contradicted >= 3,
        "questioned": census.open_questions >= 0.1 * max(1, census.entries),
    }
    passed = sum(checks.values())
    return {
        "ratchet": 0.5 * novelty + (0.3 * census.validated - 0.2 * census.contradicted) / max(1, census.inherited),
        "divergence": divergence,
        "checks": checks,
        "verdict": "individuated" if passed == len(checks) else "low_divergence" if passed >= 2 else "cargo_cult",
    }


def _change(now: float | None, before: float | None) -> float | None:
    return None if now is None or before is None else now - before
