"""Simulated golems that are steady or that fall, for measuring false alarms and delays."""

from random import Random

from tests.support.streams import guesses, send

GOLEMS, STEADY_TICKS, TICKS_AFTER_FALL = 100, 20_000, 2_000


def with_runs(seed, ticks, accuracy, stickiness):
    """Each tick repeats the hit or miss before it with the chance `stickiness`."""
    random, hit, pairs = Random(seed), True, []
    for _ in range(ticks):
        hit = hit if random.random() < stickiness else random.random() < accuracy
        actual, wrong = random.choice(["ab", "ba"])
        pairs.append((actual if hit else wrong, actual))
    return pairs


def steady(clade, stickiness=0.0, seed=0, count=GOLEMS):
    """The final status of golems whose accuracies are spread evenly from 60% to 90%."""
    for i in range(count):
        pairs = with_runs(f"steady {seed} {i}", STEADY_TICKS, 0.6 + 0.3 * i / (count - 1), stickiness)
        yield send(clade.summon(f"steady-{stickiness}-{seed}-{i}"), pairs)


def falling(clade, to=0.5, seed=0, count=GOLEMS):
    """The tick of each fall from 90%, the ticks, and the final status."""
    for i in range(count):
        fall = 1_000 + 4_000 * i // count
        pairs = guesses(f"falling {seed} {i}", (fall, 0.9), (TICKS_AFTER_FALL, to))
        yield fall, pairs, send(clade.summon(f"falling-{to}-{seed}-{i}"), pairs)
