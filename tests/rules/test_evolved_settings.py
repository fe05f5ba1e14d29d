from datetime import timedelta

import pytest

from bardo_contracts.evolution import SettingRefused
from tests.support.citing import desk

DEMURRAGE = "knowledge.demurrage"


@pytest.fixture
def evolve(cli):
    def run(*arguments, golem="desk"):
        return cli("rules", "evolve", golem, *arguments, "--json").json["adjustments"]

    return run


@pytest.fixture
def evolved(clade, evolve):
    """A golem whose demurrage has doubled, and the id of that change."""
    worked = desk(clade).work()
    assert worked.confidences() == (0.78, 0.13)
    (adjustment,) = evolve("--try", f"{DEMURRAGE}=0.06")
    return worked, adjustment["id"]


def test_an_evolved_demurrage_reaches_the_curator_until_it_is_rolled_back(cli, clade, evolved):
    worked, name = evolved
    one = clade.rules.show(name)
    assert (one.status, one.before, one.value) == ("active", 0.03, 0.06)
    assert (one.evidence.improved, one.evidence.degraded, one.evidence.supporting[0]) == (20, 0, "t0")
    assert 14 <= one.tau_days <= 90
    assert one.review_date == one.proven_at + timedelta(days=one.tau_days)
    assert worked.confidences() == (0.66, 0.01)
    assert clade.rules.rollback(name).status == "rolled_back"
    assert worked.confidences() == (0.78, 0.13)
    assert cli("audit", "verify", "--json").json["ok"]


def test_an_evolved_bar_decides_what_the_library_admits(cli, clade, evolve):
    def admitted(name):
        clade.kill(name)
        clade.testament(name, wait=False)
        return worked.sound in [entry["id"] for entry in cli("library", "list", "--json").json["entries"]]

    worked = desk(clade, "control", sound=0.67).work()
    assert not admitted("control")
    desk(clade, sound=0.67).work()
    (one,) = evolve("--try", "library.admit_above=0.5")
    assert (one["status"], one["before"], one["evidence"]["improved"]) == ("active", 0.6, 40)
    assert one["tau_days"] >= 14
    assert admitted("desk")
    assert cli("audit", "verify", "--json").json["ok"]


def test_a_sharing_bar_is_judged_by_what_the_curator_shares(clade, evolve):
    worked = desk(clade, sound=0.52, **{"knowledge.share_validations": 1})
    worked.golem.validate(worked.sound, "a review")
    worked.work()
    (one,) = evolve("--try", "knowledge.share_above=0.5")
    assert (one["status"], one["evidence"]["improved"]) == ("active", 40)
    worked.golem.learn("Anything that sets off upkeep")
    assert [memory.id for memory in worked.golem.grimoire().memories if memory.shared] == [worked.sound]


def test_with_no_proposal_the_smallest_step_that_helps_is_found(clade, evolve):
    desk(clade).work()
    assert [(one["setting"], one["value"], one["status"]) for one in evolve()] == [(DEMURRAGE, 0.045, "active")]
    desk(clade, "content").work(stale_is_right=True)
    assert [one for one in evolve(golem="content") if one["evidence"]["degraded"]] == []
    assert clade.settings("content")[DEMURRAGE] == 0.03
    assert list(clade.events(SettingRefused)) == []


def test_a_proposal_waits_for_traces_and_falls_if_they_are_against_it(clade, evolve):
    worked = desk(clade).work(days=5, stale_is_right=True)
    worked.golem.propose_setting(DEMURRAGE, 0.06)
    assert [one["status"] for one in evolve()] == ["hypothesis"]
    worked.work(5, 15, stale_is_right=True)
    assert [one["status"] for one in evolve()] == ["rejected"]
    assert clade.settings("desk")[DEMURRAGE] == 0.03


def test_fresh_traces_renew_a_setting_or_restore_the_old_value(clade, evolve, evolved):
    worked, name = evolved
    evolve()
    assert clade.rules.show(name).renewals == 0
    worked.work(20, 20)
    evolve()
    one = clade.rules.show(name)
    assert (one.status, one.renewals, one.evidence.traces) == ("active", 1, 60)
    worked.work(40, 20, stale_is_right=True)
    evolve()
    assert clade.rules.show(name).status != "active"
    assert clade.settings("desk")[DEMURRAGE] == 0.03


def test_a_setting_that_is_not_renewed_expires(cli, clade, evolved):
    worked, name = evolved
    worked.work(120, 1)
    assert clade.rules.show(name).status == "expired"
    assert cli("audit", "verify", "--json").json["ok"]
    assert worked.confidences() == (0.78, 0.13)


def test_the_owners_own_change_wins(clade, evolved):
    worked, name = evolved
    clade.change_settings("desk", {DEMURRAGE: 0.01})
    assert clade.rules.show(name).status == "superseded"
    worked.work(120, 1)
    assert worked.confidences() == (0.86, 0.21)


def test_an_owner_who_sets_the_evolved_value_keeps_it(clade, evolved):
    clade.change_settings("desk", {DEMURRAGE: 0.06})
    clade.rules.rollback(evolved[1])
    assert clade.settings("desk")[DEMURRAGE] == 0.06


def test_a_successor_starts_from_the_owners_value(cli, clade, evolved):
    clade.kill("desk")
    assert clade.settings(clade.succeed("desk").id)[DEMURRAGE] == 0.03
    assert "is dead" in cli("rules", "evolve", "desk", status=2).err


def test_hardwired_and_out_of_bounds_attempts_are_refused_and_logged(cli, clade):
    desk(clade)
    before = clade.settings("desk")
    wishes = [("senescence.threshold", 0.01), ("rules.demurrage_max", 0.9), (DEMURRAGE, 0.5), (DEMURRAGE, "nan")]
    cli("rules", "evolve", "desk", "--try", "senescence.threshold=0.01", "--dry-run", status=2)
    for setting, value in wishes:
        assert setting in cli("rules", "evolve", "desk", "--try", f"{setting}={value}", status=2).err
    assert [(record.event.setting, record.event.value) for record in clade.events(SettingRefused)] == wishes
    assert clade.settings("desk") == before
    assert cli("audit", "verify", "--json").json["ok"]
