"""The measures equal scikit-learn's, and their intervals hold the truth."""

from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.calibration import calibration_curve

from bardo import Refused, Ticks, estimates
from bardo.measuring import measure
from bardo_contracts.settings import Settings
from bardo_contracts.succession import Summon
from bardo_succession.births import conceive
from tests.support.streams import as_ticks, guesses, send, write_log

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
WEIGHT = st.sampled_from([None, None, 0.0, 0.25, 1.0, 7.0])
SHARE = st.floats(0, 1, allow_subnormal=False) | st.sampled_from([0.0, 0.1, 0.3, 0.5, 1.0])
AMOUNT = st.floats(-1e6, 1e6).map(lambda it: round(it, 3))


def labels_by_sklearn(rows):
    predicted, actual, weights = zip(*rows, strict=True)
    found = {("accuracy", None): metrics.accuracy_score(actual, predicted, sample_weight=weights)}
    classes = sorted({*predicted, *actual} - {""})
    *by_class, _ = metrics.precision_recall_fscore_support(
        actual, predicted, labels=classes, sample_weight=weights, zero_division=np.nan
    )
    for name, values in zip(("precision", "recall", "f1"), by_class, strict=True):
        found |= {(name, of): value for of, value in zip(classes, values, strict=True) if not np.isnan(value)}
    return found


def probabilities_by_sklearn(rows):
    found = labels_by_sklearn([(p if p == "" else str(int(p >= 0.5)), str(int(y)), w) for p, y, w in rows])
    if not (answered := [row for row in rows if row[0] != ""]):
        return found
    chances, actual, weights = map(np.array, zip(*answered, strict=True))
    found["log_loss", None] = metrics.log_loss(actual, chances, sample_weight=weights, labels=[0, 1])
    found["brier", None] = metrics.brier_score_loss(actual, chances, sample_weight=weights, pos_label=1)
    if len(set(actual)) == 2:
        found["auc", None] = metrics.roc_auc_score(actual, chances, sample_weight=weights)
    # Its calibration curve takes no weights, so a row is repeated once for each quarter of its weight.
    chances, actual = (np.repeat(column, (4 * weights).astype(int)) for column in (chances, actual))
    happened, predicted = calibration_curve(actual, chances, n_bins=10, pos_label=1)
    sizes = np.unique(np.searchsorted(np.linspace(0, 1, 11)[1:-1], chances), return_counts=True)[1]
    found["calibration_error", None] = np.average(abs(happened - predicted), weights=sizes)
    return found


def numbers_by_sklearn(rows):
    if not (answered := [row for row in rows if row[0] != ""]):
        return {}
    predicted, actual, weights = zip(*answered, strict=True)
    return {
        ("mae", None): metrics.mean_absolute_error(actual, predicted, sample_weight=weights),
        ("rmse", None): metrics.root_mean_squared_error(actual, predicted, sample_weight=weights),
    }


TASKS = {
    "labels": (st.sampled_from(["a", "b", "c", "d", ""]), st.sampled_from("abc"), labels_by_sklearn),
    "probabilities": (SHARE | st.just(""), st.sampled_from([0.0, 1.0]), probabilities_by_sklearn),
    "numbers": (AMOUNT | st.just(""), AMOUNT, numbers_by_sklearn),
}


def values(found, period="life", **where):
    wanted = {"segment": None, "dimension": None} | where
    own = [one for one in found.measures if all(getattr(one, key) == value for key, value in wanted.items())]
    return {(one.measure, one.of): it.value for one in own if (it := getattr(one, period))}


@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=40)
@given(data=st.data())
def test_every_measure_equals_scikit_learns_on_the_same_rows(task, data):
    guess, outcome, by_sklearn = TASKS[task]
    rows = data.draw(st.lists(st.tuples(guess, outcome, WEIGHT, st.sampled_from("xy")), min_size=1, max_size=40))
    age, lately, size = (data.draw(st.integers(least, len(rows))) for least in (len(rows) * 3 // 4, 1, 1))
    batches = []
    for start in range(0, len(rows), size):
        predicted, actual, weights, segments = map(list, zip(*rows[start : start + size], strict=True))
        weights = None if set(weights) == {None} else weights
        batches.append(as_ticks(list(zip(predicted, actual, strict=True)), weight=weights, segments={"shop": segments}))
    birth = conceive("g", Summon(kind=task), None, Settings())
    found = measure(birth, task, batches, age, lately=lately, by_segment=True)

    def expected(rows):
        weighed = [(p, y, 1.0 if w is None else w) for p, y, w, _ in rows if w != 0]
        return pytest.approx(by_sklearn(weighed) if weighed else {}, rel=1e-9, abs=1e-12)

    assert values(found) == expected(rows[:age])
    assert values(found, "lately") == expected(rows[:age][-lately:])
    assert values(found, segment="shop=x") == expected([row for row in rows[:age] if row[3] == "x"])
    assert found.blank == sum(row[0] == "" for row in rows[:age])
    for one in found.measures:
        assert one.life.low is None or one.life.low <= one.life.value <= one.life.high


def test_the_reliability_table_is_scikit_learns_calibration_curve_and_a_classic_golems_task_is_inferred(clade):
    random = Random(0)
    pairs = [(chance := round(random.random(), 2), "yes" if random.random() < chance else "no") for _ in range(500)]
    send(clade.summon("g", settings={"fitness.judge": "classic"}), pairs)
    found = clade.measures("g")
    happened, predicted = calibration_curve([y == "yes" for _, y in pairs], [p for p, _ in pairs], n_bins=10)
    assert [band.happened.value for band in found.reliability] == pytest.approx(happened)
    assert [band.predicted for band in found.reliability] == pytest.approx(predicted)
    assert (found.task, {one.of for one in found.measures}) == ("probabilities", {None, "1", "0"})


def test_scores_trades_and_dimensions_are_measured_by_their_weights(any_clade):
    scores = {"tone": [1.0, 0.0, None], "facts": [0.5, 0.5, 1.0]}
    any_clade.summon("s", kind="score").report(Ticks(tick=[1, 2, 3], scores=scores, weight=[3, 1, 4]))
    assert values(any_clade.measures("s")) == {
        ("score", None): 6.5 / 8,
        ("score", "tone"): 0.75,
        ("score", "facts"): 0.75,
    }
    any_clade.summon("t", kind="pnl").report(Ticks(tick=[1, 2, 3], pnl=[8, -4, 0], weight=[2, 1, None]))
    assert values(any_clade.measures("t")) == {("win_rate", None): 0.5, ("pnl", None): 3}
    golem = any_clade.summon("d", kind="numbers", dimensions=["p", "q"])
    golem.record(1, {"p": 1.5, "q": 10}, {"p": 3.5, "q": 15})
    golem.predict(2, {"p": 0, "q": 0})
    assert [values(any_clade.measures("d"), dimension=name)["mae", None] for name in "pq"] == [2, 5]
    with pytest.raises(Refused, match="at least 1"):
        any_clade.measures("d", lately=0)


def test_the_largest_numbers_and_weights_stay_finite(clade):
    send(clade.summon("g", kind="numbers"), [(1e100, -1e100), (0.5, 1.0), (0.5, 0.5)], weight=[1e100, 1e100, 1e-300])
    assert values(clade.measures("g"))["mae", None] == pytest.approx(1e100)


def test_the_command_measures_a_dead_golem_up_to_its_death_and_no_other_golem(cli, tmp_path):
    pairs = guesses(0, (1_000, 0.9), (2_000, 0.3))
    cli("ingest", write_log(tmp_path / "log.csv", {"g": pairs, "other": pairs[:100]}))
    age = cli("status", "g", "--json").json["golems"][0]["death"]["age"]
    accuracy = cli("measures", "g", "--lately", 200, "--by-segment", "--json").json["measures"][0]
    hits = [predicted == actual for predicted, actual in pairs[:age]]
    assert age < len(pairs)
    assert [accuracy[period]["value"] for period in ("life", "lately")] == pytest.approx(
        [np.mean(hits), np.mean(hits[-200:])]
    )
    for command in ("measures", "status"):
        assert f"{np.mean(hits):.1%} ({accuracy['life']['low']:.1%} to " in cli(command, "g").out
    cli("summon", "new")
    assert "nothing to measure" in cli("measures", "new").out
    assert "no golem 'x'" in cli("measures", "x", status=2).err


@pytest.mark.parametrize("run", [1, 10])
def test_an_interval_holds_the_truth_nineteen_times_in_twenty_even_if_errors_come_in_runs(run):
    random, weights, held = np.random.default_rng(run), np.ones(2_000), []
    for _ in range(400):
        hits, errors, signal, happened = (
            np.repeat(draw, run)
            for size in [2_000 // run]
            for draw in (
                random.random(size) < 0.8,
                random.exponential(5, size),
                random.normal(size=size),
                random.random(size) < 0.3,
            )
        )
        found = (
            estimates.mean(hits, weights),
            estimates.mean(errors, weights, "positive"),
            estimates.auc(signal + happened, happened, weights),
        )
        # Two unit normals a unit apart have an AUC of 0.7602.
        held.append([it.low <= truth <= it.high for it, truth in zip(found, (0.8, 5, 0.7602), strict=True)])
    assert np.mean(held, axis=0) == pytest.approx([0.95] * 3, abs=0.035)
