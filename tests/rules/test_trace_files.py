import json
from types import SimpleNamespace

import pytest

from bardo_contracts.errors import Refused
from bardo_contracts.traces import Trace
from bardo_files import decoding, frames
from bardo_files.traces import TraceColumns, TraceOptions, read_traces

PLAIN = "time,queue,team\n2024-03-02 10:00,007,Billing\n2024-03-01 10:00,web,Support\n"


@pytest.fixture
def read(tmp_path):
    def read(content, *, skip=False, kind="classification_shortcut", **columns):
        (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        wanted = TraceColumns(**{"decision": "team", "time": "time"} | columns)
        with read_traces(tmp_path / "t.csv", wanted, TraceOptions("route", "desk", kind, skip)) as file:
            arrivals, by_id = list(file.arrivals()), [(node, trace.id) for node, _, trace in file.by_id()]
        assert by_id == sorted(set(by_id))
        traces = [one.what for one in arrivals if isinstance(one.what, Trace)]
        return SimpleNamespace(file=file, arrivals=arrivals, traces=traces, ids=[trace.id for trace in traces])

    return read


def test_traces_come_in_time_order_with_their_own_spelling(read):
    found = [(trace.attributes, trace.decision, trace.pending) for trace in read(PLAIN).traces]
    assert found == [({"queue": "web"}, "Support", False), ({"queue": "007"}, "Billing", False)]


def test_blanks_mean_missing_undecided_or_pending(read):
    rows = ["2024-03-01,?,A,a", "2024-03-02,NA,INF,?", "2024-03-03,,B,", "2024-03-04,x,?,a", ",x,,a"]
    got = read("\n".join(["time,queue,team,final", *rows]), outcome="final")
    assert [(trace.attributes, trace.decision, trace.outcome, trace.pending) for trace in got.traces] == [
        ({}, "A", "a", False),
        ({"queue": "NA"}, "INF", None, True),
        ({}, "B", None, True),
    ]
    assert (got.file.traces, got.file.undecided, got.file.pending, got.file.skipped) == (3, 2, 2, 0)


@pytest.mark.parametrize(
    "saved",
    [
        "Export\n\n Team ;TIME;Queue\r\nbilling;2 Mar 2024 10:00;007\r\n;;\r\nSupport;1709287200;WEB\r\n".encode(
            "utf-16"
        ),
        "\n".join(
            json.dumps({"time": f"2024-03-0{day}T12:00+02:00", "team": team, "queue": queue, "note": None})
            for day, team, queue in ((1, "Support", "web"), (2, "Billing", "007"))
        ),
    ],
)
def test_another_dialect_has_the_same_ids(read, saved):
    assert read(saved).ids == read(PLAIN).ids


def test_a_file_that_has_grown_keeps_its_ids_and_identical_rows_are_told_apart(read):
    before = read("time,team,final\n" + "2024-03-01,A,\n" * 11, outcome="final").ids
    after = read("time,team,final\n2024-02-01,A,A\n" + "2024-03-01,A,B\n" * 12, outcome="final").ids
    assert len(set(after)) == 13
    assert after[1:12] == before


def test_nodes_take_turns_day_by_day_and_outcomes_come_when_they_were_known(read):
    got = read(
        "n,who,time,team,final,closed\n"
        "1,b,2024-03-01 09:00,A,B,2024-03-02 08:00\n2,a,2024-03-01 10:00,A,A,?\n"
        "3,b,2024-03-02 09:00,A,,\n4,a,2024-03-03 09:00,A,C,2024-01-01 00:00\n",
        id="n",
        node="who",
        outcome="final",
        outcome_time="closed",
    )
    order = [(one.node, getattr(one.what, "id", one.what)) for one in got.arrivals]
    late = [("b", ("1", "B")), ("a", "4"), ("a", ("4", "C")), ("a", ("2", "A"))]
    assert order == [("a", "2"), ("b", "1"), ("b", "3"), *late]
    assert all(trace.pending and trace.outcome is None and not trace.attributes for trace in got.traces)


def test_rows_of_one_id_are_one_trace(read):
    got = read("n,time,team,final\n7,2024-03-01,A,\n7.0,2024-03-02,a,B\n", id="n", outcome="final")
    assert ([(trace.id, trace.outcome) for trace in got.traces], got.file.merged) == ([("7", "B")], 1)


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("1969-12-31,x,A", "between the years 1970"),
        ("2924-03-01,x,A", "too far ahead"),
        (",x,A", "the time is empty"),
        ("(UTC),,", "not a date and time"),
        ("2024-03-03,x,#REF!", "not a usable value"),
        (f"2024-03-03,{'x' * 1_001},A", "the limit is 1,000"),
    ],
)
def test_a_bad_row_is_named_or_skipped(read, row, said):
    with pytest.raises(Refused, match=f"line 4.*{said}"):
        read(PLAIN + row)
    got = read(PLAIN + row, skip=True)
    assert (got.ids, got.file.skipped) == (read(PLAIN).ids, 1)


@pytest.mark.parametrize(
    ("content", "columns", "said"),
    [
        ("n,time,team\n1,2024-03-01,A\n1,2024-03-01,B\n", {"id": "n"}, "lines 2 and 3.*'A' and 'B'"),
        (PLAIN, {"features": ["queue", "Team"]}, "'team' cannot be a feature"),
        (PLAIN, {"features": ["queu"]}, "did you mean 'queue'"),
        (PLAIN, {"outcome_time": "time"}, "needs --outcome"),
        ("time,team\n2024-03-01,?\n", {}, "no decisions"),
        ("time,team\n1/2/2024,A\n", {}, "--date-order"),
        ("time,team" + "".join(f",f{n}" for n in range(65)) + "\n2024-03-01,A" + ",x" * 65, {}, "limit of 64"),
    ],
)
def test_what_skipping_cannot_cure_is_refused(read, content, columns, said):
    with pytest.raises(Refused, match=said):
        read(content, skip=True, **columns)


def test_a_file_larger_than_the_buffers_reads_the_same(read, monkeypatch):
    content = "time,queue,team\n" + "".join(f"2024-03-{n * 7 % 28 + 1:02},q{n % 3},t{n % 2}\n" for n in range(400))
    whole = read(content).traces
    monkeypatch.setattr(decoding, "BLOCK_CHARS", 1_500)
    monkeypatch.setattr(frames, "HELD_ROWS", 200)
    assert read(content).traces == whole
    assert [trace.time for trace in whole] == sorted(trace.time for trace in whole)
