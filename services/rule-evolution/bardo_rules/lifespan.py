"""τ*: for how long a rule may serve before it must be proven again."""

from collections.abc import Sequence
from math import sqrt
from statistics import linear_regression

SHORTEST_DAYS, LONGEST_DAYS = 14.0, 90.0


def drift(errors_per_day: Sequence[float]) -> float:
    """The slope b of the line a + b·t through daily errors."""
    if len(errors_per_day) < 2:
        return 0.0
    return linear_regression(range(len(errors_per_day)), errors_per_day).slope


def tau_days(drift: float, renewal_cost: float) -> float:
    """The interval at which C/τ + a + b·τ/2, the daily cost of renewals and errors, is least."""
    days = sqrt(2 * renewal_cost / drift) if drift > 0 else LONGEST_DAYS
    # Whole hours, so that the last bits of a float cannot move a date.
    return round(24 * min(LONGEST_DAYS, max(SHORTEST_DAYS, days))) / 24
