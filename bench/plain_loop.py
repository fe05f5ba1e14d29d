"""The yardstick for embedded ingest: the same rows, straight into River, with nothing checked, sorted or stored."""

import csv
import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from river.drift.binary import DDM
from river.metrics import Accuracy


def rows(path: Path) -> Iterator[Sequence[str]]:
    """Each starts with the golem, the prediction and the outcome."""
    if path.suffix == ".parquet":
        import polars as pl

        return pl.read_parquet(path, columns=["golem", "predicted", "actual"]).iter_rows()
    file = path.open(newline="")
    if path.suffix == ".jsonl":
        return ((row["golem"], row["predicted"], row["actual"]) for row in map(json.loads, file))
    next(reader := csv.reader(file))
    return reader


def main(path: Path) -> None:
    golems = defaultdict(lambda: (Accuracy(), DDM()))
    for row in rows(path):
        accuracy, detector = golems[row[0]]
        accuracy.update(row[2], row[1])
        detector.update(row[1] != row[2])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
