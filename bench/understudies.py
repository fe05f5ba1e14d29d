"""Replacing a River model by understudies, against drift detectors; and how often each does so for nothing."""

import os
import tempfile
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean

from river import drift

import bardo
from bardo_files.observations import read_observations
from bardo_lab.model import Model
from bench import markets
from bench.report import Report
from tests.support.understudies import rivals

FILES = {"elec2": "gaussian", "gas-sensors": "gaussian", "incidents-2016": "of_codes"}
LATE, FIXED_AGE, LIVES, STEADY_TICKS = 48, 500, 1_000, 20_000
PRESETS = ("standard", "eager")
DETECTORS = {"DDM": drift.binary.DDM, "DDM, warmed": drift.binary.DDM, "ADWIN": drift.ADWIN}
MORE_DETECTORS = DETECTORS | {"EDDM": drift.binary.EDDM, "HDDM-A": drift.binary.HDDMA, "HDDM-W": drift.binary.HDDMW}


def _source(name: str | Path) -> tuple[Path, str, str]:
    """The file, its columns and its learner. A further stream has numbers for features, and its label in `y`."""
    if isinstance(name, Path):
        return name, "--target y", "bench.learners:gaussian"
    return markets.path(name), markets.columns(name), f"bench.learners:{FILES[name]}"


def _retrained(name: str | Path, policy: str, delay: int) -> dict:
    """As River's DriftRetrainingClassifier does it, which knows no delay. A warmed model learns from the warning on."""
    path, columns, learner = _source(name)
    make = partial(Model, learner, ["y"], numbers=False)
    model, detector, waiting, hits, resets = make(), MORE_DETECTORS.get(policy, type(None))(), deque(), [], 0
    spare = make()
    words = columns.split()
    options = dict(zip(words[::2], words[1::2], strict=True))
    target = options["--target"]
    chosen = options["--features"].split(",") if "--features" in options else None
    with read_observations(path, required=[target], features=chosen, time=options.get("--time")) as rows:
        for number, (_, cells) in enumerate(rows, 1):
            features = {feature: cells[feature] for feature in rows.features}
            hit = model.predict(features).labels["y"] == cells[target]
            hits += [] if cells[target] is None else [hit]
            waiting.append((features, cells[target], hit))
            alarm = policy == "fixed age" and number % FIXED_AGE == 0
            features, label, hit = waiting.popleft() if len(waiting) > delay else (None, None, None)
            if label is not None and detector is not None:
                detector.update(int(not hit))
                alarm = detector.drift_detected
                if policy == "DDM, warmed" and detector.warning_detected:
                    spare.learn(features, {"y": label})
            if alarm:
                model, spare, resets = spare, make(), resets + 1
            if label is not None:
                model.learn(features, {"y": label})
    return {"accuracy": fmean(hits), "deaths": resets, "extra_predictions": 0, "ticks": len(hits)}


def _lived(name: str | Path, policy: str, delay: int) -> dict:
    if policy not in PRESETS:
        return _retrained(name, policy, delay)
    path, columns, learner = _source(name)
    return markets.run_file(path, f"{columns} --model {learner} --delay {delay} --set understudies.preset={policy}")


def further_streams(report: Report) -> None:
    folder, policies = os.getenv("BARDO_STREAMS_DIR"), ("never replaced", *MORE_DETECTORS, "standard")
    with ProcessPoolExecutor(2) as pool:
        for path in sorted(Path(folder).glob("*.csv")) if folder else ():
            for policy, run in zip(policies, pool.map(partial(_lived, path, delay=0), policies), strict=True):
                report.figure(f"{path.stem}: {policy} ({run['deaths']} replaced), %", 100 * run["accuracy"])


def _alarms(policy: str, lives: range) -> int:
    """Steady streams from 60% to 90%. The understudy is as good as the golem, which is the worst case."""
    alarms = 0
    with tempfile.TemporaryDirectory() as home, bardo.connect(home) as clade:
        for life in lives:
            accuracy = Random(life).uniform(0.6, 0.9)
            batches = rivals(life, STEADY_TICKS, accuracy, {"twin": accuracy})
            if policy == "DDM":
                detector, misses = DETECTORS[policy](), (_misses(ticks) for ticks in batches)
                alarms += any(detector.update(miss) or detector.drift_detected for batch in misses for miss in batch)
            else:
                golem = clade.summon(f"g{life}", settings={"understudies.preset": policy}, equip=False)
                alarms += any(golem.report(ticks) and golem.status().death for ticks in batches)
    return alarms


def _misses(ticks: bardo.Ticks) -> list[int]:
    return [int(a != b) for a, b in zip(ticks.predicted["outcome"], ticks.actual["outcome"], strict=True)]


def measure(report: Report) -> None:
    rows = [(policy, delay) for delay in (0, LATE) for policy in (*DETECTORS, *PRESETS)]
    rows = (
        [("never replaced", 0), ("fixed age", 0), *rows] if all(markets.path(name).exists() for name in FILES) else []
    )
    with ProcessPoolExecutor(2) as pool:
        runs = {row: [pool.submit(_lived, name, *row) for name in FILES] for row in rows}
        halves = range(0, LIVES, 2), range(1, LIVES, 2)
        counts = {policy: [pool.submit(_alarms, policy, half) for half in halves] for policy in ("DDM", *PRESETS)}
        means = {}
        for (policy, delay), futures in runs.items():
            results, label = [future.result() for future in futures], f"{policy}, {delay} late" if delay else policy
            for name, run in zip(FILES, results, strict=True):
                cost = f"{run['deaths']} replaced, {run['extra_predictions'] / run['ticks']:.1f} extra"
                report.figure(f"{label}: {name} ({cost}), %", 100 * run["accuracy"])
            means[policy, delay] = 100 * fmean(run["accuracy"] for run in results)
            report.figure(f"{label}: mean, %", means[policy, delay])
            if policy in PRESETS:
                lead = means[policy, delay] - max(means[detector, delay] for detector in DETECTORS)
                report.figure("  less the better detector's", lead, -1 if (policy, delay) == ("standard", 0) else 0)
        alarms = {policy: 100 * sum(half.result() for half in both) / LIVES for policy, both in counts.items()}
    report.figure(f"false alarms in {LIVES:,} steady lives: DDM, %", alarms["DDM"])
    report.figure("  standard, %", alarms["standard"], at_most=5)
    report.figure("  eager, %", alarms["eager"], at_most=alarms["DDM"])
    further_streams(report)
