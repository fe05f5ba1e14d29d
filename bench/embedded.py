"""Embedded ingest beside a plain loop, each as a whole process. The quickest of alternating runs counts for each."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bench.logs import SHAPES
from bench.report import Report
from tests.support.fleet import BARDO

GOLEMS, TICKS, ROUNDS = 10, 1_000_000, 2


def written(path: Path, ticks: int = TICKS, golems: int = GOLEMS) -> Path:
    """In a process of its own, since a child's peak memory starts from its parent's."""
    subprocess.run([sys.executable, "-m", "bench.logs", path, str(ticks), str(golems)], check=True)
    return path


def whole_process(*arguments: object, program: list[str] = BARDO) -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([*program, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def one_shape(report: Report, title: str, name: str, folder: Path) -> None:
    log, loops, ingests, audits = written(folder / name), [], [], []
    for number in range(ROUNDS):
        loops.append(whole_process(log, program=[sys.executable, "-m", "bench.plain_loop"])[0])
        ingests.append(whole_process("ingest", log, "--home", folder / str(number)))
        audits.append(whole_process("audit", "verify", "--home", folder / str(number))[0])
    ingest_s, peak_mb = min(s for s, _ in ingests), max(mb for _, mb in ingests)
    report.figure(f"{title}: ingest, s", ingest_s)
    report.figure("  its rate / that of the plain loop into River", min(loops) / ingest_s, at_least=1)
    report.figure("  audit verify / ingest", min(audits) / ingest_s, at_most=1)
    report.figure("  stored, bytes for each tick", sum(it.stat().st_size for it in (folder / "0").iterdir()) / TICKS)
    report.figure(
        "  status afterwards, s", median(whole_process("status", "--home", folder / "0")[0] for _ in range(5))
    )
    report.figure("  peak memory, MB", peak_mb, at_most=500)
    _, larger_mb = whole_process("ingest", written(log, 10 * TICKS), "--home", folder / "larger")
    report.figure("  for ten times the ticks / that", larger_mb / peak_mb, at_most=1.5)


def measure(report: Report) -> None:
    for title, name in SHAPES.items():
        with tempfile.TemporaryDirectory() as temporary:
            one_shape(report, title, name, Path(temporary))
    with tempfile.TemporaryDirectory() as temporary:
        log, homes = written(Path(temporary, "many.csv"), 5_000, 1_000), [Path(temporary, it) for it in "abc"]
        many_s = min(whole_process("ingest", log, "--home", home)[0] for home in homes)
        report.figure("1,000 new golems with 5 ticks each, s", many_s, at_most=1.2)
        report.figure("  stored, KB for each", sum(it.stat().st_size for it in homes[0].iterdir()) / 1e6)
