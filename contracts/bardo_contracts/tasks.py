"""What a golem is trying to do, and how to tell that from its predictions and outcomes."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, chain
from math import gcd, isfinite, sqrt
from statistics import correlation
from typing import Literal, TypeAlias

from bardo_contracts.limits import MAX_NUMBER
from bardo_contracts.values import MISSING

Task: TypeAlias = Literal["labels", "probabilities", "numbers", "score", "pnl"]
"""A golem's kind, made precise: either labels or numbers may turn out to be probabilities."""
Judge: TypeAlias = Literal["standard", "classic"]

THRESHOLD = 0.5
"""A probability of this or more counts as predicting that it happens."""
SETTLED_AFTER = 50
"""Outcomes after which a live golem's task is no longer inferred again."""
EVALUATION = "evaluation"
"""The segment column that says which evaluation, and so which named score, a tick is. Each is then compared with its
own past, so adding a harsher evaluator is no decline."""

# Only ticks of format 1 hold the words, which intake now spells 1 and 0.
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
_LEAST_PAIRS, _LEAST_VALUES, _MOST_CLASSES = 20, 6, 2_000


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
    """From predictions with their outcomes, neither blank, in intake's spelling. An `n/a` fits any task."""
    pairs = [pair for pair in pairs if MISSING.isdisjoint(pair)]
    numbers = {cell: number(cell) for cell in set(chain.from_iterable(pairs))}
    guesses = [guess for predicted, _ in pairs if (guess := numbers[predicted]) is not None]
    if not pairs or len(guesses) < len(pairs):
        return "labels"
    if are_probabilities(guesses) and all(happened(it) is not None for _, it in pairs):
        return "probabilities"
    outcomes = [outcome for _, actual in pairs if (outcome := numbers[actual]) is not None]
    if len(outcomes) < len(pairs):
        return "labels"
    # Where mostly nothing happens, a zero that was foreseen says nothing about the other values.
    telling = [pair for pair in zip(guesses, outcomes, strict=True) if any(pair)]
    if all(value.is_integer() for value in {*guesses, *outcomes}):
        return "numbers" if _are_amounts(telling, outcomes) else "labels"
    return "numbers" if 2 * sum(guess != outcome for guess, outcome in telling) > len(telling) else "labels"


def are_probabilities(guesses: Sequence[float]) -> bool:
    return all(0 <= guess <= 1 for guess in guesses) and not {*guesses} <= {0, 1}


def _are_amounts(pairs: list[tuple[float, float]], outcomes: list[float]) -> bool:
    """Whether whole numbers are amounts, and not the ids of classes or the few steps of a rating."""
    values = set(chain.from_iterable(pairs))
    misses = [(guess, outcome) for guess, outcome in pairs if guess != outcome]
    if len(pairs) < _LEAST_PAIRS or len(values) < _LEAST_VALUES or 5 * len(misses) < len(pairs):
        return False
    step, hits = gcd(*(int(value - outcomes[0]) for value in {*outcomes})) or 1, len(pairs) - len(misses)
    if hits > len(misses):
        return _are_near(misses) and _are_heaped(outcomes, step)
    # A classifier hits the mark more often than it lands next to it, and a forecaster does not.
    beside = sum(abs(guess - outcome) <= step for guess, outcome in misses)
    return _are_near(misses) or (hits - beside <= sqrt(hits + beside) and _are_heaped(outcomes, step))


def _are_near(misses: list[tuple[float, float]]) -> bool:
    """Whether wrong guesses rise and fall with their outcomes, as wrong ids do not."""
    if Counter(guess - outcome for guess, outcome in misses).most_common(1)[0][1] > 0.7 * len(misses):
        return False  # Each class is taken for the next.
    guesses, outcomes = map(_ranks, zip(*misses, strict=True))
    varied = len({*guesses}) > 1 and len({*outcomes}) > 1
    return varied and correlation(guesses, outcomes) > max(0.25, 3.5 / sqrt(len(misses)))


def _ranks(values: Sequence[float]) -> list[int]:
    ordered = sorted(values)
    ranks = {value: bisect_left(ordered, value) + bisect_right(ordered, value) for value in {*values}}
    return [ranks[value] for value in values]


def _are_heaped(outcomes: list[float], step: int) -> bool:
    """Ids are either all equally common, or common and rare ones lie side by side. Amounts form a smooth heap."""
    counts, low, high, size = Counter(outcomes), min(outcomes), max(outcomes), len(outcomes)
    alike = sum(count * (count - 1) for count in counts.values())
    adjacent = sum(count * counts[value + step] for value, count in counts.items())
    if len(counts) < _LEAST_VALUES or adjacent + 1.5 * sqrt(alike) < 0.66 * alike:
        return False
    span = high - low + 1
    if not (-1 <= low <= 1 + 8 * span / size and high <= _MOST_CLASSES):
        return True
    # Kuiper's test against an even spread.
    below = accumulate(counts[value] for value in sorted(counts))
    gaps = [n / size - (value - low + 1) / span for value, n in zip(sorted(counts), below, strict=True)]
    return max(gaps) - min(gaps) > (1.7 if size <= SETTLED_AFTER else 2.4) / sqrt(size)
