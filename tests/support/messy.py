"""A simulated life of any kind, with gaps in every optional column."""

from datetime import UTC, datetime
from random import Random

from bardo import Ticks

START_S = datetime(2025, 3, 1, tzinfo=UTC).timestamp()


def answer(random, task, good):
    if task == "labels":
        actual = "rare" if random.random() < 0.1 else random.choice("ab")
        return actual if random.random() < (0.93 if good else 0.3) else random.choice(["a", "b", "rare", ""]), actual
    if task == "probabilities":
        actual = random.random() < 0.3
        return round(
            random.betavariate(*((5, 1) if actual else (1, 5)) if good else (1, 3) if actual else (3, 1)), 3
        ), float(actual)
    actual = random.gauss(100, 20)
    return "" if random.random() < 0.01 else actual + random.gauss(0, 1 if good else 15), actual


def messy_life(seed, task, count=900, dimensions=("outcome",), segments=3):
    """Simulated: it falls, recovers and falls again, with gaps in every optional column."""
    random = Random(seed)
    good = [not (350 < i < 480 or i > 780) for i in range(count)]

    def sometimes(make):
        return [make(i) if random.random() < 0.9 else None for i in range(count)]

    columns = {"tick": list(range(count))}
    if task == "pnl":
        columns["pnl"] = [random.gauss(1 if it else -1, 1.5) for it in good]
    elif task == "score":
        columns["score"] = [random.betavariate(*(8, 1) if it else (1, 2)) for it in good]
        columns["scores"] = {"tone": sometimes(lambda i: random.betavariate(*(8, 1) if good[i] else (1, 2)))}
    else:
        pairs = {name: [answer(random, task, it) for it in good] for name in dimensions}
        for side, field in enumerate(("predicted", "actual")):
            columns[field] = {name: [pair[side] for pair in own] for name, own in pairs.items()}
    optional = {
        "time": sometimes(lambda i: START_S + 2_000 * i),
        "regime": sometimes(lambda i: "calm" if i % 300 < 200 else "wild"),
        "weight": sometimes(lambda i: random.choice([0, 0.5, 3])),
        "segments": {
            "segment": sometimes(lambda i: f"s{random.randrange(segments)}"),
            "plan": sometimes(lambda i: "pro"),
        },
    }
    return Ticks(
        **columns, **{name: cells for name, cells in optional.items() if seed is None or random.random() < 0.5}
    )
