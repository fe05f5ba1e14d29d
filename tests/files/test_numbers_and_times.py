from datetime import UTC, datetime

import pytest


def column(name, cells, separator="\t"):
    """A log with these cells in one column, beside a tick and a score."""
    rows = [("tick", "score", name), *((str(tick), "1", cell) for tick, cell in enumerate(cells))]
    return "".join(separator.join(row) + "\n" for row in rows)


def utc(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("1,234,567", 1234567),
        ("12,34,567", 1234567),
        ("0,123", 0.123),
        ("1.234", 1.234),
        ("1,5E+3", 1500),
        ("(12.5)", -12.5),
        ("12.5-", -12.5),
        ("\u221212.5", -12.5),
        ("-$1,200.00", -1200),
        ("12,50 €", 12.5),
        ("1.1%", 0.011),
        ("\uff11\uff12", 12),
    ],
)
def test_numbers_are_read_as_people_write_them(read, cell, number):
    assert read(column("balance", [cell])).column("balance") == [number]


@pytest.mark.parametrize("cell", ["-inf", "1e999", "1e101", "#DIV/0!", "about 3", "1_000", "1,2,3", "--1"])
def test_a_bad_number_is_named_with_its_line_and_column(refusal, cell):
    assert f"line 3, column 'balance': {cell!r}" in refusal(column("balance", ["1", cell, "2"]))


def test_a_share_over_one_is_refused(refusal):
    assert "80%" in refusal(column("confidence", ["80"]))


@pytest.mark.usefixtures("small_buffers")
@pytest.mark.parametrize(("witness", "number"), [("0,5", 1234), ("0.5", 1.234)])
def test_the_decimal_mark_comes_from_the_whole_column(read, witness, number):
    cells = ["1.234", *["7"] * 900, witness]
    assert read(column("balance", cells, ";")).column("balance")[0] == number


@pytest.mark.parametrize(("cell", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)])
def test_an_unsettled_decimal_mark_is_asked_for_and_never_skipped(read, refusal, cell, point, comma):
    text = column("balance", ["1", cell], ";")
    assert "--decimal" in refusal(text, skip_bad_rows=True)
    assert read(text, decimal=".").column("balance") == [1, point]
    assert read(text, decimal=",").column("balance") == [1, comma]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-14T10:00Z",
        "2024-03-14T12:00+02:00",
        "2024-03-14 10:00:00",
        "2024-03-14t10:00:00.000z",
        "2024-03-14 05:00:00 -0500",
        "2024-03-14 10:00:00 UTC",
        "2024-03-14 11:00:00+01:00[Europe/Paris]",
        "2024-03-14 06:00 EDT",
        "20240314T100000Z",
        "20240314100000",
        "2024/3/14 10:00",
        "14.03.2024 10:00",
        "3/14/24 10:00 AM",
        "14-Mar-2024 10:00",
        "March 14th, 2024 at 10 am",
        "Thu, 14 Mar 2024 10:00:00 GMT",
        "Thu Mar 14 10:00:00 UTC 2024",
        "14/Mar/2024:10:00:00 +0000",
        "1710410400",
        "1710410400.0",
        "1.7104104e9",
        "1710410400000",
        "1710410400000000",
        "1710410400000000000",
        "45365.4166666667",
    ],
)
def test_equal_instants_are_one_tick(read, cell):
    log = read(f"timestamp\tscore\n{cell}\t1\n")
    assert log.ticks == {"bot": [{"tick": "2024-03-14T10:00:00Z", "score": 1, "time": utc(2024, 3, 14, 10)}]}
    assert log.latest_time == utc(2024, 3, 14, 10)


def test_a_fraction_of_a_second_is_the_same_in_every_spelling(read):
    cells = ["2024-03-14T10:00:00.123Z", "1710410400123", "1710410400.123", "14 March 2024 10:00:00,123"]
    for chosen in (cells, *([cell] for cell in cells)):
        assert set(read(column("timestamp", chosen)).column("time")) == {1710410400.123}


@pytest.mark.parametrize(
    "cell",
    ["1e999", "soon", "10:00Z", "2024-02-30", "13/13/2024", "0001-01-01", "2024-03-14 10:00 IST"],
)
def test_a_bad_time_is_named_with_its_line_and_column(refusal, cell):
    assert f"line 3, column 'timestamp': {cell!r}" in refusal(column("timestamp", ["2024-01-01", cell]))


@pytest.mark.usefixtures("small_buffers")
@pytest.mark.parametrize(("witness", "month", "day"), [("13/4/1999", 4, 1), ("4/13/1999", 1, 4)])
def test_day_and_month_order_comes_from_the_whole_column(read, witness, month, day):
    cells = [*["1/4/1999"] * 400, witness]
    assert read(column("timestamp", cells)).column("time")[0] == utc(1999, month, day)


@pytest.mark.parametrize("cells", [["1/4/1999"], ["13/4/1999", "4/13/1999"]])
def test_an_unsettled_date_order_is_asked_for_and_never_skipped(refusal, cells):
    assert "--date-order" in refusal(column("timestamp", cells), skip_bad_rows=True)


def test_the_date_order_may_be_given(read):
    assert read(column("timestamp", ["1/4/1999"]), date_order="mdy").column("time") == [utc(1999, 1, 4)]


def test_the_unit_of_small_numbers_is_announced(read):
    assert "seconds since 1970" in read(column("timestamp", ["5", "45365"])).said
    assert "spreadsheet" in read(column("timestamp", ["45365"])).said
