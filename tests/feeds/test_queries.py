"""A query is read as a log, and with a cursor it resumes without losing a row."""

import sqlite3
from contextlib import closing
from random import Random

import psycopg
import pytest

from bardo_operations.feeds import bookmark, databases, parts, queries

QUERY = "SELECT * FROM log WHERE predicted LIKE '%' -- all of it"


class Table:
    def __init__(self, place, connection, cli):
        self.place, self.run, self.cli = place, connection.execute, cli
        self.run("CREATE TABLE log (id integer, day date, predicted text, truth text)")

    def add(self, tick, day, truth="'a'"):
        self.run(f"INSERT INTO log VALUES ({tick}, '2025-03-{day:02}', 'a', {truth})")

    def ingest(self, *more, cursor="day", **how):
        names = ["--golem", "g", "--column", "tick=id", "--column", "actual=truth"]
        resuming = ["--cursor", cursor] if cursor else []
        return self.cli("ingest", self.place, "--query", QUERY, *names, *resuming, *more, "--json", **how).json

    def golem(self):
        (golem,) = self.cli("status", "--json").json["golems"]
        return golem["ticks"], golem["pending"]


@pytest.fixture
def lite(tmp_path, cli):
    with closing(sqlite3.connect(tmp_path / "app.db", isolation_level=None)) as connection:
        yield Table(tmp_path / "app.db", connection, cli)


@pytest.fixture(params=["sqlite", "postgres"])
def table(request, cli):
    if request.param == "sqlite":
        yield request.getfixturevalue("lite")
    else:
        url = request.getfixturevalue("postgres").new_database().replace("bardo@", "bardo:s3cret@")
        with psycopg.connect(url, autocommit=True) as connection:
            yield Table(url, connection, cli)


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(databases, "_ROWS_AT_ONCE", 2)
    monkeypatch.setattr(queries, "PAGES_IN_A_PART", 2)
    monkeypatch.setattr(bookmark, "OVERLAP_ROWS", 2)
    monkeypatch.setattr(bookmark, "MOST_WAITING", 2)


def test_it_resumes_with_rows_that_share_a_cursor_or_get_their_outcome_later(table, small, home):
    assert table.ingest()["accepted"] == 0
    table.add(1, 1, "NULL")
    for tick in range(2, 8):
        table.add(tick, tick)
    assert table.ingest()["accepted"] == 7
    idle = table.ingest()
    assert (idle["accepted"], idle["duplicates"]) == (0, 0)
    table.add(8, 7)
    table.add(9, 6)
    table.run("INSERT INTO log VALUES (10, NULL, 'a', 'a')")
    table.run("UPDATE log SET truth = 'b' WHERE id = 1")
    # This would be a conflict if the row were read again.
    table.run("UPDATE log SET truth = 'b' WHERE id = 3")
    later = table.ingest()
    assert (later["accepted"], later["duplicates"], table.golem()) == (4, 0, (10, 0))
    assert table.ingest("--correct", cursor=None)["replaced"] == 1
    assert not any(b"s3cret" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_no_row_is_lost_however_the_runs_are_cut_short(lite, small, monkeypatch):
    random, take, count = Random(3), parts.Destination.take, 0

    def failing(*part):
        result = take(*part) if random.random() < 0.8 else None
        if result is None or random.random() < 0.2:
            raise OSError("cut short")
        return result

    with monkeypatch.context() as patch:
        patch.setattr(parts.Destination, "take", failing)
        for day in range(1, 6):
            for _ in range(random.randrange(8)):
                lite.add(
                    count := count + 1, day + random.randrange(2) * (day % 2), random.choice(["'a'", "NULL", "'n/a'"])
                )
            lite.run(f"UPDATE log SET truth = 'a' WHERE id % 5 = {day % 5}")
            lite.ingest(status=None)
    lite.run("UPDATE log SET truth = 'a'")
    lite.ingest()
    assert lite.golem() == (count, 0)


def test_a_clade_that_was_replaced_gets_every_row_again(lite, home):
    lite.add(1, 1)
    lite.ingest()
    for path in home.glob("*.db*"):
        path.unlink()
    assert lite.ingest()["accepted"] == 1


def test_a_query_cannot_write(table):
    table.add(1, 1)
    table.run("CREATE SEQUENCE s" if "://" in str(table.place) else "SELECT 1")
    for query in ("DELETE FROM log RETURNING *", "SELECT 1) AS q; DELETE FROM log; SELECT (1", "SELECT nextval('s')"):
        refusal = table.cli("ingest", table.place, "--query", query, status=2).err
        assert "must be one SELECT" in refusal
    assert table.run("SELECT count(*) FROM log").fetchone() == (1,)


def test_postgres_types_are_read_as_their_values(postgres, cli):
    query = """SELECT gen_random_uuid() AS tick, ARRAY['b', 'a'] AS predicted, '["a", "b"]'::jsonb AS actual,
        '2025-03-01 10:00+01'::timestamptz AS timestamp, 0.125::numeric AS confidence, 'x'::bytea AS blob;"""
    cli("ingest", postgres.url, "--query", query, "--cursor", "timestamp")
    (golem,) = cli("status", "--json").json["golems"]
    assert (golem["id"], golem["accuracy"], golem["last_seen"]) == ("postgres", 1, "2025-03-01T09:00:00Z")


@pytest.mark.parametrize("password", ["s3cret", "x@s3cret", "x/s3cret", "s3cret%zz"])
def test_no_message_shows_a_password(postgres, cli, password):
    url = postgres.url.replace("bardo@", f"bardo:{password}@") + "-missing"
    for arguments in ([url, "--query", "SELECT 1"], [url], [url.replace("postgresql", "mysql"), "--query", "SELECT 1"]):
        result = cli("ingest", *arguments, "--json", status=None)
        assert result.status in (2, 3)
        assert "s3cret" not in result.out + result.err


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--cursor", "day"], "--column tick=id"),
        (["--cursor", "nothing"], "no such column"),
        (["--follow"], "--cursor"),
        (["--cursor", "day", "--dry-run"], "leave out"),
    ],
)
def test_what_cannot_resume_is_refused(lite, cli, more, cause):
    lite.add(1, 1)
    assert cause in cli("ingest", lite.place, "--query", QUERY, *more, status=2).err


def test_a_bad_row_is_named_by_its_tick(lite, cli):
    query = "SELECT 10 AS tick, 1 AS score UNION SELECT 20, 7"
    assert "tick '20', column 'score'" in cli("ingest", lite.place, "--query", query, "--cursor", "tick", status=2).err
