import contextlib
import csv
import io
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bardo_contracts.errors import Refused
from bardo_contracts.values import checked_id, label, tick_id

quick = settings(derandomize=True, max_examples=120, deadline=None, database=None)

NAMES = ["golem", "version", "tick", "timestamp", "predicted", "actual", "baseline", "score", "pnl", "regime"]
ODD = ["", "1", "2", "007", "1.5", "1,5", "1,234", "-0", "NaN", "1e999", "1e101", "9" * 30, "n/a", "Up", "İß"]
ODD += ["1/4/1999", "13/4/1999", "2024-01-01T10:00Z", "45365", "5%", "(3)", "a\nb", '"', "\x00", "²", "Total"]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@settings(quick, max_examples=80)
@given(st.data(), st.lists(st.sampled_from(NAMES), min_size=2, max_size=6, unique=True), st.booleans())
def test_any_table_is_refused_or_gives_ticks_that_need_no_more_cleaning(read, data, names, skip):
    cells = st.lists(st.sampled_from(ODD) | st.text(max_size=3), min_size=len(names), max_size=len(names))
    text = as_csv([names, *data.draw(st.lists(cells, min_size=1, max_size=6))])
    try:
        log = read(text, skip_bad_rows=skip)
    except Refused:
        return
    assert log.rows == log.merged + sum(golem.rows for golem in log.golems)
    for golem, rows in log.ticks.items():
        assert checked_id(golem) == golem
        assert len({row["tick"] for row in rows}) == len(rows)
        for row in rows:
            assert tick_id(row["tick"]) == row["tick"]
            assert all(label(cell) == cell for name, cell in row.items() if name != "tick" and cell == str(cell))


@quick
@given(
    st.sampled_from([b"", b"tick,score\n", b'{"score": 1}\n', b"\xff\xfe", b"\x1f\x8b"]),
    st.binary(max_size=60),
)
def test_any_bytes_are_read_or_refused(read, start, rest):
    with contextlib.suppress(Refused):
        read(start + rest)


@settings(quick, max_examples=30)
@given(st.lists(st.from_regex(r"-?(0|[1-9][0-9]{0,5})(\.[0-9]{1,4})?", fullmatch=True), min_size=1, max_size=9))
def test_a_column_of_measurements_has_the_labels_of_its_cells(read, cells):
    cells = [*(f"{n}.50" for n in range(150)), "-0.0", "100", *cells]
    log = read("predicted\n" + "\n".join(cells), kind="labels")
    assert log.column("predicted") == [label(cell) for cell in cells]


@pytest.mark.usefixtures("small_buffers")
@pytest.mark.parametrize("prefix", ["", "id-"])
@pytest.mark.parametrize("seed", range(2))
def test_the_order_of_rows_and_the_dialect_do_not_change_the_result(read, seed, prefix):
    chance = random.Random(seed)
    expected, rows = {}, []
    for golem in "abc":
        expected[golem] = []
        for n in range(150):
            tick, time = f"{prefix}{n}", 1_700_000_000 + n
            predicted, actual = chance.choices(["up", "a,b", "é"], k=2)
            expected[golem].append({"tick": tick_id(tick), "time": time, "predicted": predicted, "actual": actual})
            whole = [golem, tick, time, predicted, actual]
            halves = [[golem, tick, time, predicted, ""], [golem, tick, time, "", actual]]
            rows += chance.choice([[whole], [whole, whole], halves])
    chance.shuffle(rows)
    header = ["golem", "tick", "timestamp", "predicted", "actual"]
    log = read(as_csv([header, *rows], delimiter=",\t"[seed]))
    assert log.ticks == expected
    assert (log.rows, log.merged) == (len(rows), len(rows) - 450)
