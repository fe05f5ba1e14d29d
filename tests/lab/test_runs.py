from pathlib import Path
from random import Random

import pytest

from bardo_contracts.intake import TicksAdmitted
from bardo_lab import lineage
from bardo_lab.lineage import live
from bardo_lab.observation import Observation
from bardo_lab.plan import Plan
from bardo_lab.world import DIMENSIONS, simulated_market
from tests.released.surface import assert_answer_kept


@pytest.fixture
def flipping(tmp_path):
    """Simulated rows whose rule turns round half way."""
    random, rows = Random(0), ["colour,size,label"]
    for row in range(4_000):
        colour = random.choice(["red", "blue"])
        rows.append(f"{colour},{random.random():.3f},{(colour == 'red') == (row < 2_000)}")
    (tmp_path / "rows.csv").write_text("\n".join(rows))
    return tmp_path / "rows.csv"


def test_a_frozen_lineage_is_renewed_by_death_and_an_immortal_one_is_not(cli, flipping):
    command = ["run", flipping, "--target", "label", "--learn-for", 300, "--no-understudies", "--json"]
    mortal, immortal = cli(*command).json, cli(*command, "--no-mortality").json
    assert (mortal["ticks"], mortal["deaths"], immortal["deaths"]) == (4_000, 1, 0)
    assert sum(generation["ticks"] for generation in mortal["generations"]) == 4_000
    assert mortal["accuracy"] > 0.8 > 0.55 > immortal["accuracy"]
    assert "colour" in mortal["generations"][0]["heuristics"][0]
    assert "'scripted owner' chose" in cli("audit", "death", "rows").out
    cli("audit", "verify")


def test_a_run_over_nats_is_the_embedded_run(cli, fleet, flipping):
    command = ["run", flipping, "--target", "label", "--golems", 2, "--max-age", 1_500, "--delay", 5, "--json"]
    embedded, remote = cli(*command).json, cli(*command, *fleet.options).json
    for generation in embedded["generations"] + remote["generations"]:
        (generation["death"] or {}).pop("event", None)
    assert remote == embedded
    causes = {
        (one["death"]["cause"], bool(one["death"]["understudy"])) for one in embedded["generations"] if one["death"]
    }
    assert causes == {("age_limit", False), ("epistemic", True)}


@pytest.mark.parametrize("delay", [0, 30])
def test_how_rows_are_batched_changes_no_life(clade, monkeypatch, delay):
    found = []
    for size in (200, 37):
        monkeypatch.setattr(lineage, "_ROWS_PER_REPORT", size)
        plan = Plan("g", DIMENSIONS, {"senescence.grace_ticks": 50}, learn_for=300, delay=delay)
        run = live(clade, simulated_market(0, 2_000, 1), [plan])
        found.append(
            (run.ticks, run.accuracy, [(one.ticks, one.early_accuracy, one.inherited) for one in run.generations])
        )
    assert found[0] == found[1]
    assert run.deaths == 1


@pytest.mark.parametrize("delay", [0, 10])
def test_no_prediction_depends_on_an_outcome_that_was_not_yet_known(clade, delay):
    def predictions(name, changed_from):
        rows = [Observation({"x": "x"}, {"y": "a" if row < changed_from else "b"}) for row in range(100)]
        live(clade, rows, [Plan(name, ["y"], delay=delay)])
        return [
            cell for record in clade.events(TicksAdmitted, golem=name) for cell in record.event.ticks.predicted["y"]
        ]

    same, changed = predictions("same", 100), predictions("changed", 50)
    assert same[: 51 + delay] == changed[: 51 + delay]
    assert same != changed


def test_the_demo_shows_deaths_that_pay_and_passes_its_audit(cli):
    demo = cli("demo", "--json").json
    assert_answer_kept("demo", demo)
    assert Path(demo["report"]).read_text().count('role="img"') == len(demo["generations"])
    assert (demo["ok"], demo["deaths"]) == (True, 3 + 3)
    lineages = {one["id"]: one["accuracy"] for one in cli("lineage", "--json").json["lineages"]}
    assert lineages["dynasty"] > lineages["frozen"] > lineages["immortal"]


@pytest.mark.long
def test_a_learning_golem_keeps_up_with_the_naive_forecaster_on_a_real_market(cli, outside_file):
    market = ["--price", "price", "--yield", "supply_rate", "--gas", "gas_gwei"]
    run = cli("run", outside_file("defi-2023.csv.gz"), *market, "--json").json
    assert run["accuracy"] >= run["naive_accuracy"] - 0.03
    cli("audit", "verify")
