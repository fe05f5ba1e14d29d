"""The examples for agent frameworks run against the frameworks themselves."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = pytest.mark.long


@pytest.fixture
def run(home, monkeypatch, capsys, cli):
    def run(framework):
        pytest.importorskip(framework, reason="it needs the extra `examples`")
        monkeypatch.setenv("BARDO_HOME", str(home))
        runpy.run_path(str(EXAMPLES / f"{framework}_agent.py"), run_name="__main__")
        printed = capsys.readouterr().out
        assert cli("audit", "verify", "--json").json["ok"]
        return printed

    return run


def test_a_pydantic_ai_agents_outcomes_find_its_stale_lesson(run):
    verdicts = [line.partition(" after")[0] for line in run("pydantic_ai").splitlines()]
    assert verdicts == [
        "Refunds go to billing: validated",
        "Outages go to sales: contradicted",
        "Passwords go to accounts: validated",
    ]


def test_a_langgraph_agent_replaces_the_lesson_that_its_scores_contradict(run):
    assert run("langgraph").splitlines() == [
        "The refund window is 30 days: superseded, contradicted",
        "Shipping is free above 50 euros: active, validated",
        "The refund window is 14 days: active, validated",
    ]
