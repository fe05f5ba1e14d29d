"""What time-series tests say of each run's accuracy. They describe, and decide no verdict."""

import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from io import StringIO
from math import log

import numpy as np
import ruptures
from statsmodels.tools.sm_exceptions import InfeasibleTestError
from statsmodels.tsa.stattools import adfuller, grangercausalitytests

from bardo_lab.evaluation.contrasts import LEVEL
from bardo_lab.evaluation.measures import BLOCK_TICKS, Figures, Result, mean
from bardo_lab.evaluation.worlds import Shift
from bardo_lab.observation import Observation

_LEAST_BLOCKS, _LAGS, _NEAR_BLOCKS = 20, 2, 3
_MOST_POINTS = 400
_COMMON_LABELS = 8
_LEAST_ERA_TICKS = 300


def describe(results: Sequence[Result]) -> Figures:
    """Means over the runs."""
    each = [_of_one(result) for result in results if len(result.series) >= _LEAST_BLOCKS and np.ptp(result.series)]
    names = ("adf_stationary", "granger_from_shifts", "pelt_changes", "pelt_shifts_found")
    return {name: mean(figures.get(name) for figures in each) for name in names}


def shifts_in(rows: Sequence[Observation]) -> list[Shift]:
    """Estimates a file's shifts as the rows where the mix of outcomes changes. They are the same for every arm."""
    counts = Counter(pair for row in rows for pair in row.outcome.items() if pair[1])
    common, size = [pair for pair, _ in counts.most_common(_COMMON_LABELS)], max(BLOCK_TICKS, len(rows) // _MOST_POINTS)
    blocks = [rows[start : start + size] for start in range(0, len(rows) - size + 1, size)]
    shares = [[sum(row.outcome.get(name) == it for row in block) / size for name, it in common] for block in blocks]
    return [Shift(at * size, at * size) for at in _changes(shares, -(-_LEAST_ERA_TICKS // size))]


def _changes(points: Sequence[Sequence[float]], apart: int) -> list[int]:
    """PELT, with the penalty of the Bayesian information criterion."""
    signal = np.array(points)
    if len(signal) < 2 * apart or not signal.size:
        return []
    if not (noise := float(np.diff(signal, axis=0).var(axis=0).sum()) / 2):
        return []
    search = ruptures.Pelt("l2", min_size=apart, jump=1 + len(signal) // (_MOST_POINTS + 1)).fit(signal)
    return [int(at) for at in search.predict(2 * noise * log(len(signal)))[:-1]]


def _of_one(result: Result) -> Figures:
    series = result.series
    spans = [(start // BLOCK_TICKS, end // BLOCK_TICKS) for start, end in result.shifts]
    changes = _changes([[value] for value in series], _NEAR_BLOCKS)
    near = (any(start - _NEAR_BLOCKS <= at <= end + _NEAR_BLOCKS for at in changes) for start, end in spans)
    figures: Figures = {"pelt_changes": len(changes), "pelt_shifts_found": mean(near)}
    with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()):
        with suppress(ValueError, np.linalg.LinAlgError):
            figures["adf_stationary"] = float(adfuller(series)[1] < LEVEL)
        # A shift shows within its own block, so it is dated at the end of the one before.
        shifting = [any(start - 1 <= block < max(start, end) for start, end in spans) for block in range(len(series))]
        with suppress(ValueError, InfeasibleTestError, np.linalg.LinAlgError):
            tests = grangercausalitytests(np.column_stack([series, shifting]), [_LAGS])[_LAGS][0]
            figures["granger_from_shifts"] = float(tests["ssr_ftest"][1] < LEVEL)
    return figures
