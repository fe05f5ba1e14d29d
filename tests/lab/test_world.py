from collections import Counter
from itertools import pairwise

import pytest

from bardo_lab.learner import Learner
from bardo_lab.world import DIMENSIONS, shift_ticks, simulated_market


def naive_accuracy(rows):
    """The better, in hindsight, of repeating the last outcome and always giving the commonest."""
    hits = 0
    for dimension in DIMENSIONS:
        labels = [row.outcome[dimension] for row in rows]
        hits += max(sum(a == b for a, b in pairwise(labels)), max(Counter(labels).values()))
    return hits / len(rows) / len(DIMENSIONS)


def accuracy(learner, rows, *, frozen):
    hits = 0
    for row in rows:
        labels = learner.predict(row.features).labels
        hits += sum(labels[dimension] == row.outcome[dimension] for dimension in DIMENSIONS)
        if frozen:
            learner.observe(row.outcome)
        else:
            learner.learn(row.features, row.outcome)
    return hits / len(rows) / len(DIMENSIONS)


def test_a_seed_fixes_the_simulated_market():
    assert list(simulated_market(1, 50, 1)) == list(simulated_market(1, 50, 1)) != list(simulated_market(2, 50, 1))


def test_shifts_are_evenly_spaced():
    assert shift_ticks(9000, 2) == [3000, 6000]
    assert shift_ticks(9000, 0) == []


@pytest.mark.parametrize(("ticks", "shifts"), [(3, 3), (-1, 0), (10, -1)])
def test_shifts_that_do_not_fit_are_refused(ticks, shifts):
    with pytest.raises(ValueError, match="cannot fit"):
        shift_ticks(ticks, shifts)


def test_neither_the_features_nor_the_regime_announce_a_shift():
    shifting, steady = list(simulated_market(1, 600, 2)), list(simulated_market(1, 600, 0))
    assert [(row.features, row.regime) for row in shifting] == [(row.features, row.regime) for row in steady]
    assert shifting[:200] == steady[:200]
    assert shifting[200] != steady[200]


@pytest.mark.parametrize("seed", range(3))
def test_a_frozen_learner_is_good_until_a_shift_and_then_no_better_than_naive(seed):
    rows, learner = list(simulated_market(seed, 4000, 1)), Learner(DIMENSIONS)
    accuracy(learner, rows[:600], frozen=False)
    assert accuracy(learner, rows[600:2000], frozen=True) > 0.8 > 2 * naive_accuracy(rows[600:2000])
    assert accuracy(learner, rows[2000:], frozen=True) <= naive_accuracy(rows[2000:])


def test_old_rules_do_not_come_back_within_five_shifts():
    rows, learner = list(simulated_market(4, 3600, 5)), Learner(DIMENSIONS)
    accuracy(learner, rows[:600], frozen=False)
    for start in shift_ticks(3600, 5):
        era = rows[start : start + 600]
        assert accuracy(learner, era, frozen=True) < naive_accuracy(era) + 0.03
