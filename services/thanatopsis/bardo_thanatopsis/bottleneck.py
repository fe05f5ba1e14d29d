"""Chooses the entries that fit in a testament. Ties go by id, so a Grimoire always gives the same choice."""

from collections.abc import Iterable
from itertools import zip_longest

from bardo_contracts.knowledge import Memory

PRIORITY, SPREAD, TOTAL = 512, 1_024, 2_048


def bottleneck(memories: Iterable[Memory]) -> list[Memory]:
    """Priority entries, then the best of each domain in turn, then the best of the rest. Unused room spills over."""
    # A warning or an open question is worth handing on however far it has faded.
    kept = (
        m
        for m in memories
        if m.status == "active" or (m.status == "archived" and m.category in ("warning", "hypothesis"))
    )
    best = sorted(kept, key=lambda memory: (-memory.confidence, -memory.validations, memory.id))
    urgent = [m for m in best if m.category == "warning"] + [
        m for m in best if m.category != "warning" and (m.bloodstain or m.innate)
    ]
    chosen = {memory.id for memory in urgent[:PRIORITY]}
    domains: dict[str, list[Memory]] = {}
    for memory in best:
        if memory.id not in chosen:
            domains.setdefault(memory.domain, []).append(memory)
    in_turn = [memory.id for rank in zip_longest(*domains.values()) for memory in rank if memory]
    chosen.update(in_turn[: PRIORITY + SPREAD - len(chosen)])
    chosen.update([memory.id for memory in best if memory.id not in chosen][: TOTAL - len(chosen)])
    return [memory for memory in best if memory.id in chosen]
