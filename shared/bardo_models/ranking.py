"""How well a lesson answers a query, in the Grimoire and in the Library.

    words = share(BM25 scores, the rarity of each word of the query)
    score = trusted(relevance(words, cosines or None), confidences)

Each function takes a value for every candidate. A score of 0 means that the lesson is not to be shown.
"""

from collections.abc import Sequence
from math import log
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Scores: TypeAlias = NDArray[np.float64]

LEAST_COSINE = 0.2
"""A lesson that shares no word with the query and lies under this cosine need not be made a candidate."""

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75
_ENOUGH_WORDS = 4
_WORDS_FLOOR = 0.15
_WORDS_WEIGHT = 0.45
_FUSED_FLOOR = 0.3


def rarity(holding: int, total: int) -> float:
    """The weight of a word that `holding` of `total` lessons have. Unlike FTS5's, it stays above 0 in a small set."""
    return log(1 + (total - holding + 0.5) / (holding + 0.5))


def bm25(weight: float, counts: ArrayLike, lengths: ArrayLike, usual_length: float) -> Scores:
    """What one word adds to each lesson's score. It is `weight` for one use in a lesson of the usual length."""
    uses = np.asarray(counts, float)
    damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * np.asarray(lengths, float) / usual_length)
    return np.asarray(weight * uses * (_SATURATION + 1) / (uses + damping))


def share(scores: ArrayLike, rarities: Sequence[float]) -> Scores:
    """BM25 scores as a share of a full match, so that they mean the same for every query.

    `rarities` includes the words that no lesson has. A long query, such as a whole ticket, is fully matched by a few.
    """
    return np.asarray(np.divide(scores, sum(sorted(rarities)[-_ENOUGH_WORDS:]) or 1.0))


def relevance(words: ArrayLike, cosines: ArrayLike | None = None) -> Scores:
    """From 0 to 1, and 0 under the floor. `words` comes from `share`, and `cosines` from the model if there is one."""
    matched = np.asarray(words, float)
    by_words = matched / (1 + matched)
    if cosines is None:
        return np.where(matched >= _WORDS_FLOOR, by_words, 0)
    fused = 1 - (1 - np.clip(np.asarray(cosines, float), 0, 1)) * (1 - _WORDS_WEIGHT * by_words)
    return np.where(fused >= _FUSED_FLOOR, fused, 0)


def trusted(relevances: ArrayLike, confidences: ArrayLike) -> Scores:
    """Trust orders lessons that are about as relevant. It cannot lift a poor match over a good one."""
    return np.asarray(np.multiply(relevances, np.add(confidences, 1) / 2))
