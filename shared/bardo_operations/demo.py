"""Lives three lineages of reference golems in a simulated market, and gathers what became of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from bardo import Clade, Lineage, Testament
from bardo.link import Link
from bardo.place import Place
from bardo_contracts.curator import EvidenceCounted, LessonsKept
from bardo_contracts.knowledge import Judgement, Memory
from bardo_lab.life import Generation
from bardo_lab.lineage import Run, live
from bardo_lab.plan import Plan
from bardo_lab.world import DIMENSIONS, shift_ticks, simulated_market
from bardo_operations import audit

TICKS, SHIFTS, LEARN_FOR, MAX_AGE = 8_000, 3, 600, 2_400
SHIFT_TICKS = shift_ticks(TICKS, SHIFTS)


@dataclass(frozen=True)
class Heir:
    """A successor's inherited entries, by its latest verdict on each. A confirmed entry is also still in use."""

    life: Generation
    confirmed: list[tuple[Memory, Judgement]]
    overturned: list[tuple[Memory, Judgement]]


class Demo(NamedTuple):
    run: Run
    lineages: list[Lineage]
    first_death: audit.Story | None
    founder: Testament | None
    heirs: list[Heir]
    verification: audit.Verification


def live_demo(link: Link, place: Place, seed: int, changes: Mapping[str, Any], progress: Callable[[int], None]) -> Demo:
    clade, settings = Clade(link), {"affect.enabled": True, **changes}
    plans = [
        Plan("frozen", DIMENSIONS, settings, seed, LEARN_FOR),
        Plan("immortal", DIMENSIONS, settings | {"senescence.mode": "advise"}, seed, LEARN_FOR),
        Plan("dynasty", DIMENSIONS, settings | {"senescence.max_age_ticks": MAX_AGE}, seed),
    ]
    run = live(clade, simulated_market(seed, TICKS, SHIFTS), plans, progress)
    lived = {one.lineage for one in run.generations}
    lineages = [one for one in clade.lineages() if one.id in lived]
    story = next((audit.explain_death(link, place, one.golem) for one in run.generations if one.death), None)
    founder, *successors = (one for one in run.generations if one.lineage == run.generations[-1].lineage)
    heirs = [_heir(clade, one) for one in successors]
    testament = clade.testament(founder.golem) if heirs else None
    return Demo(run, lineages, story, testament, heirs, audit.verify(place))


def _heir(clade: Clade, life: Generation) -> Heir:
    given: dict[str, Memory] = {}
    latest: dict[str, Judgement] = {}
    for record in clade.events(LessonsKept, EvidenceCounted, golem=life.golem):
        if isinstance(record.event, LessonsKept):
            given |= {memory.id: memory for memory in record.event.memories if memory.provenance != "own"}
        elif isinstance(record.event, EvidenceCounted):
            latest |= {judgement.entry: judgement for judgement in record.event.judgements}
    tried = [(memory, latest[entry]) for entry, memory in given.items() if entry in latest]
    tried.sort(key=lambda pair: (-(pair[0].offered or 0), pair[0].content))
    confirmed = [pair for pair in tried if pair[1].verdict == "validated" and pair[0].status == "active"]
    return Heir(life, confirmed, [pair for pair in tried if pair[1].verdict == "contradicted"])
