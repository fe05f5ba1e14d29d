"""How often status warns of a new version, when it is looked at after every 50 ticks. All lives are simulated."""

import numpy as np

from bardo import Ticks
from bardo.comparing import compare
from tests.support.judging import Judged

LIVES, TICKS, LOOK_EVERY = 20, 3_000, 50


def labels(accuracy, run=1):
    def columns(random, new):
        actual, right = random.random(TICKS) < 0.5, np.repeat(random.random(TICKS // run) < accuracy[new], run)
        return {"predicted": np.where(actual == right, "a", "b"), "actual": np.where(actual, "a", "b")}

    return "labels", columns


def harder_traffic():
    def columns(random, new):
        segment, actual = random.integers(20, size=TICKS), random.random(TICKS) < 0.5
        segment = np.where(new & (random.random(TICKS) < 0.8), segment % 5, segment)
        right = random.random(TICKS) < 0.65 + 0.016 * segment
        said = {"predicted": np.where(actual == right, "a", "b"), "actual": np.where(actual, "a", "b")}
        return said | {"segments": segment.astype(str)}

    return "labels", columns


def fraud(recall):
    def columns(random, new):
        actual = random.random(TICKS) < 0.02
        flagged = random.random(TICKS) < np.where(actual, recall[new], 0.005)
        return {"predicted": np.where(flagged, "fraud", "ok"), "actual": np.where(actual, "fraud", "ok")}

    return "labels", columns


def probabilities(signal, share):
    def columns(random, new):
        actual = random.random(TICKS) < share
        return {"predicted": 1 / (1 + np.exp(-random.normal(signal[new] * actual))), "actual": actual.astype(float)}

    return "probabilities", columns


def numbers(error):
    def columns(random, new):
        actual = random.normal(100, 20, TICKS)
        return {"predicted": actual + error[new] * random.standard_t(3, TICKS), "actual": actual}

    return "numbers", columns


EQUAL = {
    "accuracy 87%": labels((0.87, 0.87)),
    "accuracy 98%": labels((0.98, 0.98)),
    "errors in runs of 10": labels((0.8, 0.8), run=10),
    "harder traffic": harder_traffic(),
    "a rare class": fraud((0.9, 0.9)),
    "probabilities": probabilities((1.5, 1.5), 0.5),
    "numbers with outliers": numbers((4, 4)),
}
WORSE = {
    "accuracy 87% to 55%": labels((0.87, 0.55)),
    "accuracy 87% to 80%": labels((0.87, 0.8)),
    "recall 90% to 10%": fraud((0.9, 0.1)),
    "AUC 0.86 to 0.70": probabilities((1.5, 0.75), 0.2),
    "error up by half": numbers((4, 6)),
}


def looks(scene, random, *, new, every):
    task, columns = scene[0], scene[1](random, new)
    golem = Judged(kind=task)
    for start in range(0, TICKS, every):
        part = {name: {"outcome": cells[start : start + every].tolist()} for name, cells in columns.items()}
        yield golem.take(Ticks(tick=list(range(start, start + every)), **part)).score


def warned_at(scene, seed):
    random = np.random.default_rng(seed)
    (old,) = looks(scene, random, new=False, every=TICKS)
    warned = (it for it in looks(scene, random, new=True, every=LOOK_EVERY) if compare("a", old, "b", it).warns())
    return next((it.figures.ticks for it in warned), np.inf)


def measure(report):
    for name, scene in EQUAL.items():
        share = np.mean([warned_at(scene, seed) < np.inf for seed in range(LIVES)])
        report.figure(f"Equal versions ever warned of, %: {name}", 100 * share, at_most=5)
    for name, scene in WORSE.items():
        report.figure(f"Median ticks to the warning: {name}", np.median([warned_at(scene, it) for it in range(LIVES)]))
