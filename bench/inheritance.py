"""What inheritance gives a newborn reference golem on real data, and what it costs over a whole run."""

from math import inf
from statistics import fmean

from bench import markets
from bench.report import Report

SHORT_LIVES = "--max-age 2000 --no-understudies"


def _early(run: dict) -> float:
    found = [one["early_accuracy"] for one in run["generations"] if one["generation"]]
    return 100 * fmean(accuracy for accuracy in found if accuracy is not None)


def measure(report: Report) -> None:
    for name in markets.present():
        heirs, blank = markets.run_each(name, SHORT_LIVES, f"{SHORT_LIVES} --no-inheritance")
        report.figure(f"{name}: inheriting ({heirs['deaths']} deaths), %", 100 * heirs["accuracy"])
        report.figure(f"{name}: blank ({blank['deaths']} deaths), %", 100 * blank["accuracy"])
        report.figure(f"{name}: gain, points", 100 * (heirs["accuracy"] - blank["accuracy"]), -1)
        report.figure(f"{name}: first 100, inheriting, %", _early(heirs))
        report.figure(f"{name}: first 100, blank, %", _early(blank))
        floor = 10 if name == "incidents-2016" else -inf
        report.figure(f"{name}: first 100, gain, points", _early(heirs) - _early(blank), floor)
        held, failed, given = (
            sum(getattr(life, count) for life in heirs["assessments"])
            for count in ("validated", "contradicted", "inherited")
        )
        report.figure(f"{name}: held, of {held + failed} inherited and judged, %", 100 * held / (held + failed), 50)
        report.figure(f"{name}: held, of all {given} inherited, %", 100 * held / given)
