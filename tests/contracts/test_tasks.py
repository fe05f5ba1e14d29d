"""Simulated forecasters and classifiers whose values are all whole numbers."""

from math import exp
from random import Random

import pytest

from bardo_contracts.settings import Settings
from bardo_contracts.tasks import SETTLED_AFTER, happened, inferred
from bardo_contracts.values import label


def poisson(rng, mean):
    count, product = 0, rng.random()
    while product > exp(-mean):
        count, product = count + 1, product * rng.random()
    return count


def forecaster(level, spread, error, unit=1):
    def pair(rng):
        actual = rng.gauss(level, spread)
        return unit * round(actual + rng.gauss(0, error)), unit * round(actual)

    return pair


def counter(low, high, idle=0):
    """It knows the rate of each count."""

    def pair(rng):
        rate = 0 if rng.random() < idle else rng.uniform(low, high)
        return round(rate), poisson(rng, rate)

    return pair


def classifier(ids, accuracy, skew=0):
    weights = [1 / rank**skew for rank in range(1, len(ids) + 1)]

    def pair(rng):
        actual, other = rng.choices(ids, weights, k=2)
        return actual if rng.random() < accuracy else other, actual

    return pair


def rater(error):
    def pair(rng):
        actual = rng.choice([1, 2, 3, 3, 4, 4, 4, 5, 5])
        return min(5, max(1, round(actual + rng.gauss(0, error)))), actual

    return pair


NUMBERS = {
    "counts": forecaster(100, 20, 4),
    "counts, nearly exact": forecaster(100, 20, 0.7),
    "counts, little skill": forecaster(100, 20, 60),
    "counts, a constant": lambda rng: (100, round(rng.gauss(100, 20))),
    "counts in dozens": forecaster(30, 5, 2, unit=12),
    "small counts": counter(1, 8),
    "small counts, little skill": counter(3, 5),
    "mostly zero": counter(3, 30, idle=0.4),
    "cents": forecaster(25_000, 8_000, 900),
    "cents, no skill": lambda rng: (rng.randint(100, 50_000), rng.randint(100, 50_000)),
    "negative": forecaster(-5, 8, 3),
    "around zero, no skill": lambda rng: (round(rng.gauss(0, 2)), round(rng.gauss(0, 10))),
}
LABELS = {
    **{f"{k} ids at {it}": classifier(range(k), it) for k in (2, 10, 100, 1000) for it in (0.95, 0.6, 0.3, 0.05, 0)},
    **{f"skewed ids at {it}": classifier(Random(0).sample(range(100), 100), it, skew=1) for it in (0.9, 0.3, 0)},
    **{f"ids by frequency at {it}": classifier(range(100), it, skew=1) for it in (0.9, 0.3)},
    **{f"codes at {it}": classifier([200, 201, 301, 302, 400, 404, 500, 503], it) for it in (0.9, 0.3, 0)},
    **{f"ratings off by {it}": rater(it) for it in (0.3, 1, 5)},
    "always one id": lambda rng: (3, rng.randrange(10)),
    "the next id": lambda rng: (((actual := rng.randrange(100)) + (rng.random() < 0.7)) % 100, actual),
}


@pytest.mark.parametrize(("size", "lives", "least"), [(SETTLED_AFTER, 40, 32), (1_000, 3, 3)])
@pytest.mark.parametrize("name", [*NUMBERS, *LABELS])
def test_amounts_are_told_from_ids(name, size, lives, least):
    pair, rng = (NUMBERS | LABELS)[name], Random(name)
    found = [inferred([tuple(map(str, pair(rng))) for _ in range(size)]) for _ in range(lives)]
    assert found.count("numbers" if name in NUMBERS else "labels") >= least


@pytest.mark.parametrize(
    ("pairs", "task"),
    [
        ([], "labels"),
        ([("0.2", "0"), ("1", "1")], "probabilities"),
        ([(0.2, -1.0), (0.7, 1.0)], "probabilities"),
        ([("0.2", "no"), ("0.7", "yes")], "probabilities"),
        ([("0.2", "0.3")], "numbers"),
        ([("1.2", "1"), ("0.7", "0")], "numbers"),
        ([("0", "0")] * 9 + [("1.5", "2.5")], "numbers"),
        ([("1.5", "1.5"), ("2.5", "2.5"), ("1.5", "2.5")], "labels"),
        ([("007", "7")], "labels"),
    ],
)
def test_fractions_are_probabilities_or_numbers(pairs, task):
    assert inferred(pairs) == task


def test_yes_is_also_true():
    positive = Settings().changed({"fitness.positive": "yes"}).fitness.positive
    assert [happened(label(outcome), positive) for outcome in ("yes", "1", "no", "0")] == [True, True, False, False]
