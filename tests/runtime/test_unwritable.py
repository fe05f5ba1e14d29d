"""A home that cannot be written says so at once, and works again when that is mended."""

import os
import resource
import sqlite3
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import bardo
from bardo_runtime.store.unwritable import unwritable

NOBODY = 65_534
# A test that waited this out would fail by pytest's own time limit.
PATIENCE_S = 3_600


@contextmanager
def files_up_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def not_root():
    """Root may write anywhere."""
    if os.getuid():
        yield
        return
    os.setresuid(NOBODY, NOBODY, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)


def test_a_limit_on_file_size_is_named_and_nothing_is_lost(home, cli):
    with bardo.connect(home, timeout_s=PATIENCE_S) as clade:
        golem = clade.summon("g")
        golem.record(1, "a", "a")
        with files_up_to(1_000), pytest.raises(bardo.Unavailable, match=r"intake\.db: .* 1,000 bytes.*ulimit -f"):
            golem.record(2, "a", "a")
        assert golem.record(2, "a", "a").accepted == 1
        assert golem.status().ticks == 2
    assert cli("audit", "verify", "--json").json["ok"]


def test_a_read_only_home_is_named():
    with tempfile.TemporaryDirectory() as folder:
        bardo.connect(folder).close()
        Path(folder).chmod(0o555)
        with not_root(), pytest.raises(bardo.Unavailable, match=f"{folder} is read-only for this user"):
            bardo.connect(folder, timeout_s=PATIENCE_S).summon("g")
        Path(folder).chmod(0o700)


def test_a_full_store_is_told_from_a_locked_one(tmp_path):
    one, other = (sqlite3.connect(tmp_path / "a.db", timeout=0) for _ in range(2))
    one.executescript("CREATE TABLE t (x); PRAGMA max_page_count = 3")
    with pytest.raises(sqlite3.OperationalError) as full:
        one.execute("INSERT INTO t VALUES (zeroblob(100000))")
    assert "is full" in str(unwritable(full.value, tmp_path / "a.db"))
    one.execute("INSERT INTO t VALUES (1)")
    with pytest.raises(sqlite3.OperationalError) as locked:
        other.execute("INSERT INTO t VALUES (2)")
    assert unwritable(locked.value, tmp_path / "a.db") is None
