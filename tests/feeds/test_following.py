"""--follow reads each whole row of a growing file or query once."""

import os
import signal
import sqlite3
from contextlib import closing
from itertools import pairwise
from random import Random
from types import SimpleNamespace

import pytest

from bardo_cli import stopping
from bardo_operations.feeds import databases

HEADER = b"tick,predicted,actual\n"


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "model.csv").touch()
    return path


@pytest.fixture
def follow(cli, monkeypatch):
    """Runs the command, and one of the `steps` in each of its pauses. Then it sends itself the signal."""

    def run(arguments, steps, *, stop=signal.SIGTERM, status=0):
        steps, clock = iter(steps), SimpleNamespace(now=0)

        def sleep(seconds):
            clock.now += 1_000
            next(steps, lambda: os.kill(os.getpid(), stop))()

        monkeypatch.setattr(stopping, "time", SimpleNamespace(sleep=sleep, monotonic=lambda: clock.now))
        return cli("ingest", *arguments, "--follow", "--json", status=status)

    return run


def appending(path, data):
    def step():
        with path.open("ab") as file:
            file.write(data)

    return step


def counts(result):
    return result.json["accepted"], result.json["duplicates"]


@pytest.mark.parametrize(
    ("name", "start", "row"),
    [
        ("model.csv", "\ufeffExported today\r\nTick;predicted;note;actual\r\n", '{0};café;"a ""b""\r\n;c";café\r\n'),
        ("model.csv", "tick,predicted,note,actual\n", '{0},cat,a 5" disk,cat\n\n'),
        ("model.jsonl", "", '{{"tick": {0}, "predicted": "a\\"", "actual": "a\\""}}\n'),
    ],
)
def test_a_file_written_in_any_pieces_gives_each_row_once(follow, cli, tmp_path, name, start, row):
    (path := tmp_path / name).touch()
    data = (start + "".join(map(row.format, range(3)))).encode()
    cuts = [0, *sorted(Random(1).sample(range(len(data)), 40)), len(data)]
    result = follow([path], (appending(path, data[a:b]) for a, b in pairwise(cuts)))
    assert counts(result) == (3, 0)
    (golem,) = cli("status", "--json").json["golems"]
    assert (golem["id"], golem["ticks"], golem["accuracy"]) == ("model", 3, 1)


def test_rotation_and_truncation_lose_no_row(follow, log):
    old = log.with_suffix(".1")
    steps = [
        appending(log, HEADER + b"1,a,a\n"),
        lambda: log.rename(old),
        log.touch,
        lambda: (appending(old, b"2,a,a\n3,a,torn")(), appending(log, HEADER + b"4,a,a\n")()),
        lambda: log.write_bytes(b""),
        appending(log, b"5,a,a\n"),
        lambda: log.write_bytes(b"actual,tick,predicted\na,6,a\na,7,a\n"),
    ]
    result = follow([log], steps, stop=signal.SIGINT)
    assert (*counts(result), result.json["skipped"]) == (6, 0, 1)
    assert "no line break" in result.err


def test_a_bad_row_is_named_by_its_line_in_the_file(follow, log):
    log.write_text("tick,score\n1,1\n2,1\n")
    steps = [appending(log, b"3,1\n"), appending(log, b"4,1\n5,high\n")]
    assert f"{log.name}, line 6" in follow([log], steps, status=2).err
    result = follow([log, "--skip-bad-rows"], [appending(log, b"6,low\n"), appending(log, b"7,1\n")])
    assert (*counts(result), result.json["skipped"]) == (2, 3, 2)


def test_a_single_wrong_prediction_is_no_reason_to_stop(follow, log):
    log.write_bytes(HEADER + b"1,a,a\n")
    assert counts(follow([log], [appending(log, b"2,a,b\n3,c,d\n"), appending(log, b"4,a,\n")])) == (4, 0)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"predicted,actual\n" + b"a,a\n" * 3, "--column tick=id"),
        (b'{"predicted": "a", "actual": "a"}\n', "tick"),
        (HEADER.decode().encode("utf-16"), "UTF-16"),
    ],
)
def test_a_file_that_cannot_be_followed_is_refused(follow, log, data, cause):
    log.write_bytes(data)
    assert cause in follow([log], [], status=2).err


def test_a_query_is_followed(follow, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "app.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE log (tick, score)")
        changes = ["INSERT INTO log VALUES (1, NULL), (2, 1)", "SELECT 1", "UPDATE log SET score = 0.5 WHERE tick = 1"]
        steps = (lambda change=change: database.execute(change) for change in changes)
        assert counts(follow([path, "--query", "SELECT * FROM log", "--cursor", "tick"], steps)) == (3, 0)


def test_a_database_that_is_away_for_a_while_is_waited_for(follow, tmp_path, monkeypatch):
    monkeypatch.setattr(databases, "_PATIENCE_S", 0)
    with closing(sqlite3.connect(path := tmp_path / "app.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE log (tick, score)")
        changes = ["BEGIN EXCLUSIVE", "INSERT INTO log VALUES (1, 'pass')", "COMMIT"]
        steps = (lambda change=change: database.execute(change) for change in changes)
        result = follow([path, "--query", "SELECT * FROM log", "--cursor", "tick"], steps)
    assert counts(result) == (1, 0)
    assert result.err.count("trying again") == 1


def test_an_unknown_encoding_is_refused(cli, tmp_path):
    (log := tmp_path / "log.csv").write_text("tick,score\n1,1\n")
    assert "'ansi-9' is not known" in cli("ingest", log, "--follow", "--encoding", "ansi-9", status=2).err
