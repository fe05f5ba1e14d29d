import json

import pytest


def test_segments_and_weights_are_read(read):
    log = read("tick,predicted,actual,Segment,Country,weight\n1,1.5,2,EU,DE,2.5\n2,1,2,NA,NaN,", segments=["country"])
    assert [log.column(name) for name in ("segment", "country", "weight")] == [["eu", "na"], ["de", None], [2.5, None]]
    assert log.reading["segment country"] == "column 'Country'"
    assert not log.said


def test_costs_are_read(read):
    assert read("tick,score,Cost\n1,1,$0.25\n2,1,n/a\n3,1,2e-05").column("cost") == [0.25, None, 2e-05]
    assert read("tick,score,usd\n1,1,3", columns={"cost": "usd"}).column("cost") == [3]


def test_any_column_can_be_a_segment(read):
    text = "tick,score,regime,weight,format\n1,0.5,calm,heavy,pdf"
    log = read(text, segments=["regime", "weight", "format"])
    assert log.ticks["bot"] == [{"tick": 1, "score": 0.5, "regime": "calm", "weight": "heavy", "format": "pdf"}]
    assert log.reading["format"] == "text separated by commas"


@pytest.mark.parametrize("golem", ["", "golem,"])
def test_segments_and_weights_may_be_in_either_file(read, golem):
    own = golem and "bot,"
    outcomes = f"{golem}tick,actual,plan,weight,segment\n{own}1,a,pro,3,us"
    log = read(f"{golem}tick,predicted,segment\n{own}1,a,eu", outcomes=outcomes, segments=["plan"])
    assert log.ticks["bot"] == [
        {"tick": 1, "predicted": "a", "actual": "a", "segment": "eu", "plan": "pro", "weight": 3}
    ]


def test_named_scores_alone_make_a_score_log(read):
    log = read("tick,score_help,score_safety,score_reason\n1,0.5,100%,too long\n2,,0,rude")
    assert log.golems[0].kind == "score"
    assert (log.column("score_help"), log.column("score_safety")) == ([0.5, None], [1, 0])
    assert "ignored the column 'score_reason'" in log.said


def test_json_may_nest_scores_and_segments(read):
    log = read(json.dumps({"tick": 1, "score": {"help": 0.5}, "segment": {"country": "de"}, "segment_id": 7}))
    assert log.ticks["bot"] == [{"tick": 1, "score_help": 0.5, "country": "de"}]


def test_a_blank_score_beside_named_ones_is_pending(read):
    log = read("tick,score,score_help\n1,0.2,0.9\n2,,0.9")
    assert log.ticks["bot"] == [{"tick": 1, "score": 0.2, "score_help": 0.9}, {"tick": 2}]


@pytest.mark.parametrize(
    ("names", "cells", "options"),
    [
        ("weight", ["1", "heavy"], {}),
        ("weight", ["1", "-2"], {}),
        ("weight", ["70", "82"], {"columns": {"weight": ""}}),
        ("weight,weight", ["1,2", "1,2"], {}),
        ("cost", ["1", "high"], {}),
        ("cost", ["1", "-2"], {}),
        ("segment", ["eu", "x" * 201], {}),
        ("score_outcome", ["0.5", "0.7"], {}),
        ("score_x", ["0.5", "700"], {}),
        ("segment,weight", ["eu,1", "us,2"], {"classic": True}),
    ],
)
def test_a_column_that_holds_something_else_is_ignored(read, names, cells, options):
    log = read(f"tick,predicted,actual,{names}\n2,a,a,{cells[0]}\n1,a,b,{cells[1]}", **options)
    assert log.ticks == read("tick,predicted,actual\n2,a,a\n1,a,b").ticks
    assert "ignored" in log.said
    assert not {*names.split(",")} & {*log.reading}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("tick,score,w\n1,1,-2", {"columns": {"weight": "w"}}, "line 2, column 'w': '-2' is not between 0 and"),
        ("tick,score_a\n1,1\n2,4", {}, "line 3, column 'score_a': '4' is not between 0 and 1"),
        ("tick,score_a\n1,80", {}, "write 80% or 0.8"),
        ("tick,score,country\n1,1,de", {"segments": ["contry"]}, "did you mean 'country'"),
        ("score,a,b,c,d,e,f,g,h,i\n" + "1," * 9 + "1", {"segments": [*"abcdefghi"]}, "at most 8 segment columns"),
        (",".join(f"score_{i}" for i in range(17)) + "\n" + "1," * 16 + "1", {}, "17 scores; the limit is 16"),
    ],
)
def test_what_was_asked_for_or_is_needed_must_be_good(refusal, text, options, cause):
    assert cause in refusal(text, **options)


def test_rows_keep_their_ids_whether_or_not_the_extras_are_read(read):
    text = "score,segment,weight,score_x,plan\n0.5,EU,2.50,1,pro"
    ids = [read(text, **options).column("tick") for options in ({"classic": True}, {}, {"segments": ["plan"]})]
    assert ids[0] == ids[1] == ids[2]
