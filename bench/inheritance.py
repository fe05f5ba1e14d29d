"""What inheritance gives a newborn reference golem on real data, and what it costs over a whole run."""

import csv
import gzip
from math import inf
from statistics import fmean

from bench import markets
from bench.report import Report

FILES = markets.FILES | {"gas-sensors": "--target gas --features {features}"}
SHORT_LIVES = "--max-age 2000"


def _columns(name: str) -> str:
    with gzip.open(markets.DATA / f"{name}.csv.gz", "rt") as file:
        header = next(csv.reader(file))
    return FILES[name].format(features=",".join(column for column in header if column not in ("gas", "batch")))


def _early(run: dict) -> float:
    found = [one["early_accuracy"] for one in run["generations"] if one["generation"]]
    return 100 * fmean(accuracy for accuracy in found if accuracy is not None)


def measure(report: Report) -> None:
    for name in FILES:
        path = markets.DATA / f"{name}.csv.gz"
        if not path.exists():
            print(f"{name}: skipped, since it is not under BARDO_DATA_DIR")
            continue
        for lives in (SHORT_LIVES, ""):
            options = f"{_columns(name)} {lives}"
            heirs, blank = (markets.run(path, f"{options} {more}") for more in ("", "--no-inheritance"))
            label = f"{name}, {lives or 'no age limit'}"
            report.figure(f"{label}: inheriting ({heirs['deaths']} deaths), %", 100 * heirs["accuracy"])
            report.figure(f"{label}: blank ({blank['deaths']} deaths), %", 100 * blank["accuracy"])
            report.figure(f"{label}: gain, points", 100 * (heirs["accuracy"] - blank["accuracy"]), -1)
            if lives:
                floor = 10 if name == "incidents-2016" else -inf
                report.figure(f"{label}: first 100, inheriting, %", _early(heirs))
                report.figure(f"{label}: first 100, blank, %", _early(blank))
                report.figure(f"{label}: first 100, gain, points", _early(heirs) - _early(blank), floor)
