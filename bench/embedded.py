"""Embedded ingest as a whole process, beside a plain loop. The quickest of alternating runs counts for each."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from statistics import median

from bench.report import Report
from tests.support.fleet import BARDO

GOLEMS, TICKS, ROUNDS = 10, 1_000_000, 7


def write_log(path: Path, ticks: int) -> Path:
    """Simulated golems, steady at 70% to 90%, that take turns."""
    random = Random(0)
    with path.open("w") as file:
        file.write("golem,tick,predicted,actual\n")
        for row in range(ticks):
            golem, (actual, other) = row % GOLEMS, random.choice([("up", "down"), ("down", "up")])
            right = random.random() < 0.7 + 0.2 * golem / (GOLEMS - 1)
            file.write(f"golem-{golem},{row // GOLEMS + 1},{actual if right else other},{actual}\n")
    return path


def whole_process(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([*BARDO, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(report: Report) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        log, loops, ingests = write_log(folder / "log.csv", TICKS), [], []
        for number in range(ROUNDS):
            loops.append(float(subprocess.check_output([sys.executable, "-m", "bench.plain_loop", log])))
            ingests.append(whole_process("ingest", log, "--home", folder / str(number)))
        status_s = median(whole_process("status", "--home", folder / "0")[0] for _ in range(ROUNDS))
        larger = write_log(folder / "larger.csv", 10 * TICKS)
        _, larger_mb = whole_process("ingest", larger, "--home", folder / "larger")
    loop_s, ingest_s, peak_mb = min(loops), min(s for s, _ in ingests), max(mb for _, mb in ingests)
    report.figure("plain loop into River, without start-up, ticks/s", TICKS / loop_s)
    report.figure("embedded ingest, whole process, ticks/s", TICKS / ingest_s)
    report.figure("  ingest / plain loop", loop_s / ingest_s, at_least=0.2)
    report.figure("peak memory for 1,000,000 ticks, MB", peak_mb, at_most=400)
    report.figure("  for ten times the ticks / that", larger_mb / peak_mb, at_most=1.5)
    report.figure("status after 1,000,000 ticks, whole process, s", status_s, at_most=1)
