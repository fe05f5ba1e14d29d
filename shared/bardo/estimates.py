"""Weighted means with 95% intervals that allow for errors that come in runs.

Each estimate is written as a sum of one small term for each tick, its influence. The variance is that of independent
terms, or that of their sums over consecutive blocks of ticks if that is larger.
"""

from math import exp, sqrt
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bardo.measures import Estimate

Values: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Range: TypeAlias = Literal["share", "positive", "any"]

_Z = 1.959964


def mean(values: Values | Flags, weights: Values, within: Range = "share") -> Estimate | None:
    """None if no tick has any weight. A tick with no weight still keeps its place in time."""
    if not weights.any():
        return None
    shares, counted = weights / weights.sum(), np.where(weights > 0, values, 0.0)
    value = float(shares @ counted)
    return _estimate(value, shares * (counted - value), shares, within)


def root(squares: Estimate | None) -> Estimate | None:
    if squares is None:
        return None
    low, high = (None if bound is None else sqrt(bound) for bound in (squares.low, squares.high))
    return Estimate(value=sqrt(squares.value), low=low, high=high, ticks=squares.ticks)


def auc(chances: Values, happened: Flags, weights: Values) -> Estimate | None:
    """A tie counts half. The influences are DeLong's."""
    events, others = weights * happened, weights * ~happened
    if not (events.any() and others.any()):
        return None
    events, others = events / events.sum(), others / others.sum()
    _, ranks = np.unique(chances, return_inverse=True)

    def below(shares: Values) -> Values:
        at_rank = np.bincount(ranks, shares)
        return np.asarray((at_rank.cumsum() - at_rank / 2)[ranks], float)

    others_below, events_above = below(others), 1 - below(events)
    value = float(events @ others_below)
    influences = events * (others_below - value) + others * (events_above - value)
    return _estimate(value, influences, events + others, "share")


def calibration_error(gaps: Values, bins: NDArray[np.intp], weights: Values) -> Estimate | None:
    """The mean size of each bin's mean gap between outcome and probability."""
    if not weights.any():
        return None
    shares = weights / weights.sum()
    by_bin = np.bincount(bins, shares * gaps)
    value = float(np.abs(by_bin).sum())
    margin = _margin(shares * (np.where(by_bin < 0, -1, 1)[bins] * gaps - value))
    # Chance alone leaves a gap in every bin, and sizes do not cancel, so the lower bound gives that much away.
    noise = float(np.sqrt(np.bincount(bins, (shares * gaps) ** 2)).sum())
    low, high = max(0.0, value - margin - noise), min(1.0, value + max(margin, noise))
    return Estimate(value=value, low=low, high=high, ticks=int(np.count_nonzero(weights)))


def _estimate(value: float, influences: Values, shares: Values, within: Range) -> Estimate:
    ticks, margin = int(np.count_nonzero(shares)), _margin(influences)
    if within == "share":
        value = min(1.0, max(0.0, value))
        # Wilson's interval, for as many independent ticks as would give this margin. At 0 and 1 there is no margin.
        spread = value * (1 - value)
        pull = margin**2 / spread if spread > 1e-12 and ticks > 1 else _Z**2 * float(shares @ shares)
        centre, half = (value + pull / 2) / (1 + pull), sqrt(pull * spread + pull**2 / 4) / (1 + pull)
        low, high = max(0.0, min(value, centre - half)), min(1.0, max(value, centre + half))
    elif ticks == 1:
        return Estimate(value=value, ticks=ticks)
    elif within == "positive" and value > 0:
        # Errors are skewed to the right, and their logarithm less so.
        low, high = value * exp(-margin / value), value * exp(margin / value)
    else:
        low, high = value - margin, value + margin
    return Estimate(value=value, low=low, high=high, ticks=ticks)


def _margin(influences: Values) -> float:
    """Half the width of the interval."""
    count, largest = len(influences), float(np.abs(influences).max())
    if count < 2 or not largest:
        return 0.0
    terms, blocks = influences / largest, min(count, round(2 * count ** (1 / 3)))
    sums = np.add.reduceat(terms, np.arange(blocks) * count // blocks)
    # This is close to Student's t, which allows for the few blocks.
    t = _Z + (_Z**3 + _Z) / (4 * (blocks - 1))
    return largest * max(_Z * sqrt(terms @ terms), t * sqrt(sums @ sums * blocks / (blocks - 1)))
