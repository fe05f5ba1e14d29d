import json

import pytest

from bardo_contracts.errors import Refused
from bardo_files.predictions import LogOptions, read_log
from bardo_operations.tasks import settle

PAIRS = "tick,predicted,actual\n"


@pytest.mark.parametrize("word", ["NULL", "\\N", "N/A", "None", "NaN", "#N/A", "\uff2e\uff21"])
def test_a_word_for_missing_is_no_outcome_and_is_blank_where_a_value_is_optional(read, word):
    assert read(f"{PAIRS}1,a,{word}\n2,a,a\n").column("actual") == [None, "a"]
    assert read(f"{PAIRS}1,1.5,{word}\n2,1,2\n").column("actual") == [None, 2.0]
    assert read(f"{PAIRS}1,a,{word}\n1,a,b\n").column("actual") == ["b"]
    header = "tick,score,timestamp,confidence,balance,regime,version,weight"
    assert read(f"{header}\n1{f',{word}' * 7}\n").ticks == {"bot": [{"tick": 1}]}


def test_a_word_for_missing_that_may_be_a_class_is_kept(read):
    assert read(f"{PAIRS}1,a,None\n2,none,NULL\n").column("actual") == ["none", None]
    assert read("tick,actual\n1,None\n", known={"bot": "labels"}.get).column("actual") == ["none"]


def test_equal_things_have_one_spelling(read):
    log = read(f"{PAIRS}1,Yes,1\n2,no,FALSE\n3,\uff23\uff41\uff54,cat\n4,\"['b', 'a']\",\"{{a,b}}\"\n")
    assert log.column("predicted") == log.column("actual") == ["1", "0", "cat", '["a", "b"]']
    assert read(json.dumps({"predicted": ["b", 2, "b"]})).column("predicted") == ['["2", "b"]']


def test_pass_and_fail_are_scores(read):
    log = read("tick,score\n1,PASS\n2,failed\n3,true\n4,0.5\n5,Partial\n", labels={"partial": "0.5"})
    assert log.column("score") == [1, 0, 1, 0.5, 0.5]


def test_every_step_of_a_rating_is_mapped(read):
    log = read("tick,score\n1,1\n2,2\n3,3\n4,1.0\n", labels={"1": "0", "2": "0.5", "3": "1"})
    assert (log.column("score"), log.said) == ([0, 0.5, 1, 0], "")
    assert read("predicted,actual,score\n1,dog,1\n", labels={"1": "dog"}).column("predicted") == ["dog"]


def test_a_word_for_missing_on_both_sides_is_announced_as_a_class_and_can_be_blanked(read):
    text = f"{PAIRS}1,NULL,a\n2,a,NULL\n"
    assert "--label 'null='" in read(text).said
    assert read(text, labels={"null": ""}).ticks["bot"] == [
        {"tick": 1, "predicted": "", "actual": "a"},
        {"tick": 2, "predicted": "a"},
    ]


def test_rows_that_share_a_time_are_ticks_of_their_own(read):
    text = "timestamp,predicted,actual\n2024-01-02,a,a\n2024-01-01,b,\n2024-01-02,a,a\n2024-01-01,,b\n"
    log = read(text)
    assert log.column("tick") == ["2024-01-01T00:00:00Z", "2024-01-02T00:00:00Z", "2024-01-02T00:00:00Z#2"]
    assert log.column("actual") == ["b", "a", "a"]
    assert read(text + "2024-01-02,c,c\n").ticks["bot"][:3] == log.ticks["bot"]
    apart = read("timestamp,predicted\n2024-01-01,a\n2024-01-01,b\n", outcomes="timestamp,actual\n2024-01-01,a\n")
    assert apart.column("actual") == ["a", "a"]


def test_labels_that_never_meet_are_refused_until_they_are_mapped(save):
    path = save(PAIRS + "".join(f"{n},LABEL_{n % 2},{('cat', 'dog')[n % 2]}\n" for n in range(40)))
    both = r"predicts 'label_0', 'label_1', but its outcomes are 'cat', 'dog'.*--label"
    with read_log(path, LogOptions()) as log:
        with pytest.raises(Refused, match=both):
            settle(log, {}, None, {})
        assert settle(log, {}, "labels", {})["bot"].task == "labels"
    with read_log(path, LogOptions(labels={"LABEL_0": "Cat", "label_1": "dog", "label_2": "bird"})) as log:
        settle(log, {}, None, {})
        (ticks,) = log.batches(log.golems[0])
    assert ticks.predicted == ticks.actual
    assert log.notes == ["--label changed nothing for 'label_2': no cell holds it"]


def test_the_ids_of_rows_without_any_are_those_of_the_first_release(read):
    assert read("predicted,actual,score,day\nYes,NULL,pass,1.50\n").column("tick") == ["5f993c453565d79c-1"]


def test_labels_do_not_meet_in_a_word_for_missing_and_a_lone_label_gets_a_note(save):
    rows = "".join(f"{n},LABEL_{n % 2},{('cat', 'dog')[n % 2]}\n" for n in range(40))
    with read_log(save(f"{PAIRS}{rows}40,NULL,NULL\n"), LogOptions()) as log, pytest.raises(Refused, match="--label"):
        settle(log, {}, None, {})
    with read_log(save(PAIRS + rows.replace("LABEL_1", "LABEL_0")), LogOptions()) as log:
        settle(log, {}, None, {})
    assert "no predicted label is ever an outcome" in log.notes[0]
