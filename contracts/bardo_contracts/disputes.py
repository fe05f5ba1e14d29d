"""Lessons that contradict each other, in a living golem's Grimoire and in a dead one's last lessons."""

from datetime import datetime

from bardo_contracts.base import Model
from bardo_contracts.knowledge import Lesson, Memory

MOST_COMPARED = 8
"""A new lesson is compared with this many of the held ones, the closest in words."""

_MOST_DISPUTERS = 16
_ASSERTING = ("insight", "heuristic", "warning", "causal_edge", "skill", "strategy")


class Check(Model):
    """What came of comparing one lesson with those held. It is recorded, so that no audit needs an index or a model."""

    entry: str
    stated: datetime
    """When the lesson was learned, or said again."""
    contradicts: list[str] = []
    by: str | None = None
    """The method or model that was asked, if there was anything to compare."""


def asserts(lesson: Lesson) -> bool:
    """Whether it says that something holds. Episodes, questions and a predecessor's summaries do not."""
    return lesson.category in _ASSERTING


def may_disagree(lesson: Lesson, other: Lesson) -> bool:
    """Whether the two speak of the same people and conditions, so that their words could be at odds."""
    people, other_people = lesson.subject_keys, other.subject_keys
    return (
        asserts(other)
        # Two claims say for themselves whether they are about the same thing.
        and not (lesson.claim and other.claim)
        and lesson.only_for() == other.only_for()
        and not (people and other_people and set(people).isdisjoint(other_people))
        and (lesson.domain == other.domain or "general" in (lesson.domain, other.domain))
        and (lesson.regime == other.regime or None in (lesson.regime, other.regime))
    )


def comparable(lesson: Memory, stated: datetime, other: Memory) -> bool:
    inherited = lesson.offered is not None and other.offered is not None and stated == lesson.learned_at
    return (
        other.status in ("active", "archived")
        and may_disagree(lesson, other)
        # Their author has compared them already, or nothing says which is the newer.
        and not (inherited and (stated == other.learned_at or (lesson.origin.golem and lesson.origin == other.origin)))
    )


def in_dispute(checked: Memory, stated: datetime, other: Memory) -> list[Memory]:
    """The two lessons as they are once found to disagree, or nothing if that was known."""
    # An inherited lesson may be older than one that was held before it came.
    if other.learned_at and stated < other.learned_at:
        return overruled(checked, other)
    return overruled(other, checked.model_copy(update={"learned_at": stated}))


def overruled(older: Memory, newer: Memory) -> list[Memory]:
    """The two with `older` disputed by `newer` and not the other way round, or nothing if that is so already."""
    if newer.id in (older.disputed_by or ()):
        return []
    disputers = [*(older.disputed_by or ()), newer.id][-_MOST_DISPUTERS:]
    return [older.model_copy(update={"disputed_by": disputers}), cleared(newer, older.id)]


def cleared(memory: Memory, of: str) -> Memory:
    return memory.model_copy(update={"disputed_by": [name for name in memory.disputed_by or () if name != of] or None})
