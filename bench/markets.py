"""The reference golem on real data: mortal, immortal and naive."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from bench.report import Report
from tests.support.fleet import BARDO

DATA = Path(os.getenv("BARDO_DATA_DIR", "../shared/data"))
FILES = {
    "uniswap-2022": "--price price --yield volume_per_liquidity",
    "defi-2023": "--price price --yield supply_rate --gas gas_gwei",
    "elec2": "--target class",
    "incidents-2016": "--target first_group --time opened_at "
    "--features location,category,subcategory,u_symptom,opened_by",
}


def run(path: Path, options: str) -> dict:
    with tempfile.TemporaryDirectory() as home:
        command = [*BARDO, "run", path, *options.split(), "--home", home, "--json"]
        return json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))


def measure(report: Report) -> None:
    for name, columns in FILES.items():
        path = DATA / f"{name}.csv.gz"
        if not path.exists():
            print(f"{name}: skipped, since it is not under BARDO_DATA_DIR")
            continue
        for label, learning in (("learning", ""), ("frozen after 1,000", "--learn-for 1000")):
            mortal, immortal = (run(path, f"{columns} {learning} {more}") for more in ("", "--no-mortality"))
            naive = 100 * immortal["naive_accuracy"]
            floor = float("-inf") if learning else round(naive - 3, 1)
            report.figure(f"{name}, {label}: mortal ({mortal['deaths']} deaths), %", 100 * mortal["accuracy"], floor)
            report.figure(f"{name}, {label}: immortal, %", 100 * immortal["accuracy"])
        report.figure(f"{name}: naive, %", naive)
