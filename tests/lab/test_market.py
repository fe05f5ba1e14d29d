from itertools import groupby
from math import exp, isfinite
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bardo_lab.market import market_dimensions, market_observations

COLUMNS = {"yield_": "rate", "gas": "gas", "protocol": "state"}
cell = st.none() | st.floats() | st.floats(0, 200) | st.sampled_from(["", "paused", "v2"])
wild_rows = st.lists(
    st.fixed_dictionaries(dict.fromkeys(["price", "rate", "gas", "state"], cell)), min_size=1, max_size=20
)


def observe(table):
    return list(market_observations(enumerate(table), price="price", **COLUMNS))


def walk(count, *, seed=1, drift=0.0, size=0.001, price=100.0):
    random, table = Random(seed), []
    for _ in range(count):
        price *= exp(random.gauss(drift, size))
        table.append({"price": price, "rate": random.uniform(4, 5), "gas": random.uniform(20, 40), "state": "v1"})
    return table


def test_only_the_dimensions_that_the_columns_allow_are_derived():
    none = dict.fromkeys(COLUMNS)
    assert market_dimensions(**none) == ["price_direction", "volatility_regime"]
    assert market_dimensions(**COLUMNS)[2:] == ["yield_trend", "gas_condition", "protocol_state"]
    for columns in (none, none | {"gas": "gas"}, COLUMNS):
        *_, last = market_observations(enumerate(walk(30)), price="price", **columns)
        assert list(last.outcome) == market_dimensions(**columns)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 99), t=st.integers(1, 200), future=wild_rows)
def test_changing_a_row_or_later_ones_never_changes_features_or_regime_up_to_it(seed, t, future):
    table = walk(220, seed=seed, drift=0.0002)
    original, changed = observe(table), observe(table[:t] + future)
    assert changed[:t] == original[:t]
    assert (changed[t].features, changed[t].regime) == (original[t].features, original[t].regime)


def test_no_crash_on_any_row_shows_in_that_rows_regime():
    table = walk(130)
    for t, original in enumerate(observe(table)[1:], 1):
        assert observe([*table[:t], table[t] | {"price": 1.0}])[t].regime == original.regime


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(wild_rows)
def test_bad_cells_lose_no_row_and_leave_features_finite(rows):
    observations = observe(walk(20) + rows + walk(20))
    assert len(observations) == 40 + len(rows)
    assert all(value is None or isfinite(value) for row in observations for value in row.features.values())


@pytest.mark.parametrize("price", [None, 0.0, -3.0])
def test_a_price_that_is_missing_or_not_positive_has_no_outcome(price):
    outcome = observe([*walk(50), {"price": price, "gas": 30.0}])[-1].outcome
    assert (outcome["price_direction"], outcome["volatility_regime"]) == (None, None)
    assert outcome["gas_condition"] == "normal"


def test_only_leading_rows_without_an_outcome_are_left_out():
    table = [{"price": row["price"]} for row in walk(20)] + [{}]
    assert [row.time for row in observe(table)] == list(range(6, 21))


@pytest.mark.parametrize(
    ("factor", "rate", "gas", "expected"),
    [
        (1.1, 9.0, 90.0, {"up", "high", "increasing", "expensive"}),
        (0.9, 1.0, 2.0, {"down", "high", "decreasing", "cheap"}),
    ],
)
def test_a_large_move_gets_the_class_of_its_direction(factor, rate, gas, expected):
    table = walk(100)
    table.append({"price": table[-1]["price"] * factor, "rate": rate, "gas": gas})
    assert set(observe(table)[-1].outcome.values()) == expected | {None}


def test_a_market_that_never_moves_is_in_the_middle_of_every_scale():
    last = observe([{"price": 5.0, "rate": 0.1, "gas": 7.0, "state": 1.0}] * 200)[-1]
    assert list(last.outcome.values()) == ["flat", "medium", "stable", "normal", "normal"]
    assert last.regime == "calm sideways"


def test_a_failure_is_degraded_and_a_new_version_is_upgraded():
    states = ["v1", "Paused", "v1", "v2", "v2", None, 0.0, "upgraded", "normal"]
    assert [row.outcome["protocol_state"] for row in observe([{"state": state} for state in states])] == [
        *("normal", "degraded", "normal", "upgraded", "normal"),
        *(None, "degraded", "upgraded", "normal"),
    ]


def test_the_regime_names_the_market_and_does_not_flicker():
    table = walk(2000, drift=0.0005)
    table += walk(300, drift=-0.003, size=0.005, price=table[-1]["price"])
    regimes = [row.regime for row in observe(table)]
    assert (regimes[1999], regimes[-1]) == ("calm rising", "volatile falling")
    assert min([len(list(run)) for _, run in groupby(regimes)][:-1]) >= 60
