"""`bardo migrate`, on the stores that each release wrote."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest

from bardo.place import Place
from bardo_audit.export.format import ALWAYS_HELD
from bardo_contracts.errors import Refused, Unavailable
from bardo_contracts.subjects import partition_of
from bardo_runtime.store import base, migrations
from tests.released.recordings import STORES, restore

KILLED = """
import os, signal, sys
from bardo.place import Place
from bardo.services import CORE
from bardo_runtime.store import migrations
statements, left = migrations.statements, iter(range(4))
def doomed(*arguments):
    for statement in statements(*arguments):
        yield statement
        if statement.startswith("ALTER") and next(left, None) is None:
            os.kill(os.getpid(), signal.SIGKILL)
migrations.statements = doomed
Place.of(sys.argv[1], None, sys.argv[2], None).open_database().migrate(list(CORE), even_if_served=True)
"""


@pytest.fixture(params=STORES)
def old(request, commit, home):
    return restore(commit, "whole", home, request.getfixturevalue("postgres") if request.param == "postgres" else None)


def execute(old, sql):
    """On intake's store."""
    if old.database:
        with psycopg.connect(old.database, options="-c search_path=bardo_default_intake") as database:
            return database.execute(sql).fetchall()
    with closing(sqlite3.connect(old.home / "intake.db")) as database, database:
        return database.execute(sql).fetchall()


def opened(old):
    return closing(Place.of(old.home, None, old.database, None).open_database())


def put_back(old):
    """The steps in the manual."""
    if not old.database:
        return shutil.copytree(old.home / "backups/format-1", old.home, dirs_exist_ok=True)
    with psycopg.connect(old.database) as database:
        for (name,) in database.execute("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'backup1%'").fetchall():
            original = name.replace("backup1", "bardo")
            database.execute(f'DROP SCHEMA "{original}" CASCADE; ALTER SCHEMA "{name}" RENAME TO "{original}"')
    return None


def test_a_killed_migration_is_finished_by_the_next_and_the_release_can_go_on_from_the_backup(cli, old, release):
    killed = subprocess.run([sys.executable, "-c", KILLED, old.home, old.database or ""])
    assert killed.returncode == -signal.SIGKILL
    done, again = (cli("migrate", *old.options, "--json").json for _ in range(2))
    assert ("thanatopsis" in done["migrated"], done["format"]) == (True, migrations.FORMAT)
    assert (again["migrated"], again["backup"]) == ([], None)
    assert cli("audit", "verify", "--heads", old.heads, *old.options, "--json").json["ok"]

    def released(*arguments):
        command = [*release.program, *arguments, *map(str, old.options)]
        return subprocess.run(command, env=os.environ | release.environment, capture_output=True, text=True)

    assert "upgrade Bardo" in released("status").stderr
    put_back(old)
    assert [released(*words).returncode for words in (["kill", "steady"], ["audit", "verify"])] == [0, 0]


def test_an_embedded_clade_migrates_itself_and_says_where_the_backup_is(old, caplog):
    with old.connect() as clade:
        assert old.facts_today(clade) == old.facts
    assert ("backup1_default_" if old.database else "format-1") in caplog.text


def test_a_store_is_not_served_until_it_is_migrated(old):
    with opened(old) as database, pytest.raises(Refused, match="run `bardo migrate`"):
        database.open("intake", partitioned=True)


def test_only_the_command_migrates_a_store_that_is_being_served(cli, old, monkeypatch):
    monkeypatch.setattr(base, "LEASE_S", -1)
    execute(old, "INSERT INTO leases VALUES ('replica old', 'old', 0, 1e18) RETURNING 1")
    with pytest.raises(Unavailable, match="an earlier release is serving it"):
        old.connect()
    assert execute(old, "SELECT format FROM meta") == [(1,)]
    assert set(cli("migrate", *old.options, "--json").json["migrated"]) >= set(ALWAYS_HELD)


def test_a_running_writer_stores_nothing_once_a_later_release_has_migrated(old):
    with old.connect() as clade:
        golem = clade.attach("steady")
        before = execute(old, f"SELECT COUNT(*) FROM events_{partition_of('steady', 4)}")
        execute(old, "UPDATE meta SET format = format + 1 RETURNING 1")
        with pytest.raises(Refused, match="upgrade Bardo"):
            golem.learn("Too late")
    assert execute(old, f"SELECT COUNT(*) FROM events_{partition_of('steady', 4)}") == before
