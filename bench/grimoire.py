"""What `learn` costs in a large Grimoire against a small one, embedded, with its search for disputes.

The lessons are simulated: sentences from a made-up vocabulary, some of which rest on, replace or contradict others.
"""

import tempfile
import time
from itertools import accumulate
from random import Random
from statistics import median
from string import ascii_lowercase

import bardo
from bench.report import Report

SMALL, LARGE, ROUNDS, EACH_ROUND, WORDS = 500, 19_000, 10, 20, 5_000


class Simulation:
    def __init__(self) -> None:
        self._random = random = Random(0)
        self._words = ["".join(random.choices(ascii_lowercase, k=7)) for _ in range(WORDS)]
        # Zipf's law, without the commonest words, which a search leaves out.
        self._weights = list(accumulate(1 / (rank + 20) for rank in range(WORDS)))
        self._earlier: list[bardo.Lesson] = []

    def lesson(self) -> bardo.Lesson:
        random, kind = self._random, self._random.random() if self._earlier else 1
        other = random.choice(self._earlier) if self._earlier else bardo.Lesson(content="none")
        about = "The " + " ".join(random.choices(self._words, cum_weights=self._weights, k=6))
        about = other.content.rpartition(" is ")[0] if kind < 0.05 else about
        lesson = bardo.Lesson(
            content=f"{about} is {random.randrange(1_000)} days",
            replaces=other.identity() if 0.05 < kind < 0.07 else None,
            rests_on=[other.identity()] if 0.1 < kind < 0.2 else [],
            claim=bardo.Claim(subject=about, value=1) if 0.2 < kind < 0.4 else None,
        )
        self._earlier.append(lesson)
        return lesson


def measure(report: Report) -> None:
    costs: dict[int, list[float]] = {SMALL: [], LARGE: []}
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:  # noqa: SIM117
        with bardo.connect(one) as small, bardo.connect(other) as large:
            lives = {SMALL: (small.summon("g"), Simulation()), LARGE: (large.summon("g"), Simulation())}
            for size, (golem, world) in lives.items():
                began = time.process_time()
                golem.study([world.lesson() for _ in range(size)])
                report.figure(f"CPU seconds to study {size:,} lessons at once", time.process_time() - began)
            # The sizes take turns, so that a busy moment of the machine falls on both.
            for _ in range(ROUNDS):
                for size, (golem, world) in lives.items():
                    lessons = [world.lesson() for _ in range(EACH_ROUND)]
                    began = time.process_time()
                    for lesson in lessons:
                        golem.study([lesson])
                    costs[size].append((time.process_time() - began) / EACH_ROUND)
    for size, seconds in costs.items():
        report.figure(f"CPU ms to learn a lesson, with {size:,} held", 1_000 * median(seconds))
    report.figure("  the large against the small", median(costs[LARGE]) / median(costs[SMALL]), at_most=1.25)
