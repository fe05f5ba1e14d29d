"""False alarms and delays on simulated lives: the standard judge, beside the classic one and River's ADWIN."""

from math import inf

from river.drift import ADWIN

from bench.report import Report
from tests.support.lives import FALLING, SOUND, Story, delay, false_share, first_warning, judged, lives

# The tests use other seeds.
SEED, LIVES, SOUND_TICKS = "bench", 40, 12_000


def adwin(story: Story, rows: list[dict]) -> int | None:
    detector = ADWIN()
    for tick, row in enumerate(rows):
        if story.kind in ("score", "pnl"):
            detector.update(row[story.kind])
        else:
            guess, outcome = row["predicted"], row["actual"]
            detector.update(guess != outcome if story.kind == "labels" else abs(guess - outcome))
        if detector.drift_detected and tick >= story.known_from:
            return tick
    return None


def measure(report: Report) -> None:
    for name, story in (SOUND | FALLING).items():
        warned: dict[str, list] = {"standard": [], "classic": [], "ADWIN": []}
        died: dict[str, list] = {"standard": [], "classic": []}
        for fall, rows in lives(story, f"{SEED} {name}", LIVES, SOUND_TICKS):
            for judge in died:
                life = judged(story.kind, rows, **{"fitness.judge": judge})
                warned[judge].append((fall, first_warning(story, life)))
                died[judge].append((fall, life.death and life.death.tick))
            warned["ADWIN"].append((fall, adwin(story, rows)))
        for what, found, most, within in (
            ("warned", warned, 12.5, story.warned_within),
            ("dead", died, 2.5, story.dead_within),
        ):
            for who, alarms in found.items():
                ours = who == "standard"
                report.figure(
                    f"{name}: {what} falsely, {who}, %", 100 * false_share(story, alarms), at_most=most if ours else inf
                )
                if within:
                    report.figure(f"  median ticks until {what}, {who}", delay(alarms), at_most=within if ours else inf)
