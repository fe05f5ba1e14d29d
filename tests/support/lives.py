"""Simulated lives whose truth is known: some are sound, and some fall at a known tick."""

from collections.abc import Callable
from math import exp, inf, sqrt
from random import Random
from statistics import NormalDist, median
from typing import NamedTuple

from bardo import Ticks
from tests.support.judging import Judged

DAY_S, MONDAY_S = 86_400, 1_740_960_000  # 3 March 2025.


class Story(NamedTuple):
    kind: str
    tick: Callable
    """From a random source, the life's own dict of memory, the tick and whether it has fallen: a row."""
    warned_within: int | None = None
    """Median ticks from the fall. None for a sound life."""
    dead_within: int | None = None
    known_from: int = 0
    """A cycle must be met before it can be expected, so earlier warnings do not count."""


def _label(random, accuracy, classes="xy"):
    actual = random.choice(classes)
    return {
        "predicted": actual if random.random() < accuracy else random.choice(classes.replace(actual, "")),
        "actual": actual,
    }


def accuracy(before, after, classes="xy"):
    return lambda random, own, tick, fallen: _label(random, after if fallen else before, classes)


def outage(ticks):
    def row(random, own, tick, fallen):
        own["down"] = own.get("down", 0) + fallen
        return _label(random, 0.4 if 0 < own["down"] <= ticks else 0.9)

    return row


def slide(before, after, ticks):
    def row(random, own, tick, fallen):
        own["slid"] = min(ticks, own.get("slid", 0) + fallen)
        return _label(random, before + (after - before) * own["slid"] / ticks)

    return row


def in_runs(before, after, mean_run=10):
    def row(random, own, tick, fallen):
        if "hit" not in own or random.random() * mean_run < 1:
            own["hit"] = random.random() < (after if fallen else before)
        return _label(random, own["hit"])

    return row


def cycle(before, after, a_day, is_hard):
    def row(random, own, tick, fallen):
        day, second = divmod(tick * DAY_S // a_day, DAY_S)
        level = (after if fallen else before) - 0.25 * is_hard(day % 7, second // 3_600)
        return _label(random, level) | {"time": MONDAY_S + day * DAY_S + second}

    return row


def weekends(weekday, hour):
    return weekday >= 5


def nights(weekday, hour):
    return hour < 7


def fraud(shares, recalls, false_alarms):
    """Each argument is a pair: before the fall, and after it."""

    def row(random, own, tick, fallen):
        actual = "fraud" if random.random() < shares[fallen] else "ok"
        chance = (recalls if actual == "fraud" else false_alarms)[fallen]
        return {"predicted": "fraud" if random.random() < chance else "ok", "actual": actual}

    return row


def ranking(before, after, share=0.25):
    """Each class's signal is normal, and their distance gives the AUC."""
    apart = [NormalDist().inv_cdf(auc) * sqrt(2) for auc in (before, after)]

    def row(random, own, tick, fallen):
        actual = float(random.random() < share)
        return {"predicted": 1 / (1 + exp(2 - random.gauss(actual * apart[fallen], 1))), "actual": actual}

    return row


def graded(before, after):
    def row(random, own, tick, fallen):
        mean = after if fallen else before
        return {"score": random.betavariate(4 * mean, 4 - 4 * mean)}

    return row


def forecast(growth, wild=0.0):
    def row(random, own, tick, fallen):
        actual = random.gauss(50, 10)
        pair = {"predicted": actual + random.gauss(0, 2 * growth if fallen else 2), "actual": actual}
        return pair | {random.choice(list(pair)): 1e9} if random.random() < wild else pair

    return row


def trading(before, after):
    """Each is the share of wins, the gain and the loss."""

    def row(random, own, tick, fallen):
        wins, gain, loss = after if fallen else before
        return {"pnl": random.uniform(0.5, 1.5) * (gain if random.random() < wins else -loss)}

    return row


def regions(count, best_falls_to=None, traffic_moves=False):
    """The regions' accuracies are spread from 70% to 95%."""

    def row(random, own, tick, fallen):
        region = random.randrange(max(1, count // 4) if fallen and traffic_moves and random.random() < 0.75 else count)
        level = best_falls_to if fallen and region == count - 1 and best_falls_to else 0.7 + 0.25 * region / (count - 1)
        return _label(random, level) | {"segment": f"region-{region}"}

    return row


SOUND = {
    "steady at 65%": Story("labels", accuracy(0.65, 0.65)),
    "steady at 97%, five classes": Story("labels", accuracy(0.97, 0.97, "vwxyz")),
    "errors in runs": Story("labels", in_runs(0.85, 0.85)),
    "hard weekends": Story("labels", cycle(0.9, 0.9, 120, weekends), known_from=1_680),
    "hard nights": Story("labels", cycle(0.9, 0.9, 600, nights), known_from=1_200),
    "a class of 1%": Story("labels", fraud((0.01, 0.01), (0.85, 0.85), (0.05, 0.05))),
    "a surge of fraud": Story("labels", fraud((0.03, 0.3), (0.6, 0.6), (0.01, 0.01))),
    "probabilities": Story("probabilities", ranking(0.8, 0.8)),
    "scores": Story("score", graded(0.4, 0.4)),
    "numbers with wild values": Story("numbers", forecast(1, wild=0.001)),
    "30% wins at 3:1": Story("pnl", trading((0.3, 3, 1), (0.3, 3, 1))),
    "traffic moves to hard regions": Story("labels", regions(12, traffic_moves=True)),
}
FALLING = {
    "accuracy, 90% to 50%": Story("labels", accuracy(0.9, 0.5), 35, 700),
    "accuracy, 90% to 80%": Story("labels", accuracy(0.9, 0.8), 450),
    "a slide to 55% over 4,000 ticks": Story("labels", slide(0.9, 0.55, 4_000), 1_400, 4_400),
    "errors in runs, 90% to 50%": Story("labels", in_runs(0.9, 0.5), 1_200, 2_500),
    "hard weekends, 90% to 55%": Story("labels", cycle(0.9, 0.55, 120, weekends), 70, 900, 1_680),
    "recall of 2%, 90% to 10%": Story("labels", fraud((0.02, 0.02), (0.9, 0.1), (0.005, 0.005)), 700, 1_500),
    "precision, 90% to 27%": Story("labels", fraud((0.02, 0.02), (0.9, 0.9), (0.002, 0.05)), 220),
    "AUC, 0.9 to 0.55": Story("probabilities", ranking(0.9, 0.55), 100, 1_000),
    "score, 0.85 to 0.70": Story("score", graded(0.85, 0.7), 60),
    "error doubles, among wild values": Story("numbers", forecast(2, wild=0.001), 80),
    "profit turns to loss": Story("pnl", trading((0.6, 1, 1), (0.35, 1, 1)), 200, 1_000),
    "one region in 12, 95% to 40%": Story("labels", regions(12, best_falls_to=0.4), 250),
}


def rows_of(story, seed, fall, count):
    random, own = Random(seed), {}
    return [story.tick(random, own, tick, tick >= fall) for tick in range(count)]


def as_batches(rows, first=0, size=5_000):
    for start in range(0, len(rows), size):
        part = rows[start : start + size]
        columns = {name: [row[name] for row in part] for name in part[0]}
        paired = {name: {"outcome": columns.pop(name)} for name in ("predicted", "actual") if name in columns}
        segments = {"segments": {"segment": columns.pop("segment")}} if "segment" in columns else {}
        yield Ticks(tick=list(range(first + start, first + start + len(part))), **columns, **paired, **segments)


def judged(kind, rows, **settings):
    life = Judged(kind=kind, settings=settings)
    for ticks in as_batches(rows):
        life.take(ticks)
    return life


def lives(story, seed, count, sound_ticks):
    """The tick of each fall, and the rows."""
    for number in range(count):
        fall = Random(f"{seed} {number}").randrange(2_500, 4_500)
        after = story.warned_within and 2 * max(story.warned_within, story.dead_within or 0)
        yield fall, rows_of(story, f"{seed} {number} rows", fall, fall + after if after else sound_ticks)


def first_warning(story, life):
    return next((it.tick for it in life.warnings if it.tick >= story.known_from), None)


def false_share(story, alarms):
    """Of pairs of a fall's tick and an alarm's."""
    return sum(at is not None and (at < fall or not story.warned_within) for fall, at in alarms) / len(alarms)


def delay(alarms):
    """The median, in which an alarm that is early or never comes is endless."""
    return median(inf if at is None or at < fall else at - fall for fall, at in alarms)
