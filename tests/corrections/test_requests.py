"""What a correction changes in the ticks, answers and refuses."""

from datetime import UTC, datetime

import pytest

from bardo import Refused, Ticks
from bardo_contracts.access import Grant
from bardo_contracts.corrections import CheckCorrection, Correct, CorrectOwn, LifeRewound, Reinstate, Replayed
from bardo_contracts.intake import ListActivity
from bardo_contracts.runtime import Head
from bardo_intake import replay
from bardo_sandbox import what_if
from bardo_sandbox.cut import Cut
from tests.support.correcting import MISLABELLED, SOUND, audit, correct, measures, outcomes
from tests.support.streams import as_ticks, send


@pytest.fixture
def golem(clade):
    golem = clade.summon("g", equip=False)
    send(golem, [("a", "a")] * 4)
    return golem


def head(golem):
    return golem._link.ask(ListActivity(), golem.id), golem._link.transport.request(
        golem._link.topology.logs("intake", golem.id)[0], Head()
    ).position


def test_a_conflict_names_the_way_to_correct_and_a_repeat_or_a_check_stores_nothing(golem):
    with pytest.raises(Refused, match="call `correct`"):
        golem.outcome(2, "b")
    wish = {"ticks": as_ticks([("a", "a"), ("a", "B"), ("a", "a"), ("a", "a"), ("a", "a")]), "withdraw": ["3"]}
    before, foreseen = head(golem), correct(golem, request=CheckCorrection, **wish)
    assert head(golem) == before
    receipt = correct(golem, **wish)
    assert receipt == foreseen
    assert (receipt.replaced, receipt.withdrawn, receipt.accepted, receipt.duplicates) == (1, 1, 1, 2)
    assert (golem.status().ticks, golem.status().accuracy) == (4, 3 / 4)
    before = head(golem)
    assert correct(golem, **wish).duplicates == 5
    assert golem.outcome(2, "b").duplicates == 1
    assert head(golem) == before


def test_only_a_correction_brings_a_withdrawn_tick_back(golem):
    correct(golem, withdraw=[1, 2, 3, 4])
    assert golem.record(2, "a", "a").duplicates == 1
    assert golem.status().ticks == 0
    assert correct(golem, outcomes(_2="a")).replaced == 1
    assert golem.status().ticks == 1


def test_a_pending_tick_is_corrected_or_completed_without_a_restatement(clade, golem):
    for tick in ("x", "y", "z"):
        golem.outcome(tick, "b")
    receipt = correct(
        golem,
        Ticks(tick=["x", "y"], actual={"outcome": ["a", "a"]}, predicted={"outcome": [None, "a"]}),
        withdraw=["z"],
    )
    assert (receipt.replaced, receipt.withdrawn, receipt.accepted, receipt.restated) == (2, 1, 1, 0)
    golem.predict("x", "a")
    golem.predict("z", "a")
    assert (golem.status().ticks, golem.status().accuracy, golem.status().pending) == (6, 1, 1)
    correct(golem, outcomes(x="b"))
    assert (golem.status().accuracy, golem.status().pending) == (5 / 6, 1)
    audit(clade)


def test_correcting_one_named_score_moves_the_mean_of_them_all(clade):
    golem = clade.summon("g", kind="score")
    golem.score(1, {"tone": 1, "truth": 1})
    assert correct(golem, Ticks(tick=[1], scores={"tone": [1]})).duplicates == 1
    correct(golem, Ticks(tick=[1], scores={"truth": [0.5]}))
    assert golem.status().accuracy == 0.75


@pytest.mark.parametrize(
    ("wish", "code", "cause"),
    [
        ({"withdraw": [9]}, "unknown", "tick 9 was never reported"),
        ({"ticks": Ticks(tick=[1], pnl=[1])}, "invalid", "not pnl"),
        ({"ticks": as_ticks([("b", "b")]), "request": CorrectOwn}, "forbidden", "changes the predicted of tick 1"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(golem, wish, code, cause):
    before = head(golem)
    with pytest.raises(Refused, match=cause) as refusal:
        correct(golem, **wish)
    assert (refusal.value.code, head(golem)) == (code, before)


def test_an_agent_may_send_only_its_own_corrections():
    agent = Grant(id="U", clade="default", role="agent", golem="g", name="g", issued=datetime.now(UTC))
    assert [it for it in (Correct, CorrectOwn, Reinstate) if agent.allows(it.TYPE, "g")] == [CorrectOwn]
    assert not agent.allows(CorrectOwn.TYPE, "other")


def test_parts_cost_one_restatement_and_a_recent_tick_only_the_stretch_since_a_waypoint(clade, monkeypatch):
    monkeypatch.setattr(replay, "WAYPOINT_TICKS", 200)
    golem, clean = (clade.summon(name, settings={"senescence.mode": "advise"}) for name in ("g", "clean"))
    send(golem, MISLABELLED, size=100, time=list(range(1, 901)))
    send(clean, SOUND, time=list(range(1, 901)))
    for start in range(0, 900, 100):
        correct(golem, as_ticks(SOUND[start : start + 100], start + 1), more=True)
    assert head(golem)[0][0].golems["g"].unrestated == 400
    assert correct(golem).restated == 700
    assert measures(golem) == measures(clean)
    assert correct(golem, withdraw=[899]).restated == 99
    assert [it.event.to.age for it in clade.events(LifeRewound)] == [200, 800]
    assert [len(it.event.ticks.tick) for it in clade.events(Replayed)] == [200, 200, 200, 100, 99]

    earlier = Cut(stated=datetime.fromtimestamp(650, UTC))
    for changes in ({}, {"fitness.judge": "classic"}):
        one, other = what_if.replay(clade._link, None, earlier, changes).golems
        assert (one.ticks, one.fitness, one.stage) == (650, pytest.approx(other.fitness), other.stage)
