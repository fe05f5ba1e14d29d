"""A heuristic as a Grimoire entry, and back."""

import json
from math import isfinite

from bardo import Claim, Lesson
from bardo_lab.heuristics import Condition, Heuristic

_MAX_SUBJECT_CHARS = 1_000
_TESTS = {"is": (str, float), "was": (str,), "above": (float,), "at most": (float,)}


def to_lesson(heuristic: Heuristic, lineage: str) -> Lesson | None:
    """None for one that only restates the naive forecast, or is too long for a claim.

    The conditions are the subject, so a new label for them supersedes the old. The subject also names the lineage:
    another one may have lived on other data, or on rows that are still to come for this one.
    """
    subject = json.dumps([lineage, heuristic.conditions], ensure_ascii=False)
    if not heuristic.conditions or heuristic.label is None or len(subject) > _MAX_SUBJECT_CHARS:
        return None
    return Lesson(
        content=heuristic.statement,
        category="heuristic",
        domain=heuristic.dimension,
        confidence=round(heuristic.confidence, 3),
        claim=Claim(subject=subject, value=heuristic.label),
    )


def from_lesson(lesson: Lesson, lineage: str) -> Heuristic | None:
    """None unless it is one of this lineage's heuristics. A loadout may hold anything that the Library does."""
    if lesson.category != "heuristic" or not lesson.claim or not isinstance(lesson.claim.value, str):
        return None
    try:
        owner, tests = json.loads(lesson.claim.subject, parse_int=float)
        conditions = tuple(Condition(*test) for test in tests)
        usable = owner == lineage and conditions and lesson.claim.value and all(map(_is_testable, conditions))
    except (ValueError, TypeError):
        return None
    return Heuristic(lesson.domain, conditions, lesson.claim.value) if usable else None


def _is_testable(condition: Condition) -> bool:
    name, test, value = condition
    finite = not isinstance(value, float) or isfinite(value)
    return isinstance(name, str) and isinstance(value, _TESTS.get(test, ())) and finite
