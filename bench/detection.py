"""False alarms and delays on simulated golems, with River's ADWIN on the same falls."""

import tempfile
from math import inf
from statistics import median

from river.drift import ADWIN

import bardo
from bench.report import Report
from tests.support.populations import falling, steady

# The tests use seed 0.
SEED = 1


def adwin_delay(fall: int, pairs: list[tuple[str, str]]) -> float:
    detector = ADWIN()
    for tick, (predicted, actual) in enumerate(pairs, 1):
        detector.update(predicted == actual)
        if detector.drift_detected and tick > fall:
            return tick - fall
    return inf


def measure(report: Report) -> None:
    with tempfile.TemporaryDirectory() as home, bardo.connect(home) as clade:
        for stickiness in (0.0, 0.5, 0.9):
            golems = list(steady(clade, stickiness, SEED))
            name = f"of 100 steady, errors repeating {stickiness:.0%}" if stickiness else "of 100 steady"
            deaths, warnings = sum(bool(g.death) for g in golems), sum(bool(g.declined_at) for g in golems)
            report.figure(f"{name}: died", deaths, at_most=inf if stickiness else 0)
            report.figure(f"{name}: warned", warnings, at_most=inf if stickiness else 5)
        falls = list(falling(clade, 0.5, SEED))
        mild = list(falling(clade, 0.7, SEED))
    report.figure("of 100 that fall from 90% to 50%: died", sum(bool(g.death) for *_, g in falls), at_least=100)
    deaths = [g.death.tick - fall if g.death else inf for fall, _, g in falls]
    report.figure("  median ticks to death", median(deaths), at_most=700)
    warnings = [g.declined_at - fall if (g.declined_at or 0) > fall else inf for fall, _, g in falls]
    report.figure("  median ticks to the warning", median(warnings), at_most=40)
    report.figure("  median ticks for ADWIN", median(adwin_delay(fall, pairs) for fall, pairs, _ in falls))
    report.figure("of 100 that fall from 90% to 70%: died within 2,000 ticks", sum(bool(g.death) for *_, g in mild))
    report.figure("of 100 that fall from 90% to 70%: warned", sum(bool(g.declined_at) for *_, g in mild))
