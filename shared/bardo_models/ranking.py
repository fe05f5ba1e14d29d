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

from bardo_models.common_words import EVERYDAY
from bardo_models.terms import terms

Scores: TypeAlias = NDArray[np.float64]

LEAST_COSINE = 0.2
"""A lesson that shares no word with the query and lies under this cosine need not be made a candidate."""

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75
_LONGEST = 2
"""Length counts against a lesson only up to this many times the usual, or a long one would sink under the floor."""
_EVERYDAY, _EVERYDAY_WEIGHT = frozenset(terms(EVERYDAY)), 0.1
_CHARACTER_WEIGHT = 0.3
"""A Chinese character that two texts share is as often a part of two different words."""
_UNSEEN_LESSONS = 20
_ENOUGH_WORDS = 4
_TOPIC_RARITY = 2.5
_WORDS_FLOOR, _WORDS_SUFFICE = 0.2, 0.6
_WORDS_WEIGHT = 0.5
_FUSED_FLOOR, _CLOSE_BEHIND = 0.3, 0.65


def rarity(holding: int, total: int, forms: Sequence[object] = ()) -> float:
    """The weight of a word that `holding` of `total` lessons have. `forms` is the word as `terms.wanted` gives it.

    A few lessons say little about how rare a word is, so some are imagined that lack it. With FTS5's weights, the
    one word that all of a small Grimoire is about would count for nothing.
    """
    weight = log(1 + (total + _UNSEEN_LESSONS) / max(1, holding))
    if any(isinstance(form, str) and len(form) == 1 and not form.isascii() for form in forms):
        return weight * _CHARACTER_WEIGHT
    return weight if _EVERYDAY.isdisjoint(forms) else weight * _EVERYDAY_WEIGHT


def bm25(weight: float, counts: ArrayLike, lengths: ArrayLike, usual_length: float) -> Scores:
    """What one word adds to each lesson's score. It is `weight` for one use in a lesson of the usual length."""
    uses = np.asarray(counts, float)
    damping = _SATURATION * (
        1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * np.minimum(np.divide(lengths, usual_length), _LONGEST)
    )
    return np.asarray(weight * uses * (_SATURATION + 1) / (uses + damping))


def share(scores: ArrayLike, rarities: Sequence[float]) -> Scores:
    """BM25 scores as a share of a full match, so that they mean the same for every query.

    `rarities` includes the words that no lesson has. A long query, such as a whole ticket, is fully matched by a few.
    """
    found = np.asarray(scores, float)
    # Otherwise one unheard-of word in the query would hide a topic that many lessons are about.
    most = found.max(initial=_TOPIC_RARITY)
    return np.asarray(found / (sum(min(weight, most) for weight in sorted(rarities)[-_ENOUGH_WORDS:]) or 1.0))


def relevance(words: ArrayLike, cosines: ArrayLike | None = None) -> Scores:
    """From 0 to 1, and 0 under the floor. `words` comes from `share`, and `cosines` from the model if there is one."""
    matched = np.asarray(words, float)
    if cosines is None:
        return np.where(matched >= _WORDS_FLOOR, matched / (1 + matched), 0)
    # Squared, since one word in common is often chance, and the model is then the better judge.
    by_words = _WORDS_WEIGHT * matched**2 / (1 + matched**2)
    fused = 1 - (1 - np.clip(np.asarray(cosines, float), 0, 1)) * (1 - by_words)
    # If the best only just clears the floor, those close behind it are as likely to be the answer.
    best = fused.max(initial=0)
    floor = min(_FUSED_FLOOR, max(LEAST_COSINE, _CLOSE_BEHIND * best)) if best >= _FUSED_FLOOR else _FUSED_FLOOR
    return np.where((fused >= floor) | (matched >= _WORDS_SUFFICE), fused, 0)


def trusted(relevances: ArrayLike, confidences: ArrayLike) -> Scores:
    """Trust orders lessons that are about as relevant. It cannot lift a poor match over a good one."""
    return np.asarray(np.multiply(relevances, np.add(confidences, 1) / 2))
