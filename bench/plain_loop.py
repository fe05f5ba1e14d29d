"""The yardstick for embedded ingest: the same CSV, straight into River, with nothing checked or stored."""

import csv
import sys
import time
from collections import defaultdict
from pathlib import Path

from river.drift.binary import DDM
from river.metrics import Accuracy


def main(path: Path) -> None:
    start = time.perf_counter()
    golems = defaultdict(lambda: (Accuracy(), DDM()))
    with path.open(newline="") as file:
        rows = csv.reader(file)
        next(rows)
        for golem, _, predicted, actual in rows:
            accuracy, detector = golems[golem]
            accuracy.update(actual, predicted)
            detector.update(predicted != actual)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
