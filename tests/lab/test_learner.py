import csv
import gzip
import json
import os
import pickle
import subprocess
import sys
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from random import Random

import pytest

from bardo_lab.heuristics import Condition, Heuristic
from bardo_lab.learner import Learner
from bardo_lab.market import market_observations

DATA = Path(__file__).parents[2] / os.environ.get("BARDO_DATA_DIR", "../shared/data")
RED_MEANS_STOP = Heuristic("y", (Condition("colour", "is", "red"),), "stop")


def accuracy(learner, rows, *, delay=0, skip=0, copy=lambda features: features):
    hits = []
    for index, (features, label) in enumerate(rows):
        predicted = learner.predict(features).labels["y"]
        if label is not None and index >= skip:
            hits.append(predicted == label)
        if index >= delay:
            earlier, outcome = rows[index - delay]
            learner.learn(copy(earlier), {"y": outcome})
    return sum(hits) / len(hits)


def naive_accuracy(rows):
    """The better, in hindsight, of repeating the last outcome and the recent majority."""
    labels = [label for _, label in rows if label is not None]
    counts, last, repeats, majorities = {}, None, 0, 0
    for index, label in enumerate(labels):
        repeats += label == last
        majorities += label == max(counts, key=counts.get, default=None)
        counts[label] = counts.get(label, 0) + 0.998**-index
        last = label
    return max(repeats, majorities) / len(labels)


def lights(count, red="stop", green="go"):
    random = Random(1)
    colours = [random.choice(["red", "green"]) for _ in range(count)]
    return [({"colour": c, "noise": random.random()}, red if c == "red" else green) for c in colours]


def ids(learner):
    return [heuristic.id for heuristic in learner.heuristics()]


def test_a_newborn_says_that_it_knows_nothing():
    forecast = Learner(["y"]).predict({"x": 1.0})
    assert (forecast.labels, forecast.confidence, forecast.cited) == ({"y": ""}, 0, {"y": ()})


def test_a_category_becomes_a_heuristic_that_can_be_read():
    learner = Learner(["y"])
    assert accuracy(learner, lights(500), skip=100) > 0.98
    assert RED_MEANS_STOP.id in ids(learner)[:3]
    assert any(
        h.text.startswith("when colour is red, expect y to be stop (right 100% of ") for h in learner.heuristics()
    )


def test_a_quantity_is_read_by_thresholds():
    random, learner = Random(2), Learner(["y"])
    rows = [({"x": (x := random.random())}, "high" if x > 0.6 else "low") for _ in range(1500)]
    assert accuracy(learner, rows, skip=300) > 0.95
    assert {condition.test for condition in learner.heuristics()[0].conditions} <= {"above", "at most"}


def test_numbers_that_are_really_codes_are_read_as_codes():
    random = Random(3)
    group = [random.choice("abcde") for _ in range(60)]
    rows = [({"code": float(code := random.randrange(60))}, group[code]) for _ in range(2500)]
    assert accuracy(Learner(["y"]), rows, skip=1500) > 0.95


def test_conditions_combine_where_no_feature_tells_anything_alone():
    random = Random(4)
    pairs = [(random.choice("01"), random.choice("01")) for _ in range(1000)]
    rows = [({"a": a, "b": b}, str(a == b)) for a, b in pairs]
    assert accuracy(Learner(["y"]), rows, skip=500) > 0.95


def test_every_answer_cites_held_heuristics_that_apply_and_say_so():
    learner, last = Learner(["y"]), None
    for features, label in lights(200) + lights(200, red="go", green="stop"):
        forecast = learner.predict(features)
        held = {heuristic.id: heuristic for heuristic in learner.heuristics()}
        assert bool(forecast.cited["y"]) == bool(forecast.labels["y"])
        for cited in forecast.cited["y"]:
            assert (held[cited].label or last) == forecast.labels["y"]
            assert all(features[name] == value for name, test, value in held[cited].conditions if test == "is")
        learner.learn(features, {"y": label})
        last = label


def test_a_learner_recovers_when_the_rules_change():
    assert accuracy(Learner(["y"]), lights(1000) + lights(500, red="go", green="stop"), skip=1200) > 0.95


@pytest.mark.parametrize("labels", ["ab", "aaabbc", "a" * 19 + "b"])
def test_on_pure_noise_it_stays_within_three_points_of_naive(labels):
    random = Random(5)
    rows = [({"x": random.random(), "c": random.choice("pqrs")}, random.choice(labels)) for _ in range(3000)]
    assert accuracy(Learner(["y"]), rows) > naive_accuracy(rows) - 0.03


@pytest.mark.parametrize("copy", [dict, lambda features: features])
def test_under_a_delay_it_does_not_lean_on_an_outcome_that_comes_too_late(copy):
    # The previous outcome is right 90% of the time, but the one from 50 rows ago is a coin flip.
    random, label, rows = Random(6), "a", []
    for _ in range(3000):
        other = "b" if label == "a" else "a"
        label, other = (other, label) if random.random() < 0.1 else (label, other)
        rows.append(({"hint": label if random.random() < 0.8 else other}, label))
    assert accuracy(Learner(["y"]), rows, delay=50, skip=1000, copy=copy) > 0.75


def test_rows_can_be_learned_without_having_been_predicted():
    learner = Learner(["y"])
    for features, label in lights(200):
        learner.learn(features, {"y": label})
    assert learner.predict({"colour": "red", "noise": 0.5}).labels == {"y": "stop"}


def test_a_frozen_learner_uses_the_latest_outcome_and_learns_nothing():
    learner = Learner(["y"])
    accuracy(learner, [({}, "abc"[index // 50 % 3]) for index in range(600)])
    before = learner.heuristics()
    for label in "abcab":
        learner.observe({"y": label})
        assert learner.predict({}).labels == {"y": label}
    assert learner.heuristics() == before


def test_missing_and_odd_values_are_passed_over():
    random, learner = Random(7), Learner(["y", "z"])
    for _ in range(300):
        features = {"x": random.choice([None, "word", 3, -0.0, 1e300, float("nan"), float("inf")])}
        assert learner.predict(features).labels["z"] == ""
        learner.learn(features, {"y": random.choice(["a", "b", "", None]), "other": "c"})
    json.dumps([asdict(heuristic) for heuristic in learner.heuristics()], allow_nan=False)


def test_a_heuristic_keeps_its_id_whatever_its_record():
    conditions = (Condition("code", "is", 46.0), Condition("x", "above", 0.061), Condition("y", "was", "1"))
    heuristic = Heuristic("y", conditions, "70", 212, 0.93, 0.9)
    assert heuristic.id == Heuristic("y", conditions[::-1], "70").id != Heuristic("y", conditions, "71").id
    assert heuristic.text == (
        "when code is 46 and x is above 0.061 and the last y was 1, expect y to be 70 (right 93% of 212 times)"
    )


def test_an_heir_starts_ahead():
    parent, heir = Learner(["y"]), Learner(["y"])
    accuracy(parent, lights(500))
    for rule in parent.held().values():
        heir.adopt(rule.heuristic(), 0.7 * rule.confidence)
    assert accuracy(heir, lights(10)) == 1 > accuracy(Learner(["y"]), lights(10))


def test_evidence_confirms_an_adopted_heuristic():
    learner = Learner(["y"])
    learner.adopt(RED_MEANS_STOP, 0.5)
    assert learner.predict({"colour": "red"}).cited == {"y": (RED_MEANS_STOP.id,)}
    accuracy(learner, lights(100))
    learner.adopt(RED_MEANS_STOP, 0.1)
    assert next(h for h in learner.heuristics() if h.id == RED_MEANS_STOP.id).confidence > 0.9


def test_evidence_overturns_an_adopted_heuristic():
    learner = Learner(["y"])
    learner.adopt(RED_MEANS_STOP, 0.9)
    accuracy(learner, lights(40, red="go", green="stop"))
    assert RED_MEANS_STOP.id not in ids(learner)


@pytest.mark.parametrize(("dimension", "confidence", "cause"), [("z", 0.5, "predict 'y'"), ("y", 2, "0 to 1")])
def test_an_adoption_that_makes_no_sense_is_refused(dimension, confidence, cause):
    with pytest.raises(ValueError, match=cause):
        Learner([dimension]).adopt(RED_MEANS_STOP, confidence)


def test_memory_stops_growing_though_every_value_is_new():
    learner, sizes = Learner(["y"]), []
    for start in (0, 8192):
        rows = [({"id": f"row {i}", "n": float(i)}, f"label {i}") for i in range(start, start + 8000)]
        accuracy(learner, rows)
        sizes.append(len(pickle.dumps(learner)))
    assert sizes[1] < 1.2 * sizes[0]


def test_what_is_learned_does_not_depend_on_the_hash_seed():
    script = """
from bardo_lab.learner import Learner
from bardo_lab.world import DIMENSIONS, simulated_market
learner = Learner(DIMENSIONS)
for row in simulated_market(1, 400, 1):
    print(learner.predict(row.features))
    learner.learn(row.features, row.outcome)
print(learner.heuristics())
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second


def real_rows(name, limit=None):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in {DATA}; set BARDO_DATA_DIR")
    with gzip.open(DATA / name, "rt") as file:
        return list(islice(csv.DictReader(file), limit))


def numbers(row, columns):
    return {column: None if row[column] in ("", "?") else float(row[column]) for column in columns}


@pytest.mark.parametrize(("name", "target"), [("elec2.csv.gz", "class"), ("gas-sensors.csv.gz", "gas")])
def test_it_beats_naive_on_real_streams_that_drift(name, target):
    rows = [
        (numbers(row, [column for column in row if column not in (target, "batch")]), row[target])
        for row in real_rows(name, 8000)
    ]
    assert accuracy(Learner(["y"]), rows) > naive_accuracy(rows) + 0.01


def test_it_routes_three_real_incidents_in_four():
    columns = ["location", "category", "subcategory", "u_symptom", "opened_by"]
    rows = [
        (numbers(row, columns), None if row["first_group"] == "?" else row["first_group"])
        for row in real_rows("incidents-2016.csv.gz")
    ]
    assert accuracy(Learner(["y"]), rows) >= 0.75


@pytest.mark.parametrize(
    ("name", "yield_", "gas"),
    [("uniswap-2022.csv.gz", "volume_per_liquidity", None), ("defi-2023.csv.gz", "supply_rate", "gas_gwei")],
)
def test_it_keeps_up_with_naive_on_every_dimension_of_a_real_market(name, yield_, gas):
    table = [(None, numbers(row, list(row)[1:])) for row in real_rows(name, 3000)]
    market = list(market_observations(table, price="price", yield_=yield_, gas=gas, protocol=None))
    for dimension in market[0].outcome:
        rows = [(row.features, row.outcome[dimension]) for row in market]
        assert accuracy(Learner(["y"]), rows) > naive_accuracy(rows) - 0.03
