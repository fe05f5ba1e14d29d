import pytest

from bardo_contracts.fitness import DeclineCleared, DeclineWarned, VariedAgain, WentConstant
from tests.support.streams import guesses, send


@pytest.mark.parametrize("judge", ["standard", "classic"])
def test_a_decline_warning_clears_and_is_armed_again_and_kills_nobody(clade, judge):
    golem = clade.summon("g", settings={"fitness.judge": judge})
    status = send(golem, guesses(0, (1_000, 0.9), (150, 0.4), (1_000, 0.9), (150, 0.4)))
    warned, cleared, again = (record.event for record in clade.events(DeclineWarned, DeclineCleared))
    assert 1_000 < warned.tick < 1_150 < cleared.tick < 2_150 < again.tick
    assert (cleared.why, status.declined_at, status.declining, status.death) == ("recovered", warned.tick, True, None)


@pytest.mark.parametrize("settings", [{"fitness.judge": "classic"}, {"decline.accept_after_ticks": 1_000}])
def test_a_lasting_lower_level_becomes_the_usual_one(clade, settings):
    status = send(clade.summon("g", settings=settings), guesses(0, (1_000, 0.95), (3_000, 0.72)))
    assert [record.event.why for record in clade.events(DeclineCleared)] == ["new_level"]
    assert not status.declining


def test_a_golem_is_compared_only_with_itself_in_the_same_regime(clade):
    pairs, regimes = guesses(0, (1_000, 0.9), (1_000, 0.6)), ["easy"] * 1_000 + ["hard"] * 1_000
    assert send(clade.summon("tagged"), pairs, regime=regimes).declined_at is None
    assert send(clade.summon("untagged"), pairs).declined_at > 1_000


def test_predictions_that_go_constant_are_noticed_unless_they_are_right(clade):
    golem, varied = clade.summon("stuck"), guesses(0, (300, 0.9))
    assert send(golem, varied + [("a", actual) for _, actual in varied]).constant == ["outcome"]
    assert send(golem, [("b", "b")], first=601).constant == []
    assert send(clade.summon("right"), varied + [("a", "a")] * 700).constant == []
    assert [type(record.event) for record in clade.events(WentConstant, VariedAgain)] == [WentConstant, VariedAgain]


def test_a_clade_that_drops_at_once_is_noticed_once(any_clade):
    golems = [any_clade.summon(f"g{i}") for i in range(5)]
    for i, golem in enumerate(golems):
        send(golem, guesses(i, (1_000, 0.9), (1_000, 0.4)))
    (drop,) = any_clade.status().drops
    assert (drop.of, len(drop.golems)) == (5, 4)
    assert 1_000 < drop.tick < 1_100


def test_golems_that_fall_at_different_times_are_no_clade_wide_drop(clade):
    golems = [clade.summon(f"g{i}") for i in range(5)]
    for i, golem in enumerate(golems):
        send(golem, guesses(i, (1_000 + 400 * i, 0.9), (2_000 - 400 * i, 0.4)))
    assert all(golem.status().declined_at for golem in golems)
    assert clade.status().drops == []
