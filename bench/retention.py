"""Disk use over ten kept periods, with retention and without. Each simulated day is some real reports."""

import tempfile
from collections import deque
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import bardo
from bardo.place import Place
from bardo_operations import retention
from bardo_operations.doctor import growth
from bench.report import Report
from tests.support.servers import Postgres
from tests.support.streams import as_ticks, guesses
from tests.support.traces import feed

GOLEMS, KEPT_DAYS, PERIODS, TICKS_A_DAY, TICKS_A_REPORT, TRACES_A_DAY = 2, 7, 10, 2_000, 250, 48


def live(place: Place, *, compacting: bool) -> list[int]:
    """The most bytes in each period."""
    sizes, ends = [], deque[datetime](maxlen=KEPT_DAYS + 1)
    with bardo.connect(place.home, database=place.database) as clade:
        golems = [clade.summon(f"golem-{n}", settings={"rules.history_days": 14}) for n in range(GOLEMS)]
        retention.choose(clade._link, 0 if compacting else None, None)
        for day in range(KEPT_DAYS * PERIODS):
            for number, golem in enumerate(golems):
                pairs = iter(guesses(f"{number} {day}", (TICKS_A_DAY, 0.85)))
                for first in range(day * TICKS_A_DAY, (day + 1) * TICKS_A_DAY, TICKS_A_REPORT):
                    golem.report(as_ticks(list(islice(pairs, TICKS_A_REPORT)), first))
                feed(golem, day, 1, per_day=TRACES_A_DAY, seed=number)
            clade._link.settle(through="traces")
            ends.append(datetime.now(UTC))
            # Days pass faster than real ones here, so the cut is given in place of the clock.
            with patch.object(retention, "_moment", lambda age, starts: ends[0]):
                if len(ends) > KEPT_DAYS:
                    retention.compact(place, lambda done, total: None)
            sizes.append(next(growth.examine(place)).bytes or 0)
    return [max(sizes[day : day + KEPT_DAYS]) for day in range(0, len(sizes), KEPT_DAYS)]


def compare(report: Report, name: str, places: list[Place]) -> None:
    kept, whole = live(places[0], compacting=True), live(places[1], compacting=False)
    print(f"{name}, MB in each period: {' '.join(f'{size / 1e6:.0f}' for size in kept)}")
    print(f"  without retention: {' '.join(f'{size / 1e6:.0f}' for size in whole)}")
    report.figure(f"{name}: tenth period / fourth, with retention", kept[-1] / kept[3], at_most=1.15)
    report.figure("  without", whole[-1] / whole[3])
    report.figure("  with / without, in the tenth", kept[-1] / whole[-1])


def measure(report: Report) -> None:
    with tempfile.TemporaryDirectory() as name, Postgres() as postgres:
        compare(report, "SQLite", [Place(Path(name, side), None, None, "default") for side in "ab"])
        places = [Place(Path(name, side), None, postgres.new_database(), "default") for side in "cd"]
        compare(report, "PostgreSQL", places)
