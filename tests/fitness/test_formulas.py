"""What both judges record, and the classic judge's fitness, against the manual's formulas, written out tick by tick."""

from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bardo
from bardo import Ticks
from bardo_contracts.fitness import TicksScored
from tests.support.streams import as_ticks, fates, guesses, send

CLASSIC = {"fitness.judge": "classic"}


def skill_by_the_book(pairs, horizon=1):
    lead = skill = slow = peak = recent = usual = best = 0
    counts, last = Counter(), None
    for n, (predicted, actual) in enumerate(pairs, 1):
        if n > horizon:
            last = pairs[n - 1 - horizon][1]
            counts = Counter({name: count * 0.998 for name, count in counts.items()}) + Counter([last])
        p, m = last == actual, min(counts, key=lambda name: (-counts[name], name), default=None) == actual
        accuracy = predicted == actual
        edge = 0 if 2 <= n <= horizon else accuracy - (p if lead > 0 else m)
        lead += 0.002 * (p - m - lead)
        skill += 0.01 * (edge - skill)
        slow += 0.002 * (edge - slow)
        peak = max(peak, slow)
        recent += max(0.01, 1 / n) * (accuracy - recent)
        usual += max(0.002, 1 / n) * (accuracy - usual)
        best = max(best, usual) if n > 200 else best
        fitness = min(1, max(0, 0.5 + 3 * (skill - 0.5 * peak)))
        yield 0.5 if n < 10 else max(fitness, 0.5) if peak > 0.1 and recent >= best - 0.05 else fitness


@pytest.mark.parametrize("horizon", [1, 30])
def test_skill_follows_its_formula_on_every_tick(clade, horizon):
    pairs = guesses(0, (1_500, 0.8), (900, 0.4), classes="abc") + [("c", "c")] * 900 + guesses(1, (2_000, 0.7))
    send(clade.summon("g", settings=CLASSIC | {"fitness.horizon": horizon}), pairs, size=333)
    fitness = [value for record in clade.events(TicksScored) for value in record.event.fitness]
    assert fitness == pytest.approx(list(skill_by_the_book(pairs, horizon)), abs=1e-9)


def test_under_ten_ticks_fitness_reads_a_half_and_says_so(clade):
    golem = clade.summon("g")
    status = send(golem, [("a", "b")] * 9)
    assert (status.fitness, status.insufficient_data, status.peak) == (0.5, True, None)
    assert not send(golem, [("a", "b")], first=10).insufficient_data


def test_market_dimensions_have_their_weights_and_rates_and_a_missing_outcome_is_left_out(clade):
    golem = clade.summon("g", dimensions=["price_direction", "volatility_regime", "gas_condition"])
    golem.record(
        1,
        {"price_direction": "up", "volatility_regime": "low", "gas_condition": "cheap"},
        {"price_direction": "up", "volatility_regime": "high"},
    )
    status = golem.status()
    assert status.accuracy == pytest.approx(0.35 / 0.60)
    assert status.domains == pytest.approx({"price_direction": 0.51, "volatility_regime": 0.4975, "gas_condition": 0.5})


def test_a_failing_domain_is_named(clade):
    golem = clade.summon("g", dimensions=["a", "b"], settings={"fitness.weights.a": 3})
    same, other = ["x", "y"] * 150, ["y", "x"] * 150
    golem.report(Ticks(tick=list(range(300)), predicted={"a": same, "b": other}, actual={"a": same, "b": same}))
    assert (golem.status().accuracy, golem.status().failing_domains) == (0.75, ["b"])


def test_trend_peak_and_calibration(clade):
    pairs = guesses(0, (300, 0.7), (150, 0.5))
    status = send(clade.summon("g", settings=CLASSIC), pairs, size=70, confidence=[0.8] * 450)
    fitness = list(skill_by_the_book(pairs))
    assert status.trend == pytest.approx(fitness[-1] - fitness[-101])
    assert (status.peak, status.peak_tick) == (pytest.approx(max(fitness)), fitness.index(max(fitness)) + 1)
    assert status.brier == pytest.approx(0.04 * status.accuracy + 0.64 * (1 - status.accuracy))
    assert status.fitness == pytest.approx(fitness[-1]), "confidence does not change fitness"


def test_a_baseline_replaces_the_naive_forecaster(clade):
    pairs = guesses(0, (1_000, 0.7))
    golem = clade.summon("g")
    golem.report(as_ticks(pairs, baseline={"outcome": [actual for _, actual in pairs]}))
    assert (golem.status().naive_accuracy, golem.status().stage) == (1.0, "dead")


def test_r2_and_win_rate_are_those_of_their_windows(clade):
    random = Random(0)
    actual = [1e6 + random.gauss(0, 1) for _ in range(777)]
    predicted = [value + random.gauss(0, 0.5) for value in actual]
    golem = clade.summon("r2", settings={"fitness.scale": "r2"})
    golem.report(as_ticks(list(zip(predicted, actual, strict=True))))
    mean = sum(actual[-100:]) / 100
    errors = sum((p - a) ** 2 for p, a in zip(predicted[-100:], actual[-100:], strict=True))
    assert golem.status().fitness == pytest.approx(1 - errors / sum((a - mean) ** 2 for a in actual[-100:]))
    trader, trades = clade.summon("wins", settings={"fitness.scale": "win_rate"}), [a - 1e6 for a in actual]
    trader.report(Ticks(tick=list(range(777)), pnl=trades))
    assert trader.status().fitness == sum(trade > 0 for trade in trades[-200:]) / 200


def messy_ticks(seed, scale):
    random, count = Random(seed), 600
    columns = {
        "tick": list(range(count)),
        "regime": [["calm", "wild", None][i // 70 % 3] for i in range(count)],
        "balance": [random.choice([None, 100 - i / 8]) for i in range(count)],
        "confidence": [random.choice([None, 0.7]) for _ in range(count)],
    }
    good = [random.random() < (0.9 if i < 250 else 0.2) for i in range(count)]
    if scale in ("score", "profit"):
        return Ticks(
            **columns, **{"pnl" if scale == "profit" else "score": [g - 0.4 * (scale == "profit") for g in good]}
        )
    actual = {name: [random.choice([None, 0, 1, 2, 3]) for _ in range(count)] for name in "ab"}
    predicted = {n: [a if g and a is not None else 1 for a, g in zip(actual[n], good, strict=True)] for n in "ab"}
    return Ticks(**columns, predicted=predicted, actual=actual)


@settings(max_examples=18)
@given(
    seed=st.integers(0, 1_000),
    scale=st.sampled_from(["skill", "balanced", "raw", "error", "r2", "score", "profit"]),
    cuts=st.sets(st.integers(1, 599), min_size=1, max_size=15),
    funding=st.sampled_from([None, 100]),
)
def test_no_figure_depends_on_where_batches_are_cut_or_the_process_restarts(
    tmp_path_factory, seed, scale, cuts, funding
):
    ticks, found = messy_ticks(seed, scale), []
    wishes = {"fitness.scale": scale, "fitness.horizon": 3, "senescence.grace_ticks": 40}
    for edges in ([0, 600], [0, *sorted(cuts), 600]):
        home = tmp_path_factory.mktemp("home")
        spans = list(zip(edges, edges[1:], strict=False))  # noqa: RUF007
        for half in (spans[: len(spans) // 2], spans[len(spans) // 2 :]):
            with bardo.connect(home) as clade:
                golem = clade.summon("g", dimensions=list(ticks.actual or ()), settings=wishes, funding=funding)
                for start, stop in half:
                    golem.report(ticks.take(range(start, stop)))
                status = golem.status()
        found.append(fates([status]))
    assert found[0] == found[1]
