import pytest

from bardo_contracts.rules import ConflictNoted
from tests.support.traces import day, feed, history, rules

ONE = {"refunds": "Billing"}
OTHER = {"refunds": "Sales"}


def live(clade, teams, first_day, days, step=3):
    golems = {name: clade.summon(name, equip=False) for name in teams}
    for start in range(first_day, first_day + days, step):
        for name, golem in golems.items():
            feed(golem, start, step, teams[name], seed=name)
    return golems


def serves(golem, when, **case):
    asked = (golem.decide("route", {"queue": "refunds"}, lambda _: "agent", time=day(when), **case) for _ in range(8))
    return {one.value for one in asked if one.rule}


def test_a_majority_makes_a_clade_rule_which_outlives_its_proposer_and_serves_newcomers(clade, cli):
    golems = live(clade, {"a": ONE, "b": ONE, "c": ONE, "d": OTHER}, 0, 21)
    (shared,) = rules(clade, "active", golem=None)
    assert {name: vote.verdict for name, vote in shared.votes.items()} == {
        "b": "confirm",
        "c": "confirm",
        "d": "reject",
    }
    (refused,) = rules(clade, "rejected", golem=None)
    assert (shared.proposer, shared.decision, refused.decision) == ("a", "Billing", "Sales")
    assert (serves(golems["d"], 21), serves(golems["d"], 21, shared=True)) == ({"Sales"}, {"Billing"})
    assert [(record.key, record.event.clade) for record in clade.events(ConflictNoted)] == [("d", shared.id)]
    clade.kill("a")
    assert [rule.status for rule in rules(clade, golem="a") if rule.compiled_at] == ["retired"]
    assert serves(golems["a"], 21) == set()
    assert serves(clade.succeed("a"), 21) == {"Billing"}
    assert cli("audit", "verify", "--json").json["ok"]


@pytest.mark.parametrize("joins", [True, False])
def test_one_vote_is_no_consensus_and_an_abstainer_has_a_week_to_judge(clade, joins):
    quiet = clade.summon("quiet", equip=False)
    feed(quiet, 0, 0.2, ONE)
    live(clade, {"a": ONE, "b": ONE}, 0, 18)
    (proposal,) = rules(clade, golem=None)
    assert (proposal.status, proposal.votes["quiet"].verdict) == ("proposed", "abstain")
    if joins:
        feed(quiet, 17, 4, ONE)
    live(clade, {"a": ONE, "b": ONE}, 18, 9)
    assert clade.rules.show(proposal.id).status == ("active" if joins else "lapsed")


def test_one_golems_doubt_stops_a_clade_rule_for_it_and_a_second_brings_a_review(clade):
    golems = live(clade, dict.fromkeys("abc", ONE), 0, 21)
    (shared,) = rules(clade, "active", golem=None)
    live(clade, {"a": ONE, "b": ONE, "c": OTHER}, 21, 3)
    assert (clade.rules.show(shared.id).flagged_by, clade.rules.show(shared.id).status) == (["c"], "active")
    assert serves(golems["c"], 24, pending=True) == set()
    golems["b"].doubt(shared.id, "refunds moved")
    assert history(clade, shared)[-2:] == ["review-requested", "suspended"]
    live(clade, {"a": ONE, "b": OTHER, "c": OTHER}, 24, 6)
    assert clade.rules.show(shared.id).status == "culled"


def test_a_conflict_that_lasts_a_month_brings_a_review(clade):
    live(clade, {"a": ONE, "b": ONE, "c": ONE, "d": OTHER}, 0, 54, step=6)
    (shared,) = rules(clade, "active", golem=None)
    assert history(clade, shared)[-2:] == ["review-requested", "renewed"]


def test_level_3_takes_three_renewals_and_the_owner_and_a_doubt_brings_it_to_level_2(clade):
    golems = live(clade, dict.fromkeys("abc", ONE), 0, 18)
    (shared,) = rules(clade, "active", golem=None)
    for review in (105, 195, 285):
        assert clade.rules.show(shared.id).awaiting is None
        live(clade, dict.fromkeys("abc", ONE), review - 6, 12)
    waiting = clade.rules.show(shared.id)
    assert (waiting.renewals, waiting.level, waiting.awaiting) == (3, 2, "promotion")
    assert clade.rules.approve(shared.id).level == 3
    golems["a"].doubt(shared.id)
    assert (clade.rules.show(shared.id).level, clade.rules.show(shared.id).status) == (2, "active")
