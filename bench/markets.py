"""The reference golem on real data: mortal, immortal and naive."""

import csv
import gzip
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from math import inf
from pathlib import Path

import bardo
from bench.report import Report
from tests.support.fleet import BARDO

DATA = Path(os.getenv("BARDO_DATA_DIR", "../shared/data"))
FILES = {
    "uniswap-2022": "--price price --yield volume_per_liquidity",
    "defi-2023": "--price price --yield supply_rate --gas gas_gwei",
    "elec2": "--target class",
    "gas-sensors": "--target gas --features {features}",
    "incidents-2016": "--target first_group --time opened_at "
    "--features location,category,subcategory,u_symptom,opened_by",
}
FLOORS = {"elec2": 85.3, "gas-sensors": 96.2, "incidents-2016": 75.0}
FROZEN = "--learn-for 1000"
IMMORTAL = "--no-mortality --no-understudies"


def path(name: str) -> Path:
    return DATA / f"{name}.csv.gz"


def present() -> Iterator[str]:
    for name in FILES:
        if path(name).exists():
            yield name
        else:
            print(f"{name}: skipped, since it is not under BARDO_DATA_DIR")


def columns(name: str) -> str:
    with gzip.open(path(name), "rt") as file:
        header = next(csv.reader(file))
    return FILES[name].format(features=",".join(column for column in header if column not in ("gas", "batch")))


def run(name: str, options: str) -> dict:
    return run_file(path(name), f"{columns(name)} {options}")


def run_file(file: Path, options: str) -> dict:
    with tempfile.TemporaryDirectory() as home:
        command = [*BARDO, "run", file, *options.split(), "--home", home, "--json"]
        result = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        with bardo.connect(home) as clade:
            return result | {"assessments": [one for line in clade.lineages() for one in line.assessments.values()]}


def run_each(name: str, *options: str) -> list[dict]:
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(lambda one: run(name, one), options))


def measure(report: Report) -> None:
    for name in present():
        mortal, frozen, immortal, stuck = run_each(name, "", FROZEN, IMMORTAL, f"{FROZEN} {IMMORTAL}")
        naive = 100 * immortal["naive_accuracy"]
        floor = FLOORS.get(name, round(naive - 3, 1))
        report.figure(f"{name}: naive, %", naive)
        for label, result, least in (
            ("learning, mortal", mortal, floor),
            ("learning, immortal", immortal, -inf),
            ("frozen, mortal", frozen, -inf),
            ("frozen, immortal", stuck, -inf),
        ):
            report.figure(f"{name}: {label} ({result['deaths']} deaths), %", 100 * result["accuracy"], least)
