"""Paired comparisons. Each run is one sample, since its ticks depend on one another and would overstate evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from math import inf, sqrt
from statistics import fmean, stdev
from typing import Literal, TypeAlias

from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestPower

LEVEL, MEDIUM_EFFECT, ENOUGH_POWER = 0.05, 0.5, 0.8
LEAST_PAIRS = 3

Finding: TypeAlias = Literal["better", "worse", "no effect", "unclear"]


@dataclass(frozen=True)
class Contrast:
    arm: str
    against: str
    measure: str
    pairs: int
    sign: int = 1
    """-1 where less is better."""
    mean: float | None = None
    mean_against: float | None = None
    difference: float | None = None
    interval: tuple[float, float] | None = None
    cohens_d: float | None = None
    cliffs_delta: float | None = None
    p: float | None = None
    wilcoxon_p: float | None = None
    q: float | None = None
    finding: Finding = "unclear"

    def bounds(self) -> tuple[float, float]:
        """The interval in standard deviations of the differences, with the better side up."""
        if self.interval and self.cohens_d is None and not self.difference and power(self.pairs) >= ENOUGH_POWER:
            return 0.0, 0.0
        if not self.interval or self.cohens_d is None:
            return -inf, inf
        margin = _critical_t(self.pairs) / sqrt(self.pairs)
        return self.sign * self.cohens_d - margin, self.sign * self.cohens_d + margin

    def may_be_a_gain(self) -> bool:
        """Whether the interval still allows a gain of medium size."""
        return self.finding == "unclear" and self.bounds()[1] >= MEDIUM_EFFECT


@cache
def power(pairs: int) -> float:
    """The chance of finding a medium effect, before any correction for many tests."""
    return float(TTestPower().power(MEDIUM_EFFECT, pairs, LEVEL)) if 1 < pairs < 150 else float(pairs > 1)


def _critical_t(pairs: int) -> float:
    return float(stats.t.ppf(1 - LEVEL / 2, pairs - 1))


def pairs_needed() -> int:
    return next(pairs for pairs in count(2) if power(pairs) >= ENOUGH_POWER)


def compare(
    names: tuple[str, str, str], ours: Sequence[float | None], theirs: Sequence[float | None], sign: int = 1
) -> Contrast:
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=True) if a is not None and b is not None]
    found = Contrast(*names, len(pairs), sign)
    if not pairs:
        return found
    first, second = zip(*pairs, strict=True)
    gaps = [a - b for a, b in pairs]
    gap = fmean(gaps)
    found = replace(found, mean=fmean(first), mean_against=fmean(second), difference=gap)
    if len(pairs) < LEAST_PAIRS:
        return found
    spread = stdev(gaps)
    margin = _critical_t(len(gaps)) * spread / sqrt(len(gaps))
    ranked = float(stats.wilcoxon(gaps).pvalue) if any(gaps) else 1.0
    # Equal gaps leave the t-test nothing to divide by.
    varies = spread > 1e-9 * abs(gap)
    return replace(
        found,
        interval=(gap - margin, gap + margin),
        cohens_d=gap / spread if varies else None,
        cliffs_delta=2 * float(stats.mannwhitneyu(first, second, method="asymptotic").statistic) / len(gaps) ** 2 - 1,
        p=float(stats.ttest_rel(first, second).pvalue) if varies else ranked,
        wilcoxon_p=ranked,
    )


def corrected(family: Sequence[Contrast]) -> list[Contrast]:
    """Applies the Benjamini-Hochberg correction. "No effect" means that the interval rules out a medium effect."""
    tested = [one.p for one in family if one.p is not None]
    adjusted = iter(multipletests(tested, LEVEL, "fdr_bh")[1] if tested else ())

    def judged(one: Contrast) -> Contrast:
        q = float(next(adjusted))
        if q < LEVEL:
            return replace(one, q=q, finding="better" if one.sign * (one.difference or 0) > 0 else "worse")
        return replace(one, q=q, finding="no effect" if max(map(abs, one.bounds())) < MEDIUM_EFFECT else "unclear")

    return [one if one.p is None else judged(one) for one in family]
