"""What a correction costs beside a report, in one life of a million simulated ticks."""

import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from math import inf
from statistics import median
from unittest.mock import patch

import bardo
from bardo_contracts.corrections import Correct
from bardo_intake import replay
from bench.report import Report
from tests.support.streams import as_ticks, guesses

TICKS, BATCH, SINGLES = 1_000_000, 10_000, 1_000


def seconds(golem: bardo.Golem, *acts: Callable[[], object]) -> float:
    """Until its status shows the effect."""
    start = time.perf_counter()
    for act in acts:
        act()
    golem.status()
    return time.perf_counter() - start


def overhead(size: int, reports: int) -> float:
    """Processor time of plain reports, over that with no waypoints and no index by `seq`. The two take turns."""
    pairs, spent = guesses(0, (size * reports, 0.85)), [0.0, 0.0]
    bare = patch.multiple(replay, WAYPOINT_INPUTS=inf, WAYPOINT_TICKS=inf, tags=lambda event: [])
    with tempfile.TemporaryDirectory() as home, bardo.connect(f"{home}/0") as one, bardo.connect(f"{home}/1") as other:
        golems = [clade.summon("g") for clade in (one, other)]
        for start in range(0, len(pairs), size):
            ticks = as_ticks(pairs[start : start + size], start + 1)
            for side in (0, 1) if start // size % 2 else (1, 0):
                with bare if side else nullcontext():
                    began = time.process_time()
                    golems[side].report(ticks)
                    spent[side] += time.process_time() - began
    return spent[0] / spent[1]


def measure(report: Report) -> None:
    for size, reports in ((1, 2_000), (BATCH, 40)):
        report.figure(
            f"reports of {size:,} / the same, were no correction possible", overhead(size, reports), at_most=1.1
        )
    pairs = guesses(0, (TICKS + SINGLES, 0.85))
    with tempfile.TemporaryDirectory() as home, bardo.connect(home) as clade:
        golem = clade.summon("g", settings={"senescence.mode": "advise"})

        def reporting(start: int, count: int) -> Callable[[], object]:
            ticks = as_ticks(pairs[start : start + count], start + 1)
            return lambda: golem.report(ticks)

        def correcting(start: int, count: int, flipped: range, *, more: bool = False) -> Callable[[], object]:
            for i in flipped:
                pairs[i] = pairs[i][0], "a" if pairs[i][1] == "b" else "b"
            request = Correct(ticks=as_ticks(pairs[start : start + count], start + 1), why="a benchmark", more=more)
            return lambda: clade._link.send(request, "g")

        batches = [seconds(golem, reporting(start, BATCH)) for start in range(0, TICKS, BATCH)]
        in_batch = [seconds(golem, correcting(i, 1, range(i, i + 1))) for i in range(TICKS - 9, TICKS)]
        reports, corrections = [], []
        for i in range(TICKS, len(pairs)):
            reports.append(seconds(golem, reporting(i, 1)))
            # An odd step meets every distance from a waypoint.
            if i % 7 == 0:
                corrections.append(seconds(golem, correcting(i, 1, range(i, i + 1))))
        first = seconds(golem, correcting(0, 1, range(1)))
        parts = [correcting(i, BATCH, range(i, i + BATCH, 100), more=i + BATCH < TICKS) for i in range(0, TICKS, BATCH)]
        mended = seconds(golem, *parts)
        assert golem.status().accuracy == sum(predicted == actual for predicted, actual in pairs) / len(pairs)
    report.figure("report one tick after a million, and read the status, ms", 1e3 * median(reports))
    report.figure("  correct the latest tick / that", median(corrections) / median(reports), at_most=3)
    report.figure(f"report a batch of {BATCH:,}, ms", 1e3 * median(batches))
    report.figure("  correct one tick of the latest batch / that", median(in_batch) / median(batches), at_most=2)
    report.figure("report the million, s", sum(batches))
    report.figure("  correct the first tick / that", first / sum(batches), at_most=2)
    report.figure("  send it again with a tick in a hundred mended / that", mended / sum(batches), at_most=10)
