"""Words and values mean the same however a program holds or spells them."""

import enum
import json
import subprocess
import sys
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bardo import Refused, Ticks
from bardo_contracts.intake import TicksAdmitted
from bardo_contracts.values import is_missing, label, label_set, pass_or_fail, tag, tick_id, tick_ids

MARCH_S = datetime(2025, 3, 1, tzinfo=UTC).timestamp()
WIDE = {code: code + 0xFEE0 for code in range(33, 127)}


class Pet(enum.Enum):
    CAT = "cat"


@pytest.mark.parametrize(
    "same",
    [
        ["yes", "YES", "True", True, 1, "1.0", "Yes".translate(WIDE), "1".translate(WIDE)],
        ["no", "false", False, 0.0],
        ["cat", "CAT".translate(WIDE), '["cat"]', "['Cat', 'cat']"],
        ["ガス", "ｶﾞｽ"],
        [label_set(["b", "a", "b"]), '["B","a"]', "['a', 'b']", "['a' 'b']", "{b,a}", "[a, b]", "{'b', 'a'}"],
        [label_set(["é", 2]), json.dumps([2.0, "É"])],
    ],
)
def test_spellings_of_one_label_match(same):
    assert len({*map(label, same)}) == 1


def test_different_labels_stay_apart():
    different = ["y", "n", "t", "1", "0", "10²", "102", "[unk]", "unk", "[]", '["a, b"]', '["a", "b"]', '{"a": 1}']
    assert len({*map(label, different)}) == len(different)
    assert tag("NO") == "no"


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(max_size=12) | st.text("[]{}\"', \\aẞ1\uff3b", max_size=12), st.lists(st.text(max_size=4), max_size=3))
def test_a_spelled_label_is_spelled_no_further(text, items):
    for spelled in (label(text), label_set(items)):
        assert label(spelled) == spelled
    assert label_set(items) == label(json.dumps(items))
    assert label_set([*items, "a"]) == label_set(["a", *reversed(items), *items])


def test_a_list_of_flags_keeps_its_order():
    assert len({*map(label, ["[1, 0, 0]", "[0, 1, 0]", "[0, 1, 1]", "[0, 1]", "[1, 0]", "[1, 1]", "1"])}) == 7
    assert label("[0. 1. 0.]") == label("[0 1 0]") == label_set([False, True, False])


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.text("a01.- \n\xa0é", max_size=3) | st.integers() | st.just("x" * 300), min_size=1, max_size=3))
def test_ids_checked_at_once_are_spelled_as_one_by_one(ids):
    try:
        expected = [tick_id(it) for it in ids]
    except Refused:
        with pytest.raises(Refused):
            tick_ids(ids)
    else:
        assert tick_ids(ids) == expected


def test_the_words_for_missing_and_for_verdicts():
    assert all(map(is_missing, ["", " NULL ", "\\N", "N/A", "#N/A", "NaN", "<NA>", "None", "NULL".translate(WIDE)]))
    assert not any(map(is_missing, ["n", "0", "no", "unknown"]))
    assert [*map(pass_or_fail, ["PASS", "Failed", "true", "no", "0.5", "skip"])] == [1, 0, 1, 0, None, None]


def test_a_word_for_missing_is_no_outcome_until_a_prediction_uses_it(clade):
    golem = clade.summon("g")
    assert golem.record(1, "a", "NULL", regime="n/a", confidence="NA", baseline="\\N").pending == 1
    assert golem.record(2, "a", "None").pending == 1
    assert golem.record(3, "none", "None").pending == 0
    assert golem.record(4, "a", "none").pending == 0
    assert golem.outcome(1, "a").pending == 0
    status = golem.status()
    assert (status.ticks, status.pending, status.accuracy) == (3, 1, pytest.approx(2 / 3))
    assert not status.regime


def test_a_forecaster_that_once_had_no_prediction_still_waits_for_a_missing_outcome(clade):
    golem = clade.summon("g")
    golem.record(1, 10.5, 10.25, time="20250301", cost=0.02)
    golem.record(2, "n/a", 11.5)
    assert golem.record(3, 12, "n/a").pending == 1
    first = next(clade.events(TicksAdmitted)).event.ticks
    assert (first.time, first.cost) == ([1_740_787_200], [0.02])


def test_a_forecaster_takes_words_for_missing_and_for_what_happened(clade):
    golem = clade.summon("g", kind="probabilities")
    ticks = Ticks(tick=[1, 2, 3], predicted={"outcome": [0.9, 0.2, 0.5]}, actual={"outcome": ["Yes", "false", "N/A"]})
    assert golem.report(ticks).pending == 1
    assert golem.status().accuracy == 1


@pytest.mark.parametrize("nothing", [float("nan"), "n/a", "#N/A"])
@pytest.mark.parametrize(
    ("pairs", "task", "positive"),
    [
        ([(n + 0.25, n + 0.5) for n in range(60)], "numbers", None),
        ([(n + 1 + n % 3, n) for n in range(60)], "numbers", None),
        ([(0.9, "yes"), (0.2, "no")] * 30, "probabilities", None),
        ([(0.9, "fraud"), (0.2, "ok")] * 30, "probabilities", "fraud"),
        ([("a", "a"), ("b", "b")] * 30, "labels", None),
    ],
)
def test_no_prediction_is_a_miss_in_a_file_as_in_the_client(clade, tmp_path, nothing, pairs, task, positive):
    rows = [(n, nothing if n % 7 == 1 else guess, outcome) for n, (guess, outcome) in enumerate(pairs)]
    settings = {"fitness.positive": positive} if positive else {}
    (log := tmp_path / "file.csv").write_text("tick,predicted,actual\n" + "".join(f"{n},{p},{a}\n" for n, p, a in rows))
    assert clade.ingest(log, settings=settings).pending == 0
    ticks, guesses, outcomes = zip(*rows, strict=True)
    live = clade.summon("live", settings=settings)
    live.report(Ticks(tick=ticks, predicted={"outcome": guesses}, actual={"outcome": outcomes}))
    assert live.status().task == clade.attach("file").status().task == task
    latest = [clade.history_frame(name)["accuracy"].to_list()[50:] for name in ("file", "live")]
    assert latest[0][0] == latest[1][0] == 0


def test_a_time_names_one_tick_in_the_client_a_frame_and_a_workbook(clade, tmp_path):
    times = [*map(datetime.fromisoformat, ["2025-03-01", "2025-03-01T10", "2025-03-01T10:00:00.5"])]
    golem = clade.summon("g")
    for tick in (date(2025, 3, 1), pd.Timestamp("2025-03-01 19:00", tz="Asia/Tokyo"), np.datetime64(times[2])):
        golem.predict(tick, "a")
    frame = pd.DataFrame({"tick": times, "actual": "a"})
    frame.to_excel(tmp_path / "g.xlsx", index=False)
    zoned = pl.DataFrame({"tick": times, "actual": "a"}).with_columns(pl.col("tick").dt.convert_time_zone("Asia/Tokyo"))
    logs = (frame, frame.astype(object), zoned, tmp_path / "g.xlsx")
    assert [clade.ingest(log, golem="g").duplicates for log in logs] == [0, 3, 3, 3]
    assert (golem.status().ticks, golem.status().pending) == (3, 0)


def test_a_frame_and_its_options_are_taken_as_programs_hold_them(clade):
    guesses = pd.DataFrame([[1, b"cat", 17], [2, b"dog", None]])
    truth = pl.DataFrame({"0": [1, 2], "actual": ["cat", "dog"]})
    clade.ingest(guesses, golem="g", columns={"tick": 0, "predicted": 1}, subject=2, outcomes=truth, labels=None)
    assert clade.history_frame("g").select("accuracy", "subject").rows() == [(1, "17"), (1, None)]
    with pytest.raises(Refused, match=r"kind is one of 'labels'.*not 'label'"):
        clade.ingest(truth, golem="g", kind="label")


def test_verdicts_are_scores(clade):
    golem = clade.summon("g", kind="score")
    for tick, score in enumerate(["PASS", True, np.True_, "failed", {"tone": "pass", "facts": False}, "null"]):
        golem.score(tick, score)
    assert (golem.status().accuracy, golem.status().pending) == (0.7, 1)
    with pytest.raises(Refused, match="score"):
        golem.score(9, "so-so")


def test_the_client_takes_values_as_programs_hold_them(clade):
    golem = clade.summon("g")
    golem.record(np.int64(1), np.int64(2**60 + 1), str(2**60 + 1), confidence=np.float32(0.5), regime=np.int8(2))
    golem.record(uuid.UUID(int=7), np.str_("Cat"), Pet.CAT, subject=uuid.UUID(int=8), weight=Decimal("2.5"))
    golem.record(Decimal(3), Decimal("1.50"), pa.scalar(1.5), balance=pd.NA, time=pd.NaT)
    golem.record(4.0, np.array(["b", "a"]), {"a", "b"})
    golem.record(date(2025, 3, 1), date(2025, 3, 2), "2025-03-02")
    for tick, nothing in enumerate([float("nan"), np.float32("nan"), pd.NA, pd.NaT, Decimal("NaN")], 10):
        golem.record(tick, "a", nothing)
    status = golem.status()
    assert (status.ticks, status.accuracy, status.pending) == (5, 1, 5)
    assert golem.record(20, np.nan, "a").pending == 0
    assert golem.correct({np.int64(4): ("a",)}, withdraw=[uuid.UUID(int=7)], why="relabelled").replaced == 1
    with pytest.raises(Refused, match="predicted"):
        golem.record(21, [["nested"]], "a")


@pytest.mark.parametrize(
    "times",
    [
        ["2025-03-01T01:00:00+01:00", "2025-03-01", "2025-03-01 00:00:00 UTC", str(MARCH_S), date(2025, 3, 1)],
        [pd.Timestamp("2025-03-01"), pd.Timestamp("2025-03-01 09:00", tz="Asia/Tokyo"), np.datetime64("2025-03-01")],
        np.array(["2025-03-01"], "datetime64[ns]"),
        pd.Series(["2025-03-01"], dtype="datetime64[ns]"),
        pl.Series([date(2025, 3, 1)]),
    ],
)
def test_times_in_any_form_are_one_instant(times):
    assert Ticks(tick=np.arange(len(times)), time=times).time == [MARCH_S] * len(times)


def test_a_time_that_is_not_iso_is_refused(clade):
    with pytest.raises(Refused, match="'03/01/2025' is not an ISO time"):
        clade.summon("g").record(1, "a", "a", time="03/01/2025")


def test_columns_may_be_arrays_and_series():
    ticks = Ticks(tick=pd.RangeIndex(2), predicted={"o": np.array([1.0, np.nan])}, actual={"o": pd.array(["a", None])})
    assert (ticks.tick, ticks.predicted, ticks.actual) == ([0, 1], {"o": [1.0, ""]}, {"o": ["a", None]})


def test_the_client_imports_no_array_library():
    code = "import sys, bardo; bardo.Ticks(tick=(1,)); print({'numpy', 'pandas', 'polars'} & {*sys.modules})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_whoever_states_nothing_gets_the_golem_that_exists(clade):
    born = clade.summon("g", kind="score", settings={"senescence.grace_ticks": 7}).birth
    assert clade.summon("g").birth == born
    with pytest.raises(Refused, match="exists already"):
        clade.summon("g", kind="pnl")


def test_a_golem_whose_outcomes_never_come_falls_silent(cli, tmp_path):
    days = "".join(f"{day},2025-03-{day:02},a,\n" for day in range(1, 9))
    (log := tmp_path / "log.csv").write_text(f"tick,timestamp,predicted,actual\n{days}")
    cli("ingest", log)
    cli("status", "--fail-on", "silent", status=1)
