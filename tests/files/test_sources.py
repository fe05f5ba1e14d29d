import gzip
import io
import json
import zipfile
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import openpyxl
import polars as pl
import pytest

from bardo_files import limits
from bardo_files.sources import Frame

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC)
TYPED = pl.DataFrame(
    {
        "golem": pl.Series(["a", "a"], dtype=pl.Categorical),
        "tick": pl.Series([2, 1], dtype=pl.UInt8),
        "timestamp": [NOON.astimezone(ZoneInfo("Asia/Tokyo"))] * 2,
        "predicted": [{"tags": ["y", "X"], "spam": True}, {"tags": None, "spam": False}],
        "actual_tags": [["x", "y"], ["x"]],
        "actual_spam": [1.0, float("nan")],
        "confidence": pl.Series([0.1, None], dtype=pl.Float32),
        "balance": [Decimal("1.234"), None],
        "latency": [timedelta(seconds=1), None],
        "picture": [b"\xff", b""],
    }
)
TICKS = [
    {"tick": 1, "time": NOON.timestamp(), "predicted_tags": "", "actual_tags": "x", "predicted_spam": "0"},
    {"tick": 2, "time": NOON.timestamp(), "confidence": 0.1, "balance": 1.234}
    | {"predicted_tags": '["x", "y"]', "actual_tags": '["x", "y"]', "predicted_spam": "1", "actual_spam": "1"},
]


def written(write, **options):
    write(file := io.BytesIO(), **options)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return written(book.save)


SOURCES = {
    "frame": lambda: Frame("f", TYPED),
    "lazy frame": lambda: Frame("f", TYPED.lazy()),
    "parts": lambda: Frame("f", iter([TYPED[1:].drop("confidence"), TYPED[:1]])),
    "Parquet": lambda: written(TYPED.write_parquet),
    "Arrow": lambda: written(TYPED.write_ipc, compression="zstd"),
    "Arrow stream": lambda: written(TYPED.write_ipc_stream),
}


@pytest.mark.parametrize("form", SOURCES)
def test_typed_columns_mean_what_their_text_would(read, form):
    assert read(SOURCES[form]()).ticks == {"a": TICKS}


def test_a_bad_value_in_a_frame_is_named_by_its_row(refusal):
    assert "runs, row 2, column 'score': '7.0'" in refusal(Frame("runs", pl.DataFrame({"score": [0.5, 7]})))


def test_a_frame_may_have_any_names_but_needs_some(read, refusal):
    assert read(Frame("f", pl.DataFrame({"^a$": [1], "*": [1], "score": [1]}))).column("score") == [1]
    assert "f is empty" in refusal(Frame("f", iter([])))


def test_rows_without_ids_have_the_same_ones_in_any_format(read):
    frame = pl.DataFrame({"score": [0.5, 1.0], "size": [1.0, 2.5], "who": ["x", "y"]})
    forms = [written(frame.write_parquet), frame.write_ndjson(), frame.write_json(), Frame("bot", frame)]
    assert [read(form).ticks for form in forms] == [read(frame.write_csv()).ticks] * 4


def test_a_sheet_is_read_like_its_csv(read, refusal):
    rows = [["Report"], [], ["Tick", "Timestamp", "Score"], [1, NOON.replace(tzinfo=None), 0.1234567890123], [2]]
    book = workbook(Runs=rows, Other=[["tick", "score"], [1, "#DIV/0!"]])
    log = read(book)
    assert log.ticks["bot"] == [{"tick": 1, "time": NOON.timestamp(), "score": 0.1234567890123}, {"tick": 2}]
    assert "--sheet names" in log.said
    assert "row 2, column 'score': '#DIV/0!'" in refusal(book, sheet="other")
    assert "no sheet 'x'. It has 'Sheet', 'Runs', 'Other'" in refusal(book, sheet="x")


def test_a_folder_or_a_pattern_is_one_log(read, refusal, tmp_path):
    (folder := tmp_path / "bot").mkdir()
    (folder / "day-10.csv").write_text("actual;tick\nup;b\nup;c\n")
    (folder / "day-9.jsonl").write_text('{"tick": "b", "predicted": "up"}\n{"tick": "a", "predicted": "up"}')
    (folder / "_SUCCESS").touch()
    (folder / "part-0.csv").touch()
    (folder / "README.md").write_text("Not a log")
    log = read(folder)
    assert (list(log.ticks), log.column("tick"), log.column("actual")) == (["bot"], [*"bac"], ["up", None, "up"])
    assert read(folder / "day-*", golem="bot").ticks == log.ticks
    assert list(read([folder / "day-10.csv", folder / "day-9.jsonl"]).ticks) == ["day-10", "day-9"]
    assert "no file matches" in refusal(folder / "*.tsv")
    (folder / "day-11.csv").write_text("tick,actual\nb,down\n")
    assert "day-10.csv, line 2 and" in refusal(folder)


def test_the_folders_of_a_partitioned_table_give_their_columns(read, tmp_path):
    for golem in ("a", "b%20c"):
        (tmp_path / f"golem={golem}").mkdir()
        pl.DataFrame({"tick": [1], "score": [1]}).write_parquet(tmp_path / f"golem={golem}" / "part-0.parquet")
    assert list(read(tmp_path).ticks) == ["a", "b c"]


@pytest.mark.usefixtures("small_buffers")
def test_an_array_is_read_across_blocks_and_names_its_lines(read, refusal):
    rows = [{"tick": n, "score": 1, "note": "]}, {"} for n in range(300)]
    assert read(json.dumps(rows)).column("tick") == list(range(300))
    assert "line 1502, column 'score'" in refusal(json.dumps([*rows, {"tick": 300, "score": 2}], indent=1))


def test_what_unpacks_to_far_more_than_its_size_is_refused(refusal, monkeypatch):
    monkeypatch.setattr(limits, "ANY_PACKING_BYTES", 1_000_000)
    with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 5_000_000)
    long = pl.DataFrame({"score": ["1" * 5_000_000]})
    many = pl.select(score=pl.repeat(1, 1_000_000))
    bombs = [
        gzip.compress(b"score\n" + b"1\n" * 2_000_000),
        zipped.getvalue(),
        written(long.write_ipc, compression="zstd"),
    ]
    for bomb in (*bombs, written(long.write_parquet, statistics=False), written(many.write_parquet)):
        assert "limit of 200 times its size" in refusal(bomb)


@pytest.mark.parametrize("form", ["Parquet", "Arrow", "Arrow stream"])
def test_a_file_that_was_cut_off_is_refused(refusal, form):
    assert f"as {form}" in refusal(SOURCES[form]()[:-150])


def test_a_database_without_a_query_is_told_of_the_option(refusal):
    assert "--query" in refusal(b"SQLite format 3\0" + bytes(100))


@pytest.mark.parametrize("column", [["a", "b"], {"0": "a", "1": "b"}])
def test_a_table_in_one_json_object_is_not_taken_for_one_row(refusal, column):
    assert "orient='records'" in refusal(json.dumps({"predicted": column, "actual": column}))


def test_a_folder_does_not_pass_over_data_that_cannot_be_read(refusal, save):
    folder = save("tick,score\n1,1\n").parent
    (folder / "more.csv.zst").write_bytes(b"\x28\xb5\x2f\xfd")
    assert "more.csv.zst is packed with zstd" in refusal(folder)


def test_a_workbooks_numbers_keep_their_value_beside_text_with_decimal_commas(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["tick", "predicted", "actual"], [1, 1.234, "1,5"], [2, 2.345, "2,5"]):
        book.active.append(row)
    book.save(path := tmp_path / "bot.xlsx")
    for decimal in (None, ","):
        log = read(path, decimal=decimal)
        assert (log.column("predicted"), log.column("actual")) == ([1.234, 2.345], [1.5, 2.5])
