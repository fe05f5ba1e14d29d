"""Chooses the entries that fit in a testament. Ties go by id, so a Grimoire always gives the same choice."""

from collections.abc import Iterable
from itertools import zip_longest

from bardo_contracts.knowledge import Memory

PRIORITY, SPREAD, TOTAL = 512, 1_024, 2_048


def bottleneck(memories: Iterable[Memory]) -> list[Memory]:
    """Priority entries, then the best of each domain in turn, then the best of the rest. Unused room spills over."""
    in_use = (m for m in memories if m.status in ("active", "archived") and m.scope != "private")
    ranked = {m.id: m for m in sorted(in_use, key=lambda memory: (-memory.confidence, -memory.validations, memory.id))}
    # A warning or an open question is worth handing on however far it has faded.
    best = [m for m in ranked.values() if m.status == "active" or m.category in ("warning", "hypothesis")]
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
    _add_disputers(chosen, ranked)
    return [memory for memory in ranked.values() if memory.id in chosen]


def _add_disputers(chosen: set[str], ranked: dict[str, Memory]) -> None:
    """No lesson goes without the newer ones that dispute it. If there is no room for them, they take its place."""
    waiting = [memory for memory in ranked.values() if memory.id in chosen]
    for memory in waiting:
        newer = [ranked[name] for name in memory.disputed_by or () if name in ranked and name not in chosen]
        chosen.update(it.id for it in newer)
        waiting += newer
    disputers = {name for memory in waiting for name in memory.disputed_by or ()}
    by_need = sorted(waiting, key=lambda memory: (memory.id not in disputers, bool(memory.disputed_by)))
    chosen.difference_update(memory.id for memory in by_need[TOTAL:])
