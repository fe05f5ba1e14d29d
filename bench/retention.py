"""Disk use over ten kept periods, with retention and without. The reports are real, and the weeks simulated."""

import tempfile
from collections import deque
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

import bardo
from bardo.place import Place
from bardo.services import CORE
from bardo_operations import retention
from bardo_operations.connection import connected
from bench.report import Report
from tests.support.servers import Postgres
from tests.support.streams import guesses, send
from tests.support.traces import feed

GOLEMS, PERIODS, WEEKS_KEPT = 2, 10, 4
TICKS_A_WEEK, TICKS_A_REPORT, TRACES_A_DAY = 10_000, 500, 24


def report_week(place: Place, week: int) -> int:
    """Gives the bytes on disk afterwards."""
    with bardo.connect(place.home, database=place.database) as clade:
        for number in range(GOLEMS):
            golem = clade.summon(f"golem-{number}", settings={"rules.history_days": 28})
            send(golem, guesses(f"{number} {week}", (TICKS_A_WEEK, 0.85)), TICKS_A_REPORT, week * TICKS_A_WEEK)
            feed(golem, 7 * week, 7, per_day=TRACES_A_DAY, seed=number)
    with closing(place.open_database()) as database:
        return sum(database.open(name, partitioned=it)[0].disk_bytes() for name, it in CORE.items())


def live(place: Place, *, compacting: bool) -> list[int]:
    """The most bytes in each period, which is just before a compaction."""
    sizes, ends = [], deque[datetime](maxlen=WEEKS_KEPT + 1)
    with connected(place, create=True) as link:
        retention.choose(link, 0 if compacting else None, None)
    for week in range(WEEKS_KEPT * PERIODS):
        sizes.append(report_week(place, week))
        ends.append(datetime.now(UTC))
        if compacting and len(ends) > WEEKS_KEPT:
            # Weeks pass in seconds here, so the cut is given in place of the clock.
            with patch.object(retention, "_moment", lambda age, starts: ends[0]):
                retention.compact(place, lambda done, total: None)
    return [max(sizes[week : week + WEEKS_KEPT]) for week in range(0, len(sizes), WEEKS_KEPT)]


def compare(report: Report, name: str, places: list[Place]) -> None:
    kept, whole = live(places[0], compacting=True), live(places[1], compacting=False)
    print(f"{name}, MB in each period: {' '.join(f'{size / 1e6:.1f}' for size in kept)}")
    print(f"  without retention: {' '.join(f'{size / 1e6:.1f}' for size in whole)}")
    report.figure(f"{name}: tenth period / fourth, with retention", kept[-1] / kept[3], at_most=1.15)
    report.figure("  without", whole[-1] / whole[3])
    report.figure("  with / without, in the tenth", kept[-1] / whole[-1])


def measure(report: Report) -> None:
    with tempfile.TemporaryDirectory() as name, Postgres() as postgres:
        compare(report, "SQLite", [Place(Path(name, side), None, None, "default") for side in "ab"])
        places = [Place(Path(name, side), None, postgres.new_database(), "default") for side in "cd"]
        compare(report, "PostgreSQL", places)
