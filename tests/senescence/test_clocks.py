import hashlib
import hmac
from math import exp

import pytest

import bardo
from bardo import Ticks
from bardo_contracts.senescence import Aged, ClocksStarted, DeathAdvised, Died, PhaseChanged, StageChanged
from tests.support.streams import fates, guesses, send

# With a rate of a half, a few equal scores in a row put raw fitness where the test wants it.
DIRECT = {"fitness.scale": "raw", "fitness.fast_rate": 0.5, "fitness.min_ticks": 1, "senescence.regime_grace_ticks": 0}
HAZARDOUS = {"stochastic.enabled": True, "stochastic.base_hazard": 0.01, "stochastic.max_hazard": 0.01}


def live(clade, *spells, name="g", regime=None, **changes):
    wishes = DIRECT | {f"senescence.{key}": value for key, value in changes.items()}
    scores = [score for ticks, score in spells for _ in range(ticks)]
    golem = clade.summon(name, kind="score", settings=wishes)
    golem.report(Ticks(tick=list(range(1, len(scores) + 1)), score=scores, regime=regime))
    return golem.status()


def stages(clade):
    return [(record.event.tick, record.event.stage) for record in clade.events(StageChanged)]


def test_a_golem_with_no_vitality_dies_on_the_tick_that_its_grace_ends(clade):
    status = live(clade, (600, 0.0))
    assert stages(clade) == [(1, "warning"), (500, "senescent")]
    assert (status.death.tick, status.death.cause, status.ticks, status.phase) == (500, "epistemic", 500, "terminal")


def test_a_senescent_golem_that_lingers_dies_at_the_deadline(clade):
    status = live(clade, (600, 0.2), (2_000, 0.44))
    assert (status.senescent_at, status.death.tick) == (501, 1_501)


def test_a_senescent_golem_recovers_only_above_the_margin(clade):
    assert live(clade, (600, 0.2), (10, 0.46)).stage == "healthy"
    assert [stage for _, stage in stages(clade)] == ["warning", "senescent", "healthy"]


def test_a_good_spell_drains_the_counter_unless_recovery_resets_it(clade):
    spells = [(400, 0.0), (50, 1.0), (400, 0.0)]
    assert live(clade, *spells, name="leak").death.tick == 602
    assert live(clade, *spells, name="reset", recovery="reset").death is None


def test_the_first_ticks_of_each_regime_leave_the_counter_alone(clade):
    regime = ["a"] * 100 + ["b"] * 500
    assert live(clade, (600, 0.0), regime=regime, regime_grace_ticks=20).death.tick == 540


def test_a_phase_falls_at_once_and_rises_only_with_a_margin(clade):
    # Vitality is 0.73 at a fitness of 0.525, 0.69 at 0.5 and 0.83 at 0.6.
    live(clade, (20, 0.525), (20, 0.6), (20, 0.525), (20, 0.5))
    turns = [(record.event.phase, record.event.tick // 20) for record in clade.events(PhaseChanged)]
    assert turns == [("thriving", 1), ("stable", 3)]


def test_vitality_is_the_product_of_funds_fitness_and_age(clade):
    golem = clade.summon("g", kind="score", funding=200, settings=DIRECT | {"vitality.age_drag": 1_000})
    golem.report(Ticks(tick=list(range(50)), score=[0.6] * 50, balance=[80] + [None] * 49))
    expected = 1 / (1 + exp(-10 * (0.4 - 0.3))) / (1 + exp(-8 * (0.6 - 0.4))) * (1 - 1_000 * 50 / 200_000)
    assert golem.status().vitality == pytest.approx(expected)


@pytest.mark.parametrize(("funding", "balances", "tick"), [(100, [50, 2.01, 2, 50], 3), (5, [1, 0.31, 0.3, 1], 3)])
def test_a_funded_golem_dies_at_its_reserve(clade, funding, balances, tick):
    death = send(clade.summon("g", funding=funding), [("a", "a")] * 4, balance=balances).death
    assert (death.cause, death.tick) == ("economic", tick)
    assert send(clade.summon("unfunded"), [("a", "a")] * 4, balance=balances).death is None


def test_the_age_limit_counts_scored_ticks_not_tick_numbers(clade):
    death = send(clade.summon("g", settings={"senescence.max_age_ticks": 30}), [("a", "a")] * 99, 7, 1_001).death
    assert (death.cause, death.tick, death.age) == ("age_limit", 1_030, 30)


def test_the_owner_and_the_golem_can_end_a_life_once(any_clade):
    for name in "abc":
        any_clade.summon(name).record("t1", "x", "x")
    assert any_clade.kill("a", "retired").death.cause == "owner"
    assert any_clade.attach("b").quit().death.cause == "apoptosis"
    assert any_clade.attach("c").quit("crash", "out of memory").death.cause == "crash"
    assert any_clade.kill("c").death.cause == "crash"
    assert sorted((r.key, r.event.tick) for r in any_clade.events(Died)) == [("a", "t1"), ("b", "t1"), ("c", "t1")]


def test_death_freezes_every_figure_and_later_reports_are_answered_with_it(any_clade):
    golem, pairs = any_clade.summon("g"), guesses(0, (1_000, 0.9), (1_000, 0.1))
    dead = send(golem, pairs)
    assert fates([dead])["g"] == fates([send(any_clade.summon("h"), pairs[: dead.death.tick])])["h"] | {
        "id": "g",
        "lineage": "g",
    }
    any_clade.status()
    assert golem.predict(9_000, "a").death == dead.death
    assert send(golem, guesses(1, (2_000, 1.0)), first=2_001) == dead


def test_in_advisory_mode_the_clocks_only_say_when_they_would_have_killed(clade):
    golem = live(clade, (900, 0.0), (10, 1.0), (600, 0.0), mode="advise")
    assert [record.event.tick for record in clade.events(DeathAdvised)] == [500, 1_411]
    assert (golem.death, golem.ticks, [advice.tick for advice in golem.advised]) == (None, 1_510, [1_411])
    assert clade.kill("g").death.cause == "owner"


def test_a_roll_is_hidden_until_death_and_anyone_can_check_it_then(clade, home):
    golem = clade.summon("g", settings=HAZARDOUS)
    death = send(golem, guesses(0, (3_000, 0.9))).death
    (started,), (died,) = ([record.event for record in clade.events(model)] for model in (ClocksStarted, Died))
    secret = bytes.fromhex(died.secret)
    assert hashlib.sha256(secret).hexdigest() == started.commitment
    rolls = [int.from_bytes(hmac.digest(secret, b"%d" % age, "sha256")[:8]) / 2**64 for age in range(1, 3_001)]
    assert (death.cause, death.age) == ("stochastic", next(age for age, roll in enumerate(rolls, 1) if roll < 0.01))
    key = (home / "clade.key").read_bytes().strip()
    assert next(record.type for record in clade.events() if died.secret.encode() in record.stored) == Died.TYPE
    assert not any(key in record.stored for record in clade.events())


def test_a_seed_makes_rolls_repeat_in_another_home(tmp_path):
    ages = []
    for home, seed in (("a", 1), ("b", 1), ("c", 2)):
        with bardo.connect(tmp_path / home) as clade:
            ages.append(send(clade.summon("g", settings=HAZARDOUS, seed=seed), guesses(0, (3_000, 0.9))).death.age)
    assert ages[0] == ages[1] != ages[2]


def test_a_changed_clade_key_stops_the_clock_and_loses_nothing(home, monkeypatch):
    with bardo.connect(home) as clade:
        clade.summon("g", settings={"stochastic.enabled": True})
    monkeypatch.setenv("BARDO_CLADE_KEY", "another key altogether")
    with bardo.connect(home) as clade, pytest.raises(bardo.Damaged, match="clade key"):
        clade.attach("g").record(1, "a", "a")
    monkeypatch.delenv("BARDO_CLADE_KEY")
    with bardo.connect(home) as clade:
        assert clade.attach("g").status().ticks == 1


def test_an_advised_golem_counts_every_unwell_tick_however_they_are_batched(clade):
    hits = [True] * 600 + [False] * 2_400 + [True] * 900
    clocks = []
    for size in (1_300, 50):
        golem = clade.summon(f"by-{size}", settings={"senescence.mode": "advise"})
        for start in range(0, len(hits), size):
            ticks = list(range(start, start + size))
            actual = ["ab"[tick * tick % 7 % 2] for tick in ticks]
            predicted = [label if hits[tick] else "c" for tick, label in zip(ticks, actual, strict=True)]
            golem.report(Ticks(tick=ticks, predicted={"outcome": predicted}, actual={"outcome": actual}))
        turns = [record.event for record in clade.events(StageChanged, golem=f"by-{size}")]
        *_, last = clade.events(Aged, golem=f"by-{size}")
        assert [turn.stage for turn in turns] == ["warning", "senescent", "healthy"]
        assert last.event.clock.unwell_ticks == turns[-1].age - turns[0].age
        clocks.append(last.event.clock)
    assert clocks[0] == clocks[1]
