"""Seeded, simulated ticks of a golem with understudies."""

import numpy as np

from bardo import Ticks


def rivals(seed, ticks, accuracy, understudies, size=5_000, first=1):
    """Batches on two classes, with independent errors. `understudies` gives each one's accuracy."""
    random = np.random.default_rng(seed)
    actual = random.random(ticks) < 0.5

    def labels(share):
        return np.where(actual == (random.random(ticks) < share), "a", "b").tolist()

    truth, own, theirs = labels(1), labels(accuracy), {name: labels(share) for name, share in understudies.items()}
    for start in range(0, ticks, size):
        part = slice(start, start + size)
        yield Ticks(
            tick=list(range(first, first + ticks)[part]),
            predicted={"outcome": own[part]},
            actual={"outcome": truth[part]},
            understudies={name: {"outcome": cells[part]} for name, cells in theirs.items()},
        )
