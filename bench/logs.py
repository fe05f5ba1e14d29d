"""Simulated prediction logs in the shapes that people hold them. Run as `bench.logs FILE TICKS GOLEMS`."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

SHAPES = {
    "sorted CSV": "sorted.csv",
    "text ids with timestamps": "named.csv",
    "unsorted rows": "unsorted.csv",
    "JSON Lines": "lines.jsonl",
    "Parquet": "columns.parquet",
}


def simulated(ticks: int, golems: int) -> pl.DataFrame:
    """Golems that are steady at 70% to 90%, and take turns."""
    random, row = np.random.default_rng(0), np.arange(ticks)
    up, right = random.random(ticks) < 0.5, random.random(ticks) < 0.7 + 0.2 * (row % golems) / max(1, golems - 1)
    words = pl.Series(["down", "up"])
    return pl.DataFrame(
        {
            "golem": "golem-" + pl.Series(row % golems).cast(pl.String),
            "predicted": words.gather((up == right).astype(np.uint8)),
            "actual": words.gather(up.astype(np.uint8)),
            "tick": row // golems + 1,
        }
    )


def write(path: Path, ticks: int, golems: int) -> None:
    log = simulated(ticks, golems)
    if path.stem == "named":
        seconds = pl.int_range(pl.len())
        when = pl.from_epoch(seconds + 1_735_689_600).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
        log = log.with_columns(tick="req-" + seconds.hash(0).cast(pl.String), timestamp=when)
    elif path.stem == "unsorted":
        log = log.sample(fraction=1, shuffle=True, seed=0)
    {".csv": log.write_csv, ".jsonl": log.write_ndjson, ".parquet": log.write_parquet}[path.suffix](path)


if __name__ == "__main__":
    write(Path(sys.argv[1]), *map(int, sys.argv[2:]))
