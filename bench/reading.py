"""Reading a simulated log up to its batches of ticks, in each form, against Polars alone on the sorted CSV."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from bench.report import Report

ROWS = 1_000_000
_TIMED = """
import json, sys, time
from pathlib import Path
import numpy, bardo_contracts.ticks
start = time.process_time()
{}
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([time.process_time() - start, int(peak.split()[1]) / 1024]))
"""
_READER = """
from bardo_files.predictions import LogOptions, read_log
with read_log(Path(sys.argv[1]), LogOptions()) as log:
    assert sum(len(ticks.tick) for golem in log.golems for ticks in log.batches(golem)) == int(sys.argv[2])
"""
_POLARS = """
import polars
for column in polars.read_csv(sys.argv[1]).drop("golem"):
    column.to_list()
"""


def _log(rows: int, golems: int = 10) -> pl.DataFrame:
    random, labels = np.random.default_rng(0), pl.Series(["up", "down", "flat"])
    names = pl.Series([f"golem-{number}" for number in range(golems)])
    predicted, actual = (labels.gather(random.integers(0, 3, rows)) for _ in range(2))
    ticks = np.arange(rows)
    return pl.DataFrame(
        {"golem": names.gather(ticks % golems), "tick": ticks, "predicted": predicted, "actual": actual}
    )


def _with_text_ids(log: pl.DataFrame) -> pl.DataFrame:
    moments = (pl.col("tick") * 1_000 + 1_700_000_000_000).cast(pl.Datetime("ms")).dt.to_string("%FT%TZ")
    return log.with_columns(timestamp=moments, tick=pl.format("req-{}", pl.col("tick").hash()))


def _forms(folder: Path, rows: int) -> Iterator[tuple[str, Path]]:
    log, path = _log(rows), folder / "log"
    log.write_csv(path)
    yield "sorted CSV", path
    log.sample(fraction=1, shuffle=True, seed=0).write_csv(path)
    yield "unsorted CSV", path
    _with_text_ids(log).write_csv(path)
    yield "text ids with times", path
    log.write_ndjson(path)
    yield "JSON Lines", path
    log.write_parquet(path)
    yield "Parquet", path


def _cost(program: str, path: Path, rows: int) -> list[float]:
    """Processor seconds with the import of Polars, and the peak in MB, of a new process."""
    command = [sys.executable, "-c", _TIMED.format(program), path, str(rows)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def measure(report: Report) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, peaks = Path(name), {}
        _log(ROWS).write_csv(folder / "plain")
        plain, _ = _cost(_POLARS, folder / "plain", ROWS)
        report.figure("Polars alone, a million rows into lists: processor seconds", plain)
        for form, path in _forms(folder, ROWS):
            seconds, peaks[form] = _cost(_READER, path, ROWS)
            report.figure(f"{form}: processor time, as a multiple of that", seconds / plain)
            report.figure("  peak MB", peaks[form], at_most=500)
        for form, path in _forms(folder, 10 * ROWS):
            _, peak = _cost(_READER, path, 10 * ROWS)
            report.figure(f"{form}: peak with ten times the rows, as a multiple", peak / peaks[form], at_most=1.5)
        costs = []
        for golems in (1, 1_000):
            _log(5 * golems, golems).write_csv(folder / "few")
            costs.append(_cost(_READER, folder / "few", 5 * golems)[0])
        report.figure(
            "1,000 golems with 5 rows each: processor seconds more than one", costs[1] - costs[0], at_most=0.2
        )
