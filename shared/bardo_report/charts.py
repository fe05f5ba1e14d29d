"""Turns curves and rules' changes into coordinates. The templates draw them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate, pairwise

from bardo.changelog import Change
from bardo_report.curves import Curve

WIDTH, PANEL = 500, 70
_SMOOTHED_TICKS, _SMOOTHED_SHARE = 50, 0.02
_REGIME_SHADES = 6
_LEAST_MARK_GAP = 4


@dataclass(frozen=True)
class Plot:
    fitness: str
    accuracy: str
    naive: str
    """These three are points for a polyline, with 0 at the top of a panel."""
    threshold: float
    regimes: list[tuple[str, int, float, float]]
    """A name, a shade, and where it starts and how wide it is."""
    legend: list[tuple[str, int]]
    warnings: list[int]
    advised: list[int]
    died: bool
    first_tick: str
    last_tick: str
    dropped: int


def plot(curve: Curve, threshold: float, points: int) -> Plot:
    def x(age: int) -> float:
        return WIDTH * age / curve.age

    def line(sums: Sequence[float], smoothed: float) -> str:
        totals, back = [0.0, *accumulate(sums)], max(1, round(smoothed / curve.width))
        ends = sorted({*range(min(back, len(sums)), len(sums), -(-len(sums) // points) or 1), len(sums)} - {0})
        ages = ((end, max(0, end - back), min(curve.age, end * curve.width)) for end in ends)
        means = ((age, (totals[end] - totals[start]) / (age - start * curve.width)) for end, start, age in ages)
        return " ".join(f"{x(age):.0f},{PANEL * (1 - mean):.1f}" for age, mean in means)

    def marks(ages: list[int]) -> list[int]:
        kept = (age - curve.dropped for age in ages)
        places = {int(x(age)) // _LEAST_MARK_GAP: round(x(age)) for age in kept if 0 <= age <= curve.age}
        return sorted(places.values())

    spells, window = curve.spells(), min(max(_SMOOTHED_TICKS, _SMOOTHED_SHARE * curve.age), curve.age / 4)
    shades = {name: number % _REGIME_SHADES for number, name in enumerate(sorted({spell[0] for spell in spells}))}
    return Plot(
        fitness=line(curve.fitness, 0),
        accuracy=line(curve.accuracy, window),
        naive=line(curve.naive, window),
        threshold=round(PANEL * (1 - threshold), 1),
        regimes=[(name, shades[name], round(x(start), 1), round(x(stop - start), 1)) for name, start, stop in spells],
        legend=list(shades.items()),
        warnings=marks([*curve.falls, *curve.declines]),
        advised=marks(curve.advised),
        died=curve.died is not None,
        first_tick=curve.first_tick,
        last_tick=curve.last_tick,
        dropped=curve.dropped,
    )


def spark(trail: str) -> str:
    return " ".join(f"{2 * place},{19 - 2 * int(digit)}" for place, digit in enumerate(trail))


def spans(changes: Sequence[Change], start: datetime, end: datetime) -> list[tuple[str, float, float]]:
    """The statuses that a rule went through, each with where it starts and how wide it is. An end is a short stub."""
    whole = (end - start).total_seconds() or 1

    def x(moment: datetime) -> float:
        return round((WIDTH - 6) * (moment - start).total_seconds() / whole, 1)

    steps = [(change.status, change.effective) for change in changes if change.status]
    steps = [step for before, step in pairwise([("", start), *steps]) if step[0] != before[0]]
    last = changes[-1]
    until = min(end, last.review_date) if last.status == "active" and last.review_date else None
    stops = [*(at for _, at in steps[1:]), until or last.effective]
    return [
        (status, x(at), round(max(6, x(stop) - x(at)), 1)) for (status, at), stop in zip(steps, stops, strict=False)
    ]
