"""Tests a hypothesis on outcomes that it was not found in, by betting on it.

A *visit* is a run of ticks that meet the conditions. Each visit is one bet: that its mean loss differs, the way the
hypothesis says, from that of the run of other ticks just before it. Neighbours share the golem's form of the day, so
a general decline wins nothing, and a long run of errors wins one bet at most.

If the conditions make no difference the bets are unfavourable, and wealth ever reaches `x` with a chance of at most
1/x (Ville's inequality). The chances allowed to the hypotheses of a life add up to `FALSE_LESSONS`.
"""

from itertools import pairwise
from math import prod

import numpy as np

from bardo_contracts.dreams import Bets
from bardo_dreams.replay import Array

FALSE_LESSONS = 0.05
_STAKES = (0.2, 0.5, 0.9)
_MARGIN = 0.02
"""Each bet gives this much away, which covers a slow drift between a visit and the ticks before it."""
_SPREAD = 8
_MOST_WEALTH = 1e12


def needed(number: int) -> float:
    """The evidence that confirms a life's `number`th hypothesis. The inverses of these sum to `FALSE_LESSONS`."""
    return (number + _SPREAD - 1) * (number + _SPREAD) / (_SPREAD * FALSE_LESSONS)


def evidence(bets: Bets) -> float:
    return sum(bets.wealth) / len(bets.wealth)


def played(bets: Bets, inside: Array, losses: Array, sign: int, claimed_gap: float) -> Bets:
    """The bets after more ticks. `doubt` is the wealth from betting that the gap is under half of what is claimed."""
    starts = np.flatnonzero(np.concatenate(([True], inside[1:] != inside[:-1])))
    counts, sums = np.diff(starts, append=len(inside)), np.add.reduceat(losses, starts)
    runs = list(zip(inside[starts].tolist(), counts.tolist(), sums.tolist(), strict=True))
    earlier = list(bets.runs)
    if earlier and earlier[-1][0] == runs[0][0]:
        met, count, lost = earlier.pop()
        runs[0] = met, count + runs[0][1], lost + runs[0][2]
    runs = earlier + runs
    # The last run may go on, so it is not compared yet.
    pairs = pairwise(runs[:-1])
    gaps = [sign * (visit[2] / visit[1] - before[2] / before[1]) / 100 for before, visit in pairs if visit[0]]
    wealth = [
        min(_MOST_WEALTH, prod([1 + stake * (gap - _MARGIN) for gap in gaps], start=held))
        for stake, held in zip(_STAKES, bets.wealth, strict=True)
    ]
    stake = min(0.5, max(0.1, claimed_gap))
    doubt = prod([1 + stake * (claimed_gap / 2 - gap) for gap in gaps], start=bets.doubt)
    return Bets(wealth=wealth, doubt=min(_MOST_WEALTH, doubt), runs=runs[-2:] if runs[-1][0] else runs[-1:])
