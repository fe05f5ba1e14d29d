import tempfile

import pytest

from bardo_contracts.errors import Refused
from bardo_files.predictions import LogOptions, read_log

PAIRS = "tick,predicted,actual\n"


def test_labels_come_out_in_one_spelling(read):
    log = read(PAIRS + "1,Up, up\n2,1,1.0\n3,TRUE,true\n4,007,7\n5,5%,(1)\n")
    assert log.column("predicted") == ["up", "1", "1", "007", "5%"]
    assert log.column("actual") == ["up", "1", "1", "7", "(1)"]


def test_a_decimal_comma_does_not_change_a_label(read):
    log = read("tick;predicted;actual\n1;1,0;1\n2;up;up\n")
    assert log.column("predicted") == log.column("actual") == ["1", "up"]


def test_golem_ids_stay_text(read):
    names = ["007", "7", "eu.west/bot 1", "*", ">", "../x", "交易员", "Bot", "bot"]
    log = read("golem,tick,score\n" + "".join(f"{name},1,1\n" for name in names))
    assert [golem.id for golem in log.golems] == sorted(names)


def test_a_log_without_golems_takes_the_option_or_the_name_of_its_file(read):
    assert list(read("score\n1\n", name="eu.bot.CSV.gz").ticks) == ["eu.bot"]
    assert list(read("score\n1\n", golem="x").ticks) == ["x"]


def test_versions_are_golems_of_one_lineage_in_the_order_they_began(read):
    log = read("golem,version,tick,score\na,10,7,1\na,9,5,1\na,9,6,1\n")
    assert [(g.id, g.lineage, g.version, g.rows) for g in log.golems] == [
        ("a@9", "a", "9", 2),
        ("a@10", "a", "10", 1),
    ]
    log = read("golem,version,tick,timestamp,score\na,new,1,2024-02-01,1\na,old,9,2024-01-01,1\n")
    assert list(log.ticks) == ["a@old", "a@new"]


def test_two_golems_never_share_an_id(refusal):
    assert "line 3: two golems would both be 'a@1'" in refusal("golem,version,score\na@1,,1\na,1,1\n")


def test_whole_ticks_give_the_order_and_padded_ones_stay_text(read):
    log = read("tick,score,balance\n10,1,5\n007,1,3\n9.0,1,4\n-1,1,\n1e+05,1,6\n7,1,2\n")
    assert log.column("tick") == [-1, 7, "007", 9, 10, 100_000]
    assert log.golems[0].first_balance == 2


def test_other_ticks_are_ordered_by_time_and_then_by_row(read):
    text = "tick,timestamp,score\nz,2024-01-02,1\n1,2024-01-02,1\n1e234567,2024-01-01,1\n"
    assert read(text).column("tick") == ["1e234567", "z", 1]
    assert read("tick,score\nb,1\na,1\n").column("tick") == ["b", "a"]


def test_rows_without_ids_are_known_by_content_and_not_by_dialect(read):
    ticks = read("score,day\n0.5,x\n0.5,y\n").column("tick")
    assert len(set(ticks)) == 2
    assert read("Title\n\nDAY;Score\r\nx;0,50\r\n\r\ny;50%".encode("utf-16")).column("tick") == ticks
    assert read('{"score": 0.5, "day": "x"}\n{"score": 0.5, "day": "y"}').column("tick") == ticks
    assert not set(ticks) & set(read("score,day\n0.5,x\n0.5,z\n").column("tick"))


def test_a_blank_prediction_is_a_miss_and_a_blank_outcome_is_pending(read):
    log = read(PAIRS + "1,,a\n2,a,\n")
    assert log.ticks["bot"] == [{"tick": 1, "predicted": "", "actual": "a"}, {"tick": 2, "predicted": "a"}]


def test_a_missing_column_or_key_is_not_reported(read):
    assert read("tick,actual\n1,a\n").ticks["bot"] == [{"tick": 1, "actual": "a"}]
    assert read("tick,predicted\n1,a\n").ticks["bot"] == [{"tick": 1, "predicted": "a"}]
    log = read(
        '{"tick": 1, "actual": {"x": 1}}\n'
        '{"tick": 2, "actual": {"x": 1}, "predicted": null}\n'
        '{"tick": 3, "actual": null, "predicted": {"x": true}}\n'
    )
    assert log.golems[0].dimensions == ["x"]
    assert log.column("predicted_x") == [None, "", "1"]


def test_rows_of_one_tick_fill_each_other(read):
    log = read(PAIRS + "1,,b\n2,a,a\n1,a,\n2,A,a\n")
    assert (log.column("predicted"), log.column("actual")) == (["a", "a"], ["b", "a"])
    assert (log.rows, log.merged, log.golems[0].rows) == (4, 2, 2)


def test_a_conflict_names_both_lines_and_is_never_skipped(read):
    with pytest.raises(Refused, match=r"line 4 and .*line 5: for golem 'bot', tick 1 .*'a'.*'b'") as caught:
        read(PAIRS + "1,a,\n2,a,a\n1,a,a\n1,a,b\n", skip_bad_rows=True)
    assert caught.value.code == "conflict"


def test_a_conflict_without_ticks_names_the_instant(refusal):
    assert "'2024-01-01T00:00:00Z'" in refusal(
        "timestamp,predicted\n2024-01-01,a\n", outcomes="timestamp,actual\n2024-01-01,a\n2024-01-01,b\n"
    )


@pytest.mark.parametrize(
    ("row", "column"),
    [
        ("2,inf,a", "predicted"),
        ("2,a,1e999", "actual"),
        ("2,a," + "ß" * 600, "actual"),
        ("inf,a,a", "tick"),
        ("1e999,a,a", "tick"),
        (",a,a", "tick"),
        ("2,a", "actual"),
    ],
)
def test_a_bad_row_is_refused_by_name_or_skipped_and_counted(read, refusal, row, column):
    text = f"{PAIRS}1,a,a\n{row}\n3,a,a\n"
    assert f"bot.csv, line 3, column '{column}'" in refusal(text)
    log = read(text, skip_bad_rows=True)
    assert (log.rows, log.skipped, log.column("tick")) == (2, 1, [1, 3])
    assert "line 3" in log.said


def test_a_file_of_bad_rows_alone_is_refused(refusal):
    assert "no good rows" in refusal("score\nx\n", skip_bad_rows=True)


def test_fractions_make_numbers_but_seven_point_zero_does_not(read):
    assert read(PAIRS + "1,7.0,7.0\n").golems[0].kind == "labels"
    log = read('tick,predicted,actual,baseline\n1,7,"1,200.5",0\n2,,0,\n')
    assert log.golems[0].kind == "numbers"
    assert log.ticks["bot"] == [
        {"tick": 1, "predicted": 7.0, "actual": 1200.5, "baseline": 0.0},
        {"tick": 2, "predicted": "", "actual": 0.0},
    ]


def test_the_kind_is_that_of_the_file_unless_it_mixes_kinds(read):
    text = "golem,tick,predicted,actual,score,pnl\na,1,1,2,,\nb,1,1.5,2,,\n"
    assert [golem.kind for golem in read(text).golems] == ["numbers", "numbers"]
    log = read(text + "c,1,up,up,,\nd,1,,,0.5,3\ne,1,,,,3\n")
    assert [golem.kind for golem in log.golems] == ["labels", "numbers", "labels", "score", "pnl"]
    assert log.ticks["d"] == [{"tick": 1, "score": 0.5}]
    assert "ignored 'pnl'" in log.said


def test_a_column_that_is_not_scored_may_hold_anything(read, refusal):
    text = "tick,predicted,actual,score\n1,a,a,87\n"
    assert "ignored 'score'" in read(text).said
    assert "line 2, column 'score': '87'" in refusal(text, kind="score")


def test_the_kind_of_a_golem_that_exists_wins(read, refusal):
    text = "tick,actual\n1,7\n"
    assert read(text, known={"bot": "numbers"}.get, kind="labels").column("actual") == [7.0]
    assert read("tick,actual\n1,7.50\n", kind="labels").column("actual") == ["7.5"]
    assert "has no pnl column" in refusal(text, known={"bot": "pnl"}.get)


def test_a_missing_mark_among_numbers_is_no_prediction_and_a_word_is_announced(read):
    text = PAIRS + "1,1.5,2\n2,n/a,2\n"
    assert read(text).column("predicted") == [1.5, ""]
    assert "line 3 holds 'high'" in read(text.replace("n/a", "high")).said


def test_one_golem_cannot_report_both_labels_and_measurements(refusal):
    assert "two golems" in refusal("predicted_a,actual_a,predicted_b,actual_b\nup,up,1.5,2\n")


def test_each_golem_has_the_dimensions_that_it_uses(read):
    log = read("golem,tick,Predicted X,actual_x,predicted_y,actual_y\na,1,u,u,,\nb,1,u,u,,d\n")
    assert [golem.dimensions for golem in log.golems] == [["x"], ["x", "y"]]
    assert log.ticks["a"] == [{"tick": 1, "predicted_x": "u", "actual_x": "u"}]


def test_a_lone_column_beside_a_plain_prediction_is_no_dimension(read):
    log = read("tick,predicted,actual,predicted_at\n1,a,a,noon\n")
    assert log.golems[0].dimensions == ["outcome"]
    assert "'predicted_at'" in log.said


def test_predictions_that_no_outcome_can_meet_are_refused(refusal):
    assert "Pair each" in refusal("predicted,actual_price\n1,1\n")


def test_other_names_are_mapped(read, refusal):
    text = "ID,Y Pred,y_true,predicted\n1,a,b,c\n"
    log = read(text, columns={"tick": "id", "predicted": "y pred", "actual": "y_true"})
    assert log.ticks["bot"] == [{"tick": 1, "predicted": "a", "actual": "b"}]
    assert log.reading["predicted"] == "column 'Y Pred'"
    assert "did you mean 'y_true'" in refusal(text, columns={"actual": "ytrue"})
    assert "did you mean actual" in refusal(text, columns={"actul": "y_true"})
    assert "--column" in refusal("id,guess\n1,a\n")


def test_batches_are_bounded_and_repeatable_and_leave_nothing_behind(save, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    path = save(PAIRS + "".join(f"{tick},a,b\n" for tick in range(12_000)))
    with read_log(path, LogOptions()) as log:
        batches = list(log.batches(log.golems[0]))
        assert batches == list(log.batches(log.golems[0]))
    assert [len(batch.tick) for batch in batches] == [10_000, 2_000]
    assert [tick for batch in batches for tick in batch.tick] == list(range(12_000))
    assert not list(tmp_path.iterdir())
