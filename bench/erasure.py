"""Erasure in a home of a million ticks, as a whole process, beside ingesting and auditing the same home."""

import tempfile
from pathlib import Path
from random import Random

from bench.embedded import GOLEMS, TICKS, whole_process
from bench.report import Report

PEOPLE = 50_000


def _write_log(path: Path) -> Path:
    """Each simulated person has 20 ticks, and one has a segment of their own."""
    random = Random(0)
    with path.open("w") as file:
        file.write("golem,tick,predicted,actual,segment,person\n")
        for row in range(TICKS):
            (actual, other), person = random.choice([("up", "down"), ("down", "up")]), row % PEOPLE
            predicted, segment = actual if random.random() < 0.8 else other, "mail@example.org" if person == 7 else "eu"
            file.write(f"golem-{row % GOLEMS},{row // GOLEMS + 1},{predicted},{actual},{segment},p{person}\n")
    return path


def measure(report: Report) -> None:
    with tempfile.TemporaryDirectory() as name:
        home = ["--home", Path(name) / "home"]
        ingest_s, _ = whole_process("ingest", _write_log(Path(name) / "log.csv"), "--subject", "person", *home)
        preview_s, _ = whole_process("erase", "--subject", "p7", *home)
        erase_s, erase_mb = whole_process("erase", "--subject", "p7", "--yes", *home)
        verify_s, _ = whole_process("audit", "verify", *home)
    report.figure("erasing one person among 1,000,000 ticks, s", erase_s)
    report.figure("  / ingesting them", erase_s / ingest_s)
    report.figure("  / auditing them", erase_s / verify_s)
    report.figure("  the preview / ingesting them", preview_s / ingest_s)
    report.figure("  peak memory, MB", erase_mb, at_most=400)
