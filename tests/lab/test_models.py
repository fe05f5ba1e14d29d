from random import Random

import pytest

from bardo_lab.heuristics import Condition, Heuristic
from bardo_lab.lineage import Lineage, live
from bardo_lab.observation import Observation
from bardo_lab.plan import Plan
from bardo_lab.replayable import ReplayableLearner, Step
from bardo_lab.understudies import Understudies

TABLE = "tests.support.models:Table"


def colours(count, turns):
    """Simulated rows whose rule turns round at each of `turns`."""
    random = Random(0)
    drawn = [random.randrange(40) for _ in range(count)]
    return [
        Observation({"colour": f"c{colour}"}, {"y": f"l{colour + sum(row >= turn for turn in turns)}"})
        for row, colour in enumerate(drawn)
    ]


def written(path, rows):
    path.write_text("\n".join(["colour,y", *(f"{row.features['colour']},{row.outcome['y']}" for row in rows)]))
    return path


def test_a_stale_model_is_replaced_by_its_understudy_unless_there_are_none(cli, tmp_path):
    command = ["run", written(tmp_path / "rows.csv", colours(1_000, [600])), "--target", "y", "--json"]
    run = cli(*command, "--model", "tests.support.models:Chatty").json
    alone = cli(*command, "--model", TABLE, "--no-understudies").json
    assert run["generations"][0]["death"]["understudy"].startswith("fresh-")
    assert run["accuracy"] > alone["accuracy"] + 0.2
    assert (alone["deaths"], alone["extra_predictions"], run["extra_predictions"] > 4_000) == (0, 0, True)
    cli("audit", "verify")


def test_a_learner_is_rebuilt_with_what_it_was_given():
    replayable = ReplayableLearner(Plan("g", ["y"], learn_for=0))
    replayable.learner.adopt(Heuristic("y", (Condition("colour", "is", "red"),), "stop"), 0.9)
    row = Observation({"colour": "red"}, {"y": None})
    replayable.predict(Step(1, row, row, sampled=True))
    assert replayable.rebuilt_before(2).predict(Step(2, row, row, sampled=True)).labels == {"y": "stop"}


@pytest.mark.parametrize(("learn_for", "known"), [(None, [5, 3, 4, 5, 3, 4]), (100, [2, 3, 4, 5, 6, 7])])
def test_a_successor_keeps_its_sliding_window_unless_it_is_to_be_frozen(learn_for, known):
    plan = Plan("g", ["y"], model="tests.support.models:Tally", understudies=[6], learn_for=learn_for)
    steps = [Step(number, row, row, sampled=True) for number, row in enumerate(colours(26, []), 1)]
    understudies = Understudies(plan)
    understudies.run_fresh(steps)
    heir = understudies.successor(ReplayableLearner(plan), "fresh-6", proved_at=20, takeover=21)
    assert [int(heir.predict(step).labels["y"]) for step in steps[20:]] == known


def test_an_ancestor_returns_when_its_world_does(clade):
    rows = colours(1_300, [])
    rows[1_000:1_100] = colours(1_100, [0])[1_000:]
    run = live(clade, rows, [Plan("g", ["y"], model=TABLE, understudies=[50])])
    assert [one.death and one.death.understudy for one in run.generations] == ["fresh-50", "ancestor", None]
    assert run.generations[-1].accuracy == 1


@pytest.mark.parametrize("model", [TABLE, None])
@pytest.mark.parametrize("delay", [0, 12])
def test_no_successor_has_seen_a_row_before_its_time_however_rows_are_batched(clade, model, delay):
    def said(name, rows, size):
        plan = Plan(name, ["y"], delay=delay, model=model, learn_for=None if model else 250, understudies=[25, 150])
        line = Lineage(clade, plan, name)
        acted = (line.advance(start + 1, rows[start : start + size]) for start in range(0, len(rows), size))
        return [forecast.labels for batch in acted for forecast in batch], line.ancestors[0].death.tick

    same, died_at = said("same", colours(600, [300]), 1_000)
    assert said("batched", colours(600, [300]), 37) == (same, died_at)
    turn = died_at + delay + 2
    changed, _ = said("changed", colours(600, [300, turn]), 1_000)
    assert changed[: turn + delay + 1] == same[: turn + delay + 1]
    assert changed != same


@pytest.mark.parametrize(
    ("model", "target", "least"),
    [("linear_model:LogisticRegression", "side", 0.85), ("linear_model:LinearRegression", "amount", 0.7)],
)
def test_rivers_binary_classifiers_and_regressors_get_what_they_expect(cli, tmp_path, model, target, least):
    values = [round(Random(row).gauss(0, 2), 2) for row in range(400)]
    rows = (f"{x},{'up' if x > 0 else 'down'},{3 * x + 0.5:.2f}" for x in values)
    (path := tmp_path / "rows.csv").write_text("\n".join(["x,side,amount", *rows, "1,up,NA"]))
    run = cli("run", path, "--target", target, "--features", "x", "--model", f"river.{model}", "--json").json
    assert run["accuracy"] > least
    assert (run["error"] is not None) == (target == "amount")


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("nothing", "must be module:factory"),
        ("nowhere:make", "No module named 'nowhere'"),
        ("builtins:dict", "has no predict_one"),
        ("tests.support.models:always_the_same", "the same object"),
        ("river.naive_bayes:GaussianNB", "given text in 'colour'"),
    ],
)
def test_a_model_that_cannot_work_is_refused_with_the_cause(cli, tmp_path, model, cause):
    rows = written(tmp_path / "rows.csv", colours(50, []))
    assert cause in cli("run", rows, "--target", "y", "--model", model, status=2).err
