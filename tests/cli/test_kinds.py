"""What the golems of a log are born to report."""

from random import Random

import pytest

import bardo

_RNG = Random(0)
COUNTS = [(actual + _RNG.randint(-4, 4), actual) for actual in (round(_RNG.gauss(100, 20)) for _ in range(120))]
IDS = [(actual if i % 3 else _RNG.randrange(100), actual) for i, actual in enumerate(_RNG.choices(range(100), k=120))]


def chances(yes, no):
    return [(0.9, yes), (0.25, no), (0, no)] * 20


@pytest.fixture
def ingest(cli, tmp_path):
    def run(pairs, *options, version="", status=0, command="ingest"):
        rows = [f"m,{version},{tick},{predicted},{actual}" for tick, (predicted, actual) in enumerate(pairs)]
        (tmp_path / "log.csv").write_text("\n".join(["golem,version,tick,predicted,actual", *rows]))
        return cli(command, tmp_path / "log.csv", "--json", *options, status=status)

    return run


@pytest.fixture
def birth(home):
    def birth(golem="m"):
        with bardo.connect(home) as clade:
            return clade.attach(golem).birth

    return birth


@pytest.mark.parametrize(
    ("pairs", "options", "kind", "positive", "said"),
    [
        (COUNTS, [], "numbers", None, "pass --kind labels"),
        (IDS, [], "labels", None, "pass --kind numbers"),
        ([*COUNTS, ("many", 3)], [], "labels", None, "look like amounts"),
        ([*COUNTS, ("n/a", 3)], [], "numbers", None, "pass --kind labels"),
        (COUNTS, ["--kind", "labels"], "labels", None, ""),
        (IDS, ["--kind", "numbers"], "numbers", None, ""),
        (IDS, ["--objective", "mae <= 5"], "numbers", None, ""),
        (COUNTS, ["--set", "fitness.scale=raw"], "labels", None, ""),
        (COUNTS, ["--set", "fitness.judge=classic"], "labels", None, ""),
        (chances(1, 0), ["--set", "fitness.scale=r2"], "numbers", None, ""),
        (chances(1, 0), [], "probabilities", None, "probability of '1'"),
        (chances("TRUE", "false"), [], "probabilities", None, ""),
        (chances("Yes", "no"), [], "probabilities", None, "probability of '1'"),
        (chances("fraud", "ok"), ["--set", "fitness.positive=Fraud"], "probabilities", "fraud", ""),
        (chances("fraud", "ok"), ["--set", "fitness.positive=fraud!"], "probabilities", "fraud!", "none of the first"),
        (chances(2, 1), ["--set", "fitness.positive=2"], "probabilities", "2", ""),
        ([*chances(1, 0) * 20, (1.5, 2)], [], "numbers", None, ""),
        ([(1, 1), (0, 1)], ["--kind", "probabilities"], "probabilities", None, ""),
    ],
)
def test_the_kind_is_inferred_announced_and_kept(ingest, birth, pairs, options, kind, positive, said):
    first = ingest(pairs, *options)
    assert f"kind: {kind}" in first.err
    assert said in first.err
    assert "has numbers with fractions" not in first.err
    assert (birth().task or birth().kind, birth().settings.fitness.positive) == (kind, positive)
    again = ingest(pairs, "--kind", "pnl").json
    assert (again["duplicates"], again["reading"]["kind"]) == (len(pairs), kind)
    assert ingest(pairs, command="check").json["reading"]["kind"] == kind


@pytest.mark.parametrize(
    ("pairs", "options", "cause"),
    [
        (
            chances("fraud", "ok"),
            [],
            "'fraud', 'ok'. Name the one that they are the probability of with --set fitness.p",
        ),
        ([*chances("yes", "no"), ("high", "no")], [], "line 62: the prediction 'high' is not a probability"),
        ([(80, 1)], ["--kind", "probabilities"], "'80' is not a probability"),
        ([*COUNTS, ("many", 3)], ["--kind", "numbers"], "line 122"),
        (COUNTS, ["--objective", "speed >= 3"], "cannot be set on 'speed'"),
        (IDS, ["--objective", "auc >= 0.8"], "an objective for probabilities"),
    ],
)
def test_a_kind_that_cannot_be_is_refused(ingest, pairs, options, cause):
    assert cause in ingest(pairs, *options, status=2).err


def test_a_new_version_reports_what_the_one_before_did_unless_its_values_differ(ingest, birth):
    ingest(COUNTS, version="1")
    ingest(COUNTS[:3], version="2")
    ingest(chances("fraud", "ok"), "--set", "fitness.positive=fraud", version="3")
    ingest(chances("fraud", "ok"), version="4")
    ingest([("fraud", "ok")], version="5")
    found = [birth(f"m@{version}") for version in range(1, 6)]
    assert [it.task or it.kind for it in found] == ["numbers", "numbers", "probabilities", "probabilities", "labels"]


def test_percentages_beside_words_are_the_same_probabilities(ingest):
    ingest([("90%", "yes"), ("0%", "no")])
    assert ingest([(0.9, "yes"), (0, "no")]).json["duplicates"] == 2
    assert ingest([("90%", "yes"), ("0%", "no")]).json["duplicates"] == 2
    assert "line 4: the prediction '90'" in ingest([(0.9, "yes"), (0, "no"), (90, "yes")], status=2).err


def test_predictions_without_outcomes_leave_the_task_open(ingest, birth):
    ingest([(predicted, "") for predicted, _ in chances("yes", "no")])
    assert birth().task is None
    assert ingest(chances("yes", "no")).json["accepted"] == 60


def test_objectives_are_given_at_birth(cli, ingest, birth):
    ingest([("fraud", "ok")], "--objective", "recall[Fraud] >= 80%", "--objective", "accuracy>=0.9")
    assert birth().settings.fitness.objectives == ["recall[fraud] >= 0.8", "accuracy >= 0.9"]
    cli("summon", "p", "--kind", "probabilities", "--objective", "auc >= 0.8", "--set", "fitness.objectives=brier<=0.1")
    assert (birth("p").task, birth("p").settings.fitness.objectives) == (
        "probabilities",
        ["brier <= 0.1", "auc >= 0.8"],
    )


@pytest.mark.parametrize(("options", "task"), [([], "probabilities"), (["--kind", "numbers"], "numbers")])
def test_the_judge_keeps_to_the_kind_that_was_announced(cli, ingest, options, task):
    ingest(chances(1, 0), *options)
    assert cli("status", "--json").json["golems"][0]["task"] == task
    cli("audit", "verify")
