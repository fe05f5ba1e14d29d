from types import SimpleNamespace

import pytest

from bardo_contracts.errors import Refused
from bardo_files.observations import read_observations


@pytest.fixture
def observe(save):
    def observe(text, required=("class",), **options):
        with read_observations(save(text), required=required, **options) as found:
            rows = list(found)
            assert rows == list(found)
        return SimpleNamespace(**vars(found), times=[row[0] for row in rows], cells=[row[1] for row in rows])

    return observe


def test_a_feature_is_a_number_only_if_its_whole_column_is(observe):
    found = observe(";Size;Code;Mixed;Class\n0;1,5;007;1;Up\n1;2;7;2,0;1,0\n2;3;8;X;TRUE\n")
    assert found.features == ["size", "code", "mixed"]
    assert found.cells == [
        {"class": "up", "size": 1.5, "code": "007", "mixed": "1"},
        {"class": "1", "size": 2.0, "code": "7", "mixed": "2"},
        {"class": "1", "size": 3.0, "code": "8", "mixed": "x"},
    ]
    assert found.times == [None] * 3
    assert "line 4 holds 'X'" in found.notes[-1]


def test_missing_values_are_none(observe):
    found = observe("a,b,class\n1,x,NA\n?,NA,?\nNaN,,\n,none,y\n")
    assert [list(row.values()) for row in found.cells] == [
        ["na", 1.0, "x"],
        [None, None, None],
        [None, None, None],
        ["y", None, "none"],
    ]


@pytest.mark.usefixtures("small_buffers")
def test_rows_are_sorted_by_time_and_ties_keep_their_order(observe):
    text = "At,n,class\n" + "".join(f"2024-01-{9 - n % 9:02},{n},a\n" for n in range(500))
    found = observe(text, time="at")
    assert [row["n"] for row in found.cells] == sorted(range(500), key=lambda n: -(n % 9))
    assert (found.rows, found.features, found.times[0]) == (500, ["n"], 1704067200)


def test_cells_are_keyed_by_the_names_that_the_caller_gave(observe):
    found = observe("close price,gas\n,1\n2.5,2\n", ["Close Price"], numeric=["Close Price"], features=["GAS"])
    assert found.cells == [{"Close Price": None, "GAS": 1.0}, {"Close Price": 2.5, "GAS": 2.0}]


@pytest.mark.parametrize(("row", "column"), [("high,1", "price"), ("NaN,1", "price"), ("1,inf", "gas"), ("1", "gas")])
def test_a_bad_row_is_refused_by_name_or_skipped_and_counted(observe, row, column):
    text, options = f"price,gas\n1,1\n{row}\n", {"required": ["price"], "numeric": ["price"]}
    with pytest.raises(Refused, match=f"line 3, column '{column}'"):
        observe(text, **options)
    found = observe(text, skip_bad_rows=True, **options)
    assert (found.rows, found.skipped, found.cells) == (1, 1, [{"price": 1.0, "gas": 1.0}])


def test_a_missing_column_is_refused_with_the_nearest_name(observe):
    with pytest.raises(Refused, match="did you mean 'classes'"):
        observe("a,classes\n1,2\n")


def test_the_answer_cannot_be_a_feature(observe):
    with pytest.raises(Refused, match="give the answer away"):
        observe("a,class\n1,2\n", features=["a", "CLASS"])
