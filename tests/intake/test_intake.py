from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bardo
from bardo import Refused, Ticks
from bardo_contracts.base import LifeEvent
from bardo_contracts.intake import AdvanceClock
from tests.support.streams import as_ticks, guesses, send


def test_a_prediction_is_pending_until_its_outcome_comes_in_either_order(any_clade):
    golem = any_clade.summon("g")
    assert golem.outcome(5, "up").pending == 1
    golem.report(Ticks(tick=list(range(1, 101)), predicted={"outcome": ["up"] * 100}))
    for tick in (1, 2, 3, 4):
        golem.outcome(tick, " Up")
    status = golem.status()
    assert (status.ticks, status.pending, status.accuracy) == (5, 95, 1.0)


def test_an_outcome_with_a_blank_prediction_is_a_miss(clade):
    golem = clade.summon("g")
    golem.record(1, None, "up")
    golem.record(2, "up", "up")
    assert golem.status().accuracy == 0.5


@pytest.mark.parametrize("tick", [7, "order-7"])
def test_a_repeat_is_scored_once_and_other_content_is_refused_by_name(any_clade, tick):
    golem = any_clade.summon("g")
    assert golem.record(tick, "a", "a").accepted == 1
    later = datetime.now(UTC) + timedelta(minutes=3)
    assert any_clade.attach("g").record(str(tick), "A", "a", time=later).duplicates == 1
    with pytest.raises(Refused, match=rf"golem 'g': tick {tick!r} was reported with actual 'a', and now with 'b'"):
        golem.outcome(tick, "b")
    assert golem.status().ticks == 1


def test_a_conflict_refuses_the_whole_report(clade):
    golem = clade.summon("g")
    send(golem, [("a", "a")] * 100)
    with pytest.raises(Refused, match="tick 100"):
        golem.report(as_ticks([("b", "b")] * 50, first=100))
    assert golem.status().ticks == 100


def test_what_comes_too_late_is_stored_and_counted_but_not_scored(clade):
    golem = clade.summon("g")
    golem.predict(1, "a")
    send(golem, guesses(0, (2_000, 0.9)), first=10_001)
    january = as_ticks(guesses(1, (50, 0.9)), first=2)
    assert (golem.report(january).too_late, golem.report(january).duplicates) == (50, 50)
    assert golem.outcome(1, "a").too_late == 0, "its prediction came in time"
    assert golem.status().ticks == 2_001


def test_lateness_goes_by_time_when_ticks_are_not_numbers(clade):
    golem = clade.summon("g", kind="score", settings={"intake.lateness_ticks": 100})
    golem.report(Ticks(tick=[f"t{i}" for i in range(300)], score=[0.5] * 300, time=[1e9 + i for i in range(300)]))
    assert golem.score("old", 0.5, time=1e9 + 150).too_late == 1
    assert golem.score("recent", 0.5, time=1e9 + 250).too_late == 0


@pytest.mark.parametrize(
    ("summoning", "columns", "cause"),
    [
        ({}, {"score": [0.5]}, "born to report predicted and actual, not score"),
        ({"kind": "pnl"}, {"actual": {"outcome": ["a"]}}, "born to report pnl"),
        ({"dimensions": ["a", "b"]}, {"actual": {"c": ["x"]}}, "no dimension 'c'"),
        ({"kind": "numbers"}, {"actual": {"outcome": ["up"]}}, "reports numbers"),
        ({"kind": "numbers"}, {"actual": {"outcome": ["inf"]}}, "reports numbers"),
        ({}, {"actual": {"outcome": ["x" * 1_001]}}, "the limit is 1,000"),
    ],
)
def test_a_report_must_be_what_the_golem_was_born_to_report(clade, summoning, columns, cause):
    with pytest.raises(Refused, match=cause):
        clade.summon("g", **summoning).report(Ticks(tick=[1], **columns))


def test_everything_that_affects_a_golem_has_one_dense_order(clade):
    golem = clade.summon("g")
    golem.record(1, "a", "a")
    clade.change_settings("g", {"senescence.threshold": 0.3})
    golem.record(1, "a", "a")
    golem.record(2, "a", "a")
    clade.kill("g")
    events = [r.event for r in clade.events() if r.log.startswith("intake") and isinstance(r.event, LifeEvent)]
    assert [(event.seq, event.settings_version) for event in events] == [(0, 0), (1, 0), (2, 1), (3, 1), (4, 1)]


def test_silence_is_shown_kills_nobody_and_ends_with_the_next_outcome(clade):
    golem, start = clade.summon("g"), datetime(2024, 3, 1, tzinfo=UTC)
    golem.record(1, "a", "a", time=start)
    clade._link.ask(AdvanceClock(now=start + timedelta(days=2)))
    assert not golem.status().silent
    clade._link.ask(AdvanceClock(now=start + timedelta(days=7)))
    assert (golem.status().silent, golem.status().stage) == (True, "healthy")
    golem.record(2, "a", "a", time=start + timedelta(days=8))
    assert not golem.status().silent


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 40), st.sampled_from(["p", "a", "pa"])), min_size=1, max_size=80), st.data())
def test_any_order_of_halves_and_repeats_scores_each_complete_tick_once(tmp_path_factory, reports, data):
    with bardo.connect(tmp_path_factory.mktemp("home")) as clade:
        golem, rest = clade.summon("g"), reports
        while rest:
            size = data.draw(st.integers(1, len(rest)))
            part, rest = rest[:size], rest[size:]
            ticks = Ticks(
                tick=[tick for tick, _ in part],
                predicted={"outcome": ["x" if "p" in half else None for _, half in part]},
                actual={"outcome": ["xy"[tick % 2] if "a" in half else None for tick, half in part]},
            )
            golem.report(ticks)
            assert golem.report(ticks).accepted == 0
        predicted, known = ({tick for tick, half in reports if letter in half} for letter in "pa")
        status, complete = golem.status(), predicted & known
        assert (status.ticks, status.pending) == (len(complete), len(predicted ^ known))
        assert (status.accuracy or 0) * status.ticks == pytest.approx(sum(tick % 2 == 0 for tick in complete))
