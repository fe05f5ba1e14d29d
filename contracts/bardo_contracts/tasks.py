"""What a golem is trying to do, and how to tell that from its predictions and outcomes."""

from collections.abc import Sequence
from itertools import pairwise
from math import isfinite
from statistics import median
from typing import Literal, TypeAlias

from bardo_contracts.limits import MAX_NUMBER

Task: TypeAlias = Literal["labels", "probabilities", "numbers", "score", "pnl"]
"""A golem's kind, made precise: either labels or numbers may turn out to be probabilities."""
Judge: TypeAlias = Literal["standard", "classic"]

THRESHOLD = 0.5
"""A probability of this or more counts as predicting that it happens."""
SETTLED_AFTER = 50
"""Outcomes after which a live golem's task is no longer inferred again."""

_HAPPENED: dict[object, bool] = {
    1: True,
    "1": True,
    "yes": True,
    0: False,
    "0": False,
    "no": False,
    -1: False,
    "-1": False,
}
_LEAST_COUNTS, _LEAST_VALUES = 20, 8


def number(cell: object) -> float | None:
    """A label as a number, if it is one. A code with a leading zero, such as 007, is not."""
    if isinstance(cell, str) and cell[:1] == "0" and cell[1:2].isdigit():
        return None
    try:
        value = float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None
    return value if isfinite(value) and abs(value) <= MAX_NUMBER else None


def happened(outcome: object, positive: str | None = None) -> bool | None:
    """Whether an outcome, in intake's spelling, is the event that a probability is of. None if it is neither."""
    if positive is None or outcome is None:
        return _HAPPENED.get(outcome)
    return outcome == positive or (isinstance(outcome, float) and outcome == number(positive))


def inferred(pairs: Sequence[tuple[object, object]]) -> Task:
    """From predictions with their outcomes, neither blank, in intake's spelling."""
    guesses = [guess for predicted, _ in pairs if (guess := number(predicted)) is not None]
    if not pairs or len(guesses) < len(pairs):
        return "labels"
    fractions = not all(guess.is_integer() for guess in guesses)
    if fractions and min(guesses) >= 0 and max(guesses) <= 1 and all(happened(it) is not None for _, it in pairs):
        return "probabilities"
    outcomes = [outcome for _, actual in pairs if (outcome := number(actual)) is not None]
    if len(outcomes) < len(pairs):
        return "labels"
    misses = [abs(guess - outcome) for guess, outcome in zip(guesses, outcomes, strict=True) if guess != outcome]
    if 2 * len(misses) <= len(pairs):
        return "labels"
    if fractions or not all(outcome.is_integer() for outcome in outcomes):
        return "numbers"
    return "numbers" if _are_counts(outcomes, misses) else "labels"


def _are_counts(outcomes: list[float], misses: list[float]) -> bool:
    """A wrong class id is as far from the right one as any other id, where a wrong count is near."""
    values = sorted(set(outcomes))
    if len(outcomes) < _LEAST_COUNTS or len(values) < _LEAST_VALUES:
        return False
    ordered = sorted(outcomes)
    spread = ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4]
    # A forecast with little skill is not near. Then what tells is that hardly any outcome comes twice, or is hit.
    scattered = 2 * len(values) > min(len(outcomes), 100) and len(misses) > 0.9 * len(outcomes)
    step = min(later - earlier for earlier, later in pairwise(values))
    return scattered or median(misses) <= max(0.4 * spread, step)
