"""The loss of confidence with time. It is a function of age, and needs no event."""

import re

from bardo_contracts.knowledge import Memory
from bardo_contracts.settings import KnowledgeSettings

_SLOW_FADE = 1 / 3
_NEVER = 2**48
"""More intervals than any life has."""


def confidence(memory: Memory, age: int, settings: KnowledgeSettings) -> float:
    """Always from the last anchor, so no interval is charged twice."""
    intervals = max(0, age - memory.anchor_age) // settings.interval_ticks
    return max(0.0, memory.anchor - fading(memory, settings) * intervals) if intervals else memory.anchor


def fading(memory: Memory, settings: KnowledgeSettings) -> float:
    """The confidence that it loses in each interval."""
    if memory.innate:
        return 0.0
    domains, domain = settings.domains, memory.domain.casefold()
    rate = settings.demurrage * domains.get(memory.domain, domains.get(re.split(r"[\W_]", domain)[0], 1.0))
    slow = memory.bloodstain or memory.category == "warning"
    return rate * (_SLOW_FADE if slow else 1)


def fades_at(memory: Memory, settings: KnowledgeSettings) -> int | None:
    """The first age at which its confidence is under the floor, if that ever comes."""
    floor, rate = settings.archive_below, fading(memory, settings)
    if memory.anchor < floor:
        return 0
    if not floor or memory.anchor >= rate * _NEVER:
        return None
    # Rounding may put the quotient on either side, so the answer is found with `confidence`'s own arithmetic.
    intervals = max(0, int((memory.anchor - floor) / rate) - 1)
    while memory.anchor - rate * intervals >= floor:
        intervals += 1
    return memory.anchor_age + intervals * settings.interval_ticks
