from contextlib import closing

import pytest

from bardo.clade import open_link
from bardo.place import Place
from bardo_contracts.evolution import Counterfactual, SandboxLog
from bardo_contracts.rule_requests import LogSandbox
from bardo_contracts.traces import TracesAdmitted
from tests.support.tampering import rewrite, unguarded
from tests.support.tickets import LEARN, tickets


@pytest.fixture
def rule(cli, tmp_path):
    """Compiled from late outcomes, of which one went against it."""
    file = tickets(tmp_path / "t.csv", 17, final=lambda day, number: (day, number) == (3, 0) and "Legal")
    cli("rules", "learn", file, *LEARN, "--id", "n", "--outcome", "final", "--outcome-time", "closed")
    return cli("rules", "list", "--json").json["rules"][0]["id"]


def intake_log(cli, rule):
    return cli("audit", "rule", rule, "--json").json["steps"][0]["sources"][0]["events"][0].partition(":")[0]


def test_each_change_leads_back_to_its_traces(cli, rule, request):
    story = cli("audit", "rule", rule, "--json").json
    assert story["reproduced"]
    (compiled,) = (step for step in story["steps"] if step["type"] == "rules.compiled")
    (against,) = (sample for sample in compiled["samples"] if sample["side"] == "against")
    assert (against["trace"]["id"], against["trace"]["outcome"]) == ("3-0", "Legal")
    text = cli("audit", "rule", rule).out
    assert all(part in text for part in (compiled["event"], against["event"], "Reproduced"))

    admitted = {record.id: record.event for record in request.getfixturevalue("clade").events(TracesAdmitted)}
    assert "3-0" in [trace.id for trace in admitted[against["event"]].traces]
    assert "3-0" in [trace.id for trace in admitted[against["outcome_event"]].completed]
    held = [trace for event in compiled["sources"][0]["events"] for trace in admitted[event].completed]
    assert sum(trace.attributes["queue"] == "invoices" for trace in held) == compiled["evidence"]["counts"]["traces"]


def test_a_clade_rule_shows_its_parent_and_its_votes(cli, tmp_path):
    cli("rules", "learn", tickets(tmp_path / "t.csv", 16, nodes="abc"), *LEARN, "--node", "node")
    (shared,) = (rule for rule in cli("rules", "list", "--json").json["rules"] if rule["golem"] is None)
    story = cli("audit", "rule", shared["id"], "--json").json
    assert story["steps"][0]["rule"] == story["parent"]["id"] == shared["parent"]
    (voted,) = (step for step in story["steps"] if step["votes"])
    assert [(source["golem"], bool(source["events"])) for source in voted["sources"]] == [("b", True), ("c", True)]
    assert "c voted to confirm" in cli("audit", "rule", shared["id"]).out


def test_a_trace_that_was_changed_and_hashed_again_is_found(cli, home, rule):
    def whitewash(event):
        for trace in event["data"].get("completed", ()):
            trace["outcome"] = trace["decision"]
        return event

    rewrite(home, intake_log(cli, rule), whitewash)
    story = cli("audit", "rule", rule, "--json", status=1).json
    assert (story["reproduced"], story["steps"], story["findings"][0]["at"][:6]) == (False, [], "intake")


def test_flattered_evidence_is_found(cli, home, rule):
    def flatter(event):
        if event["type"] == "rules.compiled":
            event["data"]["rule"]["evidence"]["counts"]["right"] += 1
        return event

    rewrite(home, "rules.0", flatter)
    story = cli("audit", "rule", rule, "--json", status=1).json
    assert not story["reproduced"]
    assert "rule.evidence.counts.right" in story["findings"][0]["problem"]


def test_a_removed_event_is_found(cli, home, rule):
    with unguarded(home, intake_log(cli, rule)) as (database, table):
        database.execute(f"DELETE FROM {table} WHERE originator_version = 3")
    assert "FAILED" in cli("audit", "rule", rule, status=1).out


def test_the_sandbox_behind_a_setting_is_run_again(cli, home):
    cli("summon", "desk", "--no-inheritance")
    evolved = cli("rules", "evolve", "desk", "--try", "knowledge.demurrage=0.06", "--json").json
    name, log = evolved["adjustments"][0]["id"], SandboxLog.model_validate(evolved["sandboxes"][0]["log"])
    assert cli("audit", "rule", name, "--json").json["sandboxes"] == [log.id]
    assert "Reproduced" in cli("audit", "rule", name).out
    assert "knowledge.demurrage" in cli("rules", "show", name).out + cli("rules", "list", "--all").out

    with closing(open_link(Place.of(home, None, None, None))) as link:
        link.send(LogSandbox(log=log.model_copy(update={"id": "made-up", "outcome": Counterfactual(traces=9)})), "desk")
    story = cli("audit", "rule", name, "--json", status=1).json
    assert "'made-up'" in story["findings"][0]["problem"]


def test_an_unknown_rule_is_bad_input(cli):
    assert "no rule 'x'" in cli("audit", "rule", "x", status=2).err
