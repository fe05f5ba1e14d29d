"""Frames go in as files do, and status, history and events come back as frames."""

import asyncio
import json
import uuid
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bardo
from bardo import Refused
from bardo_contracts.succession import GolemBorn

COLUMNS = {"tick": [3, 1, 2, 4], "guess": ["a", "b", "a", "b"], "actual": ["a", "b", "b", None]}
HOW = {"golem": "g", "columns": {"predicted": "guess"}}


def test_every_kind_of_frame_gives_the_ticks_that_a_file_gives(clade, tmp_path):
    pl.DataFrame(COLUMNS).write_csv(path := tmp_path / "log.csv")
    first = clade.ingest(path, **HOW)
    assert (first.accepted, first.pending, first.born) == (4, 1, ["g"])
    pandas, arrow = pd.DataFrame(COLUMNS), pa.table(COLUMNS)
    same = [pandas, pandas.astype(object), pandas.astype("category"), pandas.convert_dtypes(), pandas.set_index("tick")]
    same += [pl.DataFrame(COLUMNS), pl.LazyFrame(COLUMNS), arrow, arrow.to_reader(), [str(path)]]
    for log in same:
        again = clade.ingest(log, **HOW)
        assert (again.accepted, again.duplicates) == (0, 4), log


def test_a_pandas_frame_may_hold_any_objects(clade):
    frame = pd.DataFrame(
        {
            "tick": [uuid.UUID(int=n) for n in range(4)],
            "predicted": [Decimal("1.0"), "cat", ["x", "y"], "cat"],
            "actual": [True, np.str_("Cat"), np.array(["y", "x"]), pd.NA],
            "confidence": [0.5, np.nan, 1, 0],
            7: [object(), np.zeros(3_000), b"\xff", {"a": 1}],
        },
        index=pd.date_range("2025-03-01", periods=4, tz="Asia/Tokyo"),
    )
    clade.ingest(frame, golem="g")
    status = clade.summon("g").status()
    assert (status.ticks, status.accuracy, status.pending) == (3, 1, 1)
    assert status.last_seen == datetime(2025, 3, 2, 15, tzinfo=UTC)
    assert clade.attach("g").outcome(uuid.UUID(int=3), "cat").pending == 0


@pytest.mark.parametrize(
    ("log", "how", "cause"),
    [
        (pd.DataFrame(COLUMNS), {}, "pass golem="),
        (pd.DataFrame(COLUMNS).rename(columns={"guess": "actual"}), HOW, "two columns called 'actual'"),
        (pd.Series([1]), HOW, "not a Series"),
        (pa.chunked_array([[1]]), HOW, "not a ChunkedArray"),
        (pl.DataFrame({"tick": [1], "score": [7.0]}), {"golem": "g"}, "score"),
        (pl.DataFrame(COLUMNS), HOW | {"why": "because"}, "correct=True"),
    ],
)
def test_a_bad_frame_is_refused_and_stores_nothing(clade, log, how, cause):
    with pytest.raises(Refused, match=cause):
        clade.ingest(log, **how)
    assert clade.status_frame().is_empty()


def test_a_history_is_that_of_the_corrected_ticks(clade):
    clade.ingest(pl.DataFrame(COLUMNS), **HOW)
    right = pl.DataFrame({"tick": [2], "actual": ["a"]})
    assert clade.ingest(right, golem="g", correct=True, dry_run=True).replaced == 1
    assert clade.history_frame("g")["accuracy"].to_list() == [1, 0, 1]
    clade.ingest(right, golem="g", correct=True)
    clade.attach("g").record("late", None, "b", time="2025-03-01", segment={"age": 30})
    history = clade.history_frame("g")
    assert history.select("age", "tick", "predicted", "actual", "accuracy", "segment_age").rows() == [
        (1, "1", "b", "b", 1, None),
        (2, "2", "a", "a", 1, None),
        (3, "3", "a", "a", 1, None),
        (4, "late", None, "b", 0, "30"),
    ]
    assert history["timestamp"][-1] == datetime(2025, 3, 1, tzinfo=UTC)
    assert history["fitness"][-1] == clade.status_frame()["fitness"].item()


def test_status_and_events_keep_their_types_and_reach_pandas(home):
    async def frames():
        async with await bardo.connect_async(home) as clade:
            empty = await clade.status_frame()
            await clade.ingest(pd.DataFrame(COLUMNS), **HOW)
            await clade.summon("idle")
            await clade.kill("g")
            assert (await clade.history_frame("idle")).is_empty()
            return empty, await clade.status_frame(), await clade.events_frame(GolemBorn), await clade.events_frame()

    empty, status, births, events = asyncio.run(frames())
    assert empty.schema == status.schema
    assert status.select("golem", "ticks", "cause_of_death").rows() == [("g", 3, "owner"), ("idle", 0, None)]
    assert status.to_pandas()["accuracy"][0] == pytest.approx(2 / 3)
    assert [json.loads(data)["golem"] for data in births["data"]] == births["golem"].to_list() == ["g", "idle"]
    assert events["time"].is_sorted()
