"""Simulated lives of a help-desk agent, with a planted weakness or with errors that depend on nothing it reports."""

import random
import time
from typing import NamedTuple

from bardo import Ticks

TOPICS = ("refund", "billing", "login", "shipping", "other")
CLASSES = ("approve", "deny", "escalate")
_START_S, _MEAN_GAP_S = 1_700_000_000, 1_200


class Case(NamedTuple):
    time: float
    topic: str
    country: str
    regime: str
    predicted: str
    confidence: float

    @property
    def weekend(self):
        return time.gmtime(self.time).tm_wday >= 5

    @property
    def hour(self):
        return time.gmtime(self.time).tm_hour


def traffic(rng, count, stickiness=0.0):
    """A regime lasts 40 ticks on average. With `stickiness`, topics come in runs too."""
    now, regime, topic = _START_S + rng.uniform(0, 7 * 86_400), "calm", "other"
    for _ in range(count):
        now += rng.expovariate(1 / _MEAN_GAP_S)
        regime = (
            rng.choice([it for it in ("calm", "busy", "sale") if it != regime]) if rng.random() < 1 / 40 else regime
        )
        topic = topic if rng.random() < stickiness else rng.choice(TOPICS)
        yield Case(now, topic, f"land-{rng.randrange(12)}", regime, rng.choice(CLASSES), rng.uniform(0.35, 1))


def ticks(rng, cases, levels, kind="labels"):
    """A level is the chance of a miss, or 1 less the mean score, or the scale of a heavy-tailed error."""
    columns = {name: [getattr(case, name) for case in cases] for name in ("time", "regime", "confidence")}
    columns["segments"] = {name: [getattr(case, name) for case in cases] for name in ("topic", "country")}
    if kind == "score":
        columns["score"] = [min(1.0, max(0.0, rng.gauss(1 - level, 0.15))) for level in levels]
    elif kind == "numbers":
        truth = [rng.gauss(100, 30) for _ in cases]
        errors = [10 * level * rng.gauss(0, 1) / rng.gammavariate(1.5, 2 / 3) ** 0.5 for level in levels]
        columns |= {
            "predicted": {"outcome": [*map(sum, zip(truth, errors, strict=True))]},
            "actual": {"outcome": truth},
        }
    else:
        said = [case.predicted for case in cases]
        truth = [
            rng.choice([other for other in CLASSES if other != it]) if rng.random() < level else it
            for it, level in zip(said, levels, strict=True)
        ]
        columns |= {"predicted": {"outcome": said}, "actual": {"outcome": truth}}
    return Ticks(tick=list(range(len(cases))), **columns)


def weekend_refund(case):
    return case.topic == "refund" and case.weekend


def planted(seed, count, weak=weekend_refund, there=0.71, elsewhere=0.12, kind="labels"):
    rng = random.Random(seed)
    cases = list(traffic(rng, count))
    return ticks(rng, cases, [there if weak(case) else elsewhere for case in cases], kind)


def spells(rng, count, good=0.05, bad=0.7, mean_ticks=30):
    """Bad spells take up a fifth of the time."""
    failing, levels = False, []
    for _ in range(count):
        failing ^= rng.random() < (1 if failing else 0.25) / mean_ticks
        levels.append(bad if failing else good)
    return levels


def noise(seed, count, levels, kind="labels", stickiness=0.0):
    rng = random.Random(seed)
    return ticks(rng, list(traffic(rng, count, stickiness)), levels(rng, count), kind)


def lessons(golem):
    """The texts of the lessons from dreams that it acts on."""
    return [it.content for it in golem.grimoire().memories if it.domain == "dreams" and it.status == "active"]
