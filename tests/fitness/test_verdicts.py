"""The standard judge, with no settings, on simulated lives whose truth is known."""

import re
from random import Random

import pytest

import bardo
from bardo import Ticks
from bardo_contracts.fitness import MixShifted, TaskInferred
from tests.support import lives
from tests.support.judging import Judged
from tests.support.lives import FALLING, SOUND, Story, as_batches, judged, rows_of


def life_of(kind, tick, fall=3_000, count=5_000, seed=0, **settings):
    return judged(kind, rows_of(Story(kind, tick), seed, fall, count), **settings)


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_golem_lives_and_is_seldom_warned(name):
    story = SOUND[name]
    found = [judged(story.kind, rows) for _, rows in lives.lives(story, name, 5, 7_000)]
    assert [life.death for life in found] == [None] * 5
    assert sum(lives.first_warning(story, life) is not None for life in found) <= 1


@pytest.mark.parametrize("name", FALLING)
def test_a_fall_is_warned_and_kills_if_it_takes_the_edge(name):
    story = FALLING[name]
    found = [(fall, judged(story.kind, rows)) for fall, rows in lives.lives(story, name, 7, 0)]
    assert lives.delay([(fall, lives.first_warning(story, life)) for fall, life in found]) <= story.warned_within
    deaths = [(fall, life.death and life.death.tick) for fall, life in found]
    assert lives.delay(deaths) <= story.dead_within if story.dead_within else not any(at for _, at in deaths)


def test_an_outage_within_the_grace_kills_nobody_and_its_end_is_announced():
    life = life_of("labels", lives.outage(440))
    (warned,), (cleared,) = life.warnings, life.clearings
    assert 3_000 < warned.tick < 3_050 < 3_440 < cleared.tick
    assert (life.death, life.score.declines, life.fitness[-1]) == (None, [], 1)
    assert re.fullmatch(r"Accuracy is back at its earlier level of (89|90|91)%\.", cleared.decline.recovery())


def test_a_lasting_fall_is_never_called_a_recovery():
    life = life_of("labels", lives.accuracy(0.85, 0.7), count=15_000)
    ((decline,), (warned,)) = life.score.declines, life.warnings
    assert (life.clearings, life.death) == ([], None)
    assert (decline.was, decline.now) == (pytest.approx(0.85, abs=0.02), pytest.approx(0.7, abs=0.06))
    assert abs(decline.since.tick - 3_000) < 100 > warned.tick - 3_100


def test_a_verdict_names_the_measure_the_class_the_date_and_the_segment():
    def row(random, own, tick, fallen):
        region = random.randrange(2)
        broken = lives.fraud((0.1, 0.1), (0.9, 0.0), (0.01, 0.01))(random, own, tick, fallen and region == 1)
        return broken | {"segment": f"region-{16 + region}", "time": lives.MONDAY_S + 30 * (tick - 4_000)}

    decline = life_of("labels", row, count=5_000).score.declines[0]
    said = r"Recall of fraud fell from (8\d|9\d)% to [345]\d% since 2 March 2025; mostly in region-17\."
    assert re.fullmatch(said, decline.sentence())


def test_a_fall_in_one_segment_is_named_and_a_fall_in_all_is_told_once():
    (one,) = life_of("labels", lives.regions(20, best_falls_to=0.3), count=3_600).warnings
    assert one.decline.segment == "region-19"
    everywhere = life_of("labels", lambda *it: lives.accuracy(0.9, 0.6)(*it) | {"segment": f"s{it[2] % 20}"})
    assert [(it.decline.segment, it.decline.mostly_in) for it in everywhere.warnings] == [(None, None)]


def test_a_shift_in_the_mix_is_reported_as_that():
    life = life_of("labels", lives.regions(8, traffic_moves=True))
    (shifted,) = life.of(MixShifted)
    assert {"region-0", "region-1"} <= set(shifted.shift.toward)
    assert shifted.shift.share_was < 0.45 < 0.55 < shifted.shift.share_now
    assert (life.warnings, life.score.shift) == ([], shifted.shift)


def test_a_fall_in_one_named_score_is_named():
    random, count = Random(0), 2_000
    tone = [random.betavariate(*(8, 1) if tick < 1_500 else (3, 2)) for tick in range(count)]
    steady = [random.random() for _ in range(count)]
    life = Judged(kind="score").take(
        Ticks(tick=list(range(count)), score=steady, scores={"tone": tone, "facts": steady})
    )
    assert [it.decline.subject() for it in life.warnings] == ["Score for tone"]


def test_a_doubled_error_is_told_in_the_golems_own_units():
    (decline,) = life_of("numbers", lives.forecast(2)).score.declines
    # The median of a normal error is 0.67 of its deviation, and the mean 0.8.
    assert (decline.was, decline.now) == (pytest.approx(1.5, rel=0.2), pytest.approx(3.0, rel=0.2))


@pytest.mark.parametrize(("wins", "gain"), [(0.05, 30), (0.02, 80)])
def test_a_trader_that_lives_on_long_shots_is_left_alone(wins, gain):
    odds = (wins, gain, 1)
    found = [life_of("pnl", lives.trading(odds, odds), seed=seed, count=6_000) for seed in range(4)]
    assert [(life.death, life.score.declines) for life in found] == [(None, [])] * 4


def test_equally_good_golems_read_alike_and_one_with_no_edge_is_said_to_have_none():
    for tick in (lives.accuracy(0.7, 0.7), lives.fraud((0.02, 0.02), (0.9, 0.9), (0.06, 0.06))):
        found = [life_of("labels", tick, seed=seed, count=3_000) for seed in range(3)]
        assert [(life.fitness[-1], life.score.beats_naive) for life in found] == [(1, True)] * 3
    idle = life_of("labels", lives.fraud((0.02, 0.02), (0, 0), (0, 0)))
    assert (idle.fitness[-1], idle.score.beats_naive, idle.death) == (0.5, False, None)


@pytest.mark.parametrize("good_ticks", [0, 20, 300, 1_000])
def test_a_golem_that_is_always_wrong_dies_however_young_it_was(good_ticks):
    life = life_of("labels", lives.accuracy(1, 0), fall=good_ticks, count=good_ticks + 800)
    assert life.death.figures.decline.now < 0.1


OBJECTIVES = [
    ("labels", "recall[FRAUD] >= 80%", lives.fraud((0.1, 0.1), (0.85, 0.5), (0.01, 0.01)), 0.5),
    ("labels", "precision[fraud] >= 0.8", lives.fraud((0.1, 0.1), (0.9, 0.9), (0.01, 0.1)), 0.5),
    ("labels", "f1[fraud] >= 0.8", lives.fraud((0.1, 0.1), (0.9, 0.9), (0.01, 0.1)), 0.64),
    ("labels", "accuracy >= 0.88", lives.accuracy(0.9, 0.78), 0.78),
    ("probabilities", "auc >= 0.85", lives.ranking(0.9, 0.75), 0.75),
    ("numbers", "mae <= 2", lives.forecast(2), 3.19),
    ("numbers", "rmse <= 2.5", lives.forecast(50), 100),
    ("score", "score >= 0.8", lives.graded(0.85, 0.72), 0.72),
    ("pnl", "win_rate >= 0.7", lives.trading((0.75, 1, 1), (0.6, 1, 1)), 0.6),
    ("pnl", "pnl >= 1.5", lives.trading((0.9, 2, 1), (0.7, 2, 1)), 1.1),
]


@pytest.mark.parametrize(("kind", "objective", "tick", "level"), OBJECTIVES)
def test_a_breached_objective_warns_and_then_kills(kind, objective, tick, level):
    life = life_of(kind, tick, count=5_500, **{"fitness.objectives": objective})
    first = next(it for it in life.warnings if it.decline.objective)
    assert 3_000 < first.tick <= life.death.tick - 400
    assert life.score.declines[0].now == pytest.approx(level, rel=0.2)
    assert "against an objective of" in life.score.declines[0].sentence()


def test_an_objective_goes_by_the_weights_and_ends_when_it_is_withdrawn():
    def row(random, own, tick, fallen):
        costly = random.random() < 0.1
        return lives.accuracy(0.98, 0.4)(random, own, tick, costly) | {"weight": 20 if costly else 1}

    rows = rows_of(Story("labels", row), 0, 0, 1_500)
    wish = {"fitness.objectives": "accuracy >= 0.85; recall[z] >= 0.5"}
    assert judged("labels", [{**it, "weight": 1} for it in rows], **wish).warnings == []
    life = judged("labels", rows, **wish)
    assert ([it.objective for it in life.score.declines], life.score.unmeasured) == (
        ["accuracy >= 0.85"],
        ["recall[z] >= 0.5"],
    )
    life.change({"fitness.objectives": ""}).take(next(as_batches(rows[:5], first=1_500)))
    assert (life.score.declines, len(life.clearings), life.fitness[-1]) == ([], 1, 1)


@pytest.mark.parametrize(
    ("wish", "cause"),
    [
        ({"settings": {"fitness.objectives": "recall >= 0.8"}}, "needs a class"),
        ({"settings": {"fitness.objectives": "mae >= 5"}}, "write <="),
        ({"settings": {"fitness.objectives": "accuracy >= 80"}}, "between 0 and 1"),
        ({"settings": {"fitness.objectives": "recall[fraud >= 0.8"}}, "not an objective"),
        ({"settings": {"fitness.objectives": "speed <= 1"}}, "cannot be set on 'speed'"),
        ({"settings": {"fitness.objectives": "mae <= 1"}, "kind": "score"}, "for numbers, not for score"),
        ({"settings": {"fitness.objectives": "accuracy >= 0.8", "fitness.scale": "raw"}}, "standard judge"),
        ({"settings": {"fitness.judge": "standard", "fitness.scale": "raw"}}, "classic judge"),
    ],
)
def test_an_objective_or_judge_that_cannot_work_is_refused(clade, wish, cause):
    with pytest.raises(bardo.Refused, match=cause):
        clade.summon("g", **wish)


@pytest.mark.parametrize(
    ("settings", "judge"),
    [
        ({}, "standard"),
        ({"senescence.grace_ticks": 9}, "standard"),
        ({"fitness.scale": "skill"}, "classic"),
        ({"decline.threshold": 5}, "classic"),
    ],
)
def test_naming_a_classic_setting_keeps_the_classic_judge(clade, settings, judge):
    assert clade.summon("g", settings=settings).birth.judge == judge


@pytest.mark.parametrize(
    ("tick", "spelled", "tasks"),
    [
        (lives.ranking(0.9, 0.9), lambda guess, outcome: (guess, bool(outcome)), ["probabilities"]),
        (lives.ranking(0.9, 0.9), lambda guess, outcome: (guess, "Yes" if outcome else "No"), ["probabilities"]),
        (lives.forecast(1), lambda guess, outcome: (guess, outcome), ["numbers"]),
        (lives.forecast(1), lambda guess, outcome: (round(guess), round(outcome)), ["numbers"]),
        (lives.accuracy(0.8, 0.8, "0123456789"), lambda guess, outcome: (int(guess), int(outcome)), []),
    ],
)
def test_a_live_golem_settles_its_task_from_its_first_outcomes(cli, clade, tick, spelled, tasks):
    golem, rows = clade.summon("g"), rows_of(Story("", tick), 0, 0, 1_000)
    rows = [dict(zip(("predicted", "actual"), spelled(it["predicted"], it["actual"]), strict=True)) for it in rows]
    for ticks in (*as_batches(rows[:30], size=1), *as_batches(rows[30:], first=30)):
        golem.report(ticks)
    assert [record.event.task for record in clade.events(TaskInferred)] == tasks
    assert (golem.status().accuracy > 0.7, golem.status().fitness) == (True, 1)
    assert cli("audit", "verify", "--json").json["ok"]


def test_a_fleet_gives_the_verdict_that_one_batch_in_memory_does(cli, fleet):
    story = Story(
        "labels", lambda *it: lives.regions(3, best_falls_to=0.1)(*it) | {"time": lives.MONDAY_S + 600 * it[2]}
    )
    rows, wish = rows_of(story, 0, 1_000, 2_200), {"fitness.objectives": "accuracy >= 0.75"}
    alone = judged("labels", rows, **wish)
    with fleet.connect() as clade:
        golem = clade.summon("g", kind="labels", settings=wish)
        for ticks in as_batches(rows, size=37):
            golem.report(ticks)
        status = golem.status()
    assert (status.declined_at, status.death.tick) == (alone.warnings[0].tick, alone.death.tick)
    assert cli("audit", "verify", *fleet.options, "--json").json["ok"]
