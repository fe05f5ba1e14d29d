import gzip
import io
import sys
import tracemalloc
from pathlib import Path

import pytest

from bardo_contracts.errors import Refused
from bardo_files import golems
from bardo_files.predictions import LogOptions, read_log
from bardo_files.table import open_table

HEADER = "golem,tick,predicted,actual,confidence\n"
FIRST, SECOND = "zoë,1,up,down,0.8\n", "zoë,2,up,up,0.25\n"
CLEAN = HEADER + FIRST + SECOND
TICKS = {
    "zoë": [
        {"tick": 1, "predicted": "up", "actual": "down", "confidence": 0.8},
        {"tick": 2, "predicted": "up", "actual": "up", "confidence": 0.25},
    ]
}
JSON = (
    '{"golem": "zoë", "tick": 1, "predicted": "up", "actual": "down", "confidence": 0.8}\n'
    '{"Tick": "2", "golem": "zoë", "predicted": "UP", "actual": "up", "confidence": 25e-2}\n'
)
SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": 'Score, by golem\n"Golem","zoë"\n,,,,\n\n' + CLEAN,
    "empty rows": HEADER + "\n,,,,\n" + FIRST + "  \n" + SECOND + ",,\n\n",
    "joined files": HEADER + FIRST + "\ufeff" + HEADER.upper() + SECOND,
    "spaces": CLEAN.replace(",", " , ").replace("tick", "TICK"),
    "quotes": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "pandas index": f",{HEADER}0,{FIRST}1,{SECOND}",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "percentages": CLEAN.replace("0.8", "80%").replace("0.25", "25 %"),
    "Markdown": "".join(
        f"|{line.replace(',', '|')}|\n" for line in (HEADER + "---,---,---,---,---\n" + FIRST + SECOND).split()
    ),
    "JSON Lines": JSON,
    "JSON array": f"[{JSON.replace('}', '},', 1)}]".replace(", ", ",\n  "),
    "a long cell that is not used": CLEAN.replace("\n", ",note\n", 1)
    .replace("8\n", "8,\n")
    .replace("25\n", "25," + "x" * 2_000_000),
    "JSON Lines with a comment": "// from the bot\n" + JSON,
}


@pytest.mark.parametrize("content", SAVED.values(), ids=list(SAVED))
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    assert read(content).ticks == TICKS


def test_a_guessed_encoding_and_skipped_titles_are_announced(read):
    log = read(("Report\n" + CLEAN).encode("cp1252"))
    assert log.reading["encoding"] == "Windows-1252"
    assert "Windows-1252; --encoding" in log.said
    assert "'Report'" in log.said


def test_another_encoding_may_be_named(read, refusal):
    content = CLEAN.replace("zoë", "Łódź").encode("cp1250")
    assert list(read(content, encoding="windows-1250").ticks) == ["Łódź"]
    assert "'rot13' is not known" in refusal(content, encoding="rot13")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
def test_an_accent_far_down_a_file_is_read(read, encoding):
    page = "<meta charset=windows-1252>"
    text = "golem,tick,score,page\n" + "".join(f"a,{n},1,{page}\n" for n in range(5_000)) + f"zoë,1,1,{page}\n"
    assert list(read(text.encode(encoding)).ticks) == ["a", "zoë"]


def test_standard_input_is_read_as_a_file_is(monkeypatch):
    piped = io.BytesIO(gzip.compress(b"tick,score\n1,0.5\n"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    with read_log(Path("-"), LogOptions()) as log:
        assert [(golem.id, next(log.batches(golem)).score) for golem in log.golems] == [("stdin", [0.5])]


def test_progress_ends_at_the_size_of_the_file(save):
    path, calls = save(gzip.compress(CLEAN.encode())), []
    with read_log(path, LogOptions(), lambda *call: calls.append(call)):
        assert calls[-1] == (path.stat().st_size,) * 2


@pytest.mark.usefixtures("small_buffers")
def test_quoted_cells_and_line_numbers_survive_the_ends_of_blocks(save):
    text = "id,note\r\n" + "".join(f'{n},"é, ""b""\r\n\r\nc"\r\n' for n in range(400))
    with open_table(save(text)) as table:
        rows = [row for chunk in table.chunks() for row in zip(chunk.lines, *chunk.columns, strict=True)]
    assert rows == [(2 + 3 * n, str(n), 'é, "b"\n\nc') for n in range(400)]


def test_json_objects_become_columns_and_lists_stay_json(save):
    with open_table(save('{"a": {"b": 1.50}, "tags": ["x", 2]}\n{"late": null}\n')) as table:
        (chunk,) = (chunk for chunk in table.chunks() if chunk.lines)
    assert table.names == ["a_b", "tags", "late"]
    assert chunk.columns == [["1.50", ""], ['["x", 2]', ""], ["", ""]]


REFUSED = {
    "is empty": b"",
    "empty JSON array": "[ ]",
    "no rows below its header": HEADER,
    "Excel workbook": b"PK\x03\x04\x14\x00",
    "Parquet": b"PAR1\x15\x04",
    "this is not UTF-8 text": bytes(range(256)),
    "cut-off gzip": gzip.compress(CLEAN.encode())[:-9],
    "line 3: this is not UTF-16 text": CLEAN.encode("utf-16")[:-1],
    "line 9002: this is not UTF-8": (HEADER + FIRST * 9_000).encode() + SECOND.encode("cp1252"),
    "line 3, column 'actual': the row ends": HEADER + FIRST + "zoë,2,up\n",
    "line 2: the row has 6 cells": HEADER + "zoë,1,up,up,0,8\n",
    "line 2: a quote opens": HEADER + 'a,1,"up,up,1\n' + SECOND,
    "line 3: a quote opens": HEADER + FIRST + 'a,1,"up,up,1\na,2,"up,up,1\n',
    "line 3: a second header differs": HEADER + FIRST + "golem,tick,actual,predicted,confidence\n" + SECOND,
    "line 4, column 'tick': 'Total' starts a row of totals": "tick,pnl\n1,5\n2,6\nTotal,11\n",
    "columns 2 and 3 are both": "tick,score,Score\n1,1,0\n",
    "line 3: the array is never closed": '[\n {"score": 1},\n',
    "line 2: '7' is not a JSON object": '[{"score": 1},\n7]',
    "line 3: '{\"x\":' is not JSON": JSON + '{"x":\n',
    "line 1: 'k\": 1}' is not JSON": 'k": 1}\n' + JSON,
    "line 3: '7' is not a JSON object": JSON + "7\n",
    "'score' is given twice": '{"score": 1, "score": 0}\n',
    "limit of 16 levels": JSON + '{"a":' + "[" * 100_000 + "\n",
    "limit of 2,000;": "score," + ",".join(map(str, range(2_000))) + "\n",
    "limit of 2,000 keys": "".join(f'{{"k{n}": 1}}\n' for n in range(2_001)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(refusal, cause):
    message = refusal(REFUSED[cause])
    assert cause in message
    assert "bot.csv" in message


def test_a_missing_file_or_an_empty_folder_is_refused(tmp_path):
    for path, cause in ((tmp_path / "gone.csv", "cannot read"), (tmp_path, "holds no CSV")):
        with pytest.raises(Refused, match=cause), read_log(path, LogOptions()):
            pass


def test_a_huge_packed_line_is_refused_without_being_held(refusal):
    bomb = gzip.compress(HEADER.encode()) + gzip.compress(b"x" * 1_000_000) * 1_000
    tracemalloc.start()
    try:
        assert "line 2: the line is over the limit" in refusal(bomb)
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()


def test_too_many_golems_are_refused(refusal, monkeypatch):
    monkeypatch.setattr(golems, "MAX_GOLEMS", 2)
    assert "limit of 2 golems" in refusal("golem,score\na,1\nb,1\nc,1\n")


def test_a_golem_may_be_called_total(read):
    assert list(read("golem,tick,score\npart,1,1\ntotal,1,1\n").ticks) == ["part", "total"]
