"""Healthy golems live and stale ones die, on simulated streams of every kind."""

from itertools import accumulate
from random import Random
from statistics import median

import pytest

from bardo import Ticks
from tests.support import populations
from tests.support.streams import guesses, send

SEEDS = range(3)
POPULATION = pytest.mark.parametrize("count", [20, pytest.param(100, marks=pytest.mark.long)])


@POPULATION
def test_steady_golems_live_and_few_are_warned(clade, count):
    golems = list(populations.steady(clade, count=count))
    assert [golem.ticks for golem in golems if not golem.death] == [20_000] * count
    assert sum(golem.declined_at is not None for golem in golems) <= count // 10


@POPULATION
def test_golems_that_fall_to_a_coin_flip_are_warned_soon_and_all_die(clade, count):
    falls = [(fall, golem) for fall, _, golem in populations.falling(clade, count=count)]
    assert all(golem.death and golem.death.tick > fall for fall, golem in falls)
    assert median(golem.death.tick - fall for fall, golem in falls) <= 700
    assert 0 < median(golem.declined_at - fall for fall, golem in falls) <= 40


def scores(random, *spells):
    return {"score": [min(1, max(0, random.gauss(mean, 0.15))) for ticks, mean in spells for _ in range(ticks)]}


def trades(random, win_rate, gain, loss):
    return {"pnl": [gain if random.random() < win_rate else -loss for _ in range(5_000)]}


def paired(pairs, **more):
    predicted, actual = map(list, zip(*pairs, strict=True))
    return {"predicted": {"outcome": predicted}, "actual": {"outcome": actual}, **more}


def weak_regression(random):
    signals = [random.gauss(0, 0.2**0.5) for _ in range(5_000)]
    return paired([(signal, signal + random.gauss(0, 0.8**0.5)) for signal in signals])


def stale_walk(random):
    walk = list(accumulate(random.gauss(0, 1) for _ in range(3_000)))
    return paired([(walk[max(0, i - (1 if i < 1_000 else 20))], value) for i, value in enumerate(walk)])


def seasons(random):
    pairs = guesses(random.random(), (2_000, 0.9), (1_500, 0.6), (1_500, 0.9))
    return paired(pairs, regime=["easy"] * 2_000 + ["hard"] * 1_500 + ["easy"] * 1_500)


def one_class_spell(random):
    return paired(guesses(random.random(), (2_000, 0.9)) + [("a", "a")] * 700 + guesses(random.random(), (1_000, 0.9)))


def far_ahead(random):
    """Outcomes change slowly, so the last one would be a far better guess than the golem's, were it known."""
    outcome, pairs = "a", []
    for _ in range(6_000):
        outcome = random.choice("ab") if random.random() < 0.1 else outcome
        pairs.append((outcome if random.random() < 0.75 else "ab".replace(outcome, ""), outcome))
    return paired(pairs)


def fraud(random, constant_from):
    frauds = [random.random() < 0.01 for _ in range(10_000)]
    return paired(
        [(i < constant_from and random.random() < (0.9 if bad else 0.06), bad) for i, bad in enumerate(frauds)]
    )


LIVES = {
    "one class": ({}, lambda random: paired([("7.0", 7.0)] * 3_000)),
    "one number": ({"fitness.scale": "error"}, lambda random: paired([(7.0, 7.0)] * 3_000)),
    "a steady score of 0.3": ({"fitness.scale": "score"}, lambda random: scores(random, (5_000, 0.3))),
    "R2 of 0.2": ({"fitness.scale": "error"}, weak_regression),
    "30% wins at 3:1": ({"fitness.scale": "profit"}, lambda random: trades(random, 0.3, 3, 1)),
    "a tagged hard season": ({}, seasons),
    "one class for 700 ticks": ({}, one_class_spell),
    "outcomes 500 ticks late": ({"fitness.horizon": 500}, far_ahead),
    "a useful fraud model": ({"fitness.scale": "balanced"}, lambda random: fraud(random, 10_000)),
}
DIES = {
    "a score falls to 0.5": ({"fitness.scale": "score"}, lambda random: scores(random, (1_000, 0.9), (3_000, 0.5))),
    "a score under the floor": (
        {"fitness.scale": "score", "fitness.score_floor": 0.5},
        lambda r: scores(r, (3_000, 0.3)),
    ),
    "80% wins at 1:6": ({"fitness.scale": "profit"}, lambda random: trades(random, 0.8, 1, 6)),
    "a fraud model goes constant": ({"fitness.scale": "balanced"}, lambda random: fraud(random, 4_000)),
    "a stale forecast of a walk": ({"fitness.scale": "error"}, stale_walk),
    "a wrong constant": ({"fitness.scale": "error"}, lambda random: paired([(6.5, 7.0)] * 3_000)),
    "late outcomes, no horizon": ({}, far_ahead),
}


KINDS = {"error": "numbers", "score": "score", "profit": "pnl"}
WITHOUT_SETTINGS = {"a score under the floor": {"fitness.objectives": "score >= 0.5"}}


def live(clade, seed, judge, case):
    """The classic judge gets the settings that it needs, and the standard one none."""
    settings, columns = (LIVES | DIES)[case]
    cells = columns(Random(seed))
    count = len(cells.get("score") or cells.get("pnl") or cells["actual"]["outcome"])
    if judge == "classic":
        golem = clade.summon(f"g{seed}", settings=settings | {"fitness.judge": judge})
    else:
        kind = KINDS.get(settings.get("fitness.scale"))
        golem = clade.summon(f"g{seed}", kind=kind, settings=WITHOUT_SETTINGS.get(case, {}))
    golem.report(Ticks(tick=list(range(count)), **cells))
    return golem.status()


@pytest.mark.parametrize("judge", ["standard", "classic"])
@pytest.mark.parametrize("case", LIVES)
def test_healthy_but_unusual_golems_live(clade, judge, case):
    assert [live(clade, seed, judge, case).death for seed in SEEDS] == [None] * len(SEEDS)


@pytest.mark.parametrize(
    ("judge", "case"),
    [
        (judge, case)
        for judge in ("standard", "classic")
        for case in DIES
        if judge == "classic" or "horizon" not in case
    ],
)
def test_bad_but_plausible_golems_die(clade, judge, case):
    assert [live(clade, seed, judge, case).stage for seed in SEEDS] == ["dead"] * len(SEEDS)


def test_improvement_is_no_decline(clade):
    status = send(clade.summon("g"), guesses(0, (1_500, 0.6), (3_000, 0.95)))
    assert (status.declined_at, status.death) == (None, None)


def test_a_new_regime_tag_on_every_tick_buys_no_immortality(clade):
    pairs = guesses(0, (1_000, 0.9), (2_000, 0.2))
    assert send(clade.summon("g"), pairs, regime=[f"r{i}" for i in range(3_000)]).death
