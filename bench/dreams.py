"""Whether dreams find a planted weakness and nothing in noise, what they cost, and what they find on real data."""

import csv
import gzip
import tempfile
import time
from collections import Counter, defaultdict
from operator import eq
from statistics import fmean, median

import bardo
from bardo_contracts.dreams import DreamerBorn, Dreamt
from bardo_contracts.fitness import TicksScored
from bardo_contracts.knowledge import Origin
from bardo_dreams import living, stretches
from bardo_dreams.dreamer import evolve
from bench.markets import DATA
from bench.report import Report
from tests.support import dreaming

LIVES, TICKS = 40, 5_000
FIRST_SEED = 100_000
"""The constants of dreams were chosen on lower seeds."""
IMMORTAL = {"senescence.mode": "advise"}
REFUNDS = {"refund", "weekends"}
WEAKNESSES = {
    "refunds at weekends, 71% against 12%": (REFUNDS, dreaming.weekend_refund, 0.71, 0.12),
    "one country in 12, 40% against 15%": ({"land-3"}, lambda it: it.country == "land-3", 0.4, 0.15),
    "one predicted class, 30% against 15%": ({"deny"}, lambda it: it.predicted == "deny", 0.3, 0.15),
    "low confidence, 35% against 15%": ({"under 0.5"}, lambda it: it.confidence < 0.5, 0.35, 0.15),
    "nights, 40% against 12%": ({"00:00 to 06:00"}, lambda it: it.hour < 6, 0.4, 0.12),
    "one regime, 50% against 12%": ({"sale"}, lambda it: it.regime == "sale", 0.5, 0.12),
    "scores, refunds at weekends, 0.55 against 0.8": (REFUNDS, dreaming.weekend_refund, 0.45, 0.2, "score"),
    "numbers, refunds at weekends, errors tripled": (REFUNDS, dreaming.weekend_refund, 0.3, 0.1, "numbers"),
}
NOISES = {
    "steady at 80%": (lambda rng, n: [0.2] * n,),
    "steady at 98%": (lambda rng, n: [0.02] * n,),
    "errors in spells": (dreaming.spells,),
    "long spells, and topics in runs": (lambda rng, n: dreaming.spells(rng, n, mean_ticks=150), "labels", 0.95),
    "a slow decline": (lambda rng, n: [0.05 + 0.3 * i / n for i in range(n)], "labels", 0.9),
    "a sudden fall": (lambda rng, n: ([0.1] * rng.randrange(n) + [0.35] * n)[:n], "labels", 0.9),
    "scores in spells": (lambda rng, n: dreaming.spells(rng, n, 0.2, 0.5), "score"),
    "heavy-tailed numbers in spells": (lambda rng, n: dreaming.spells(rng, n, 0.1, 0.4), "numbers"),
}
FEATURES = ("category", "subcategory", "location", "u_symptom", "opened_by")
LIFE_TICKS, EARLY_TICKS = 2_000, 100


def _confirmations(make, shape):
    """For each life, every confirmation with its age, whether or not the lesson still stands.

    It calls the service's decisions directly, which allows hundreds of lives. The golem stays healthy, so that it
    never stops proposing.
    """
    for seed in range(FIRST_SEED + 1_000 * shape, FIRST_SEED + 1_000 * shape + LIVES):
        ticks, kind = make(seed)
        dimensions = [] if kind == "score" else ["outcome"]
        born = DreamerBorn(
            golem="desk", origin=Origin(), kind=kind, dimensions=dimensions, enabled=True, inheritance=0.7
        )
        hits = ticks.score or list(map(eq, ticks.predicted["outcome"], ticks.actual["outcome"]))
        scored = TicksScored.model_construct(
            tick=ticks.tick, accuracy=hits, measures={"r2": []} if kind == "numbers" else {}
        )
        batch = stretches.batch(kind, dimensions, scored, ticks, TICKS)
        events = living.live(evolve(None, born), "desk", batch, TICKS, (), dies=True)
        dreams = [event.dream for event in events if isinstance(event, Dreamt)]
        yield [(dream.age, it) for dream in dreams for it in dream.insights if it.what == "confirmed"]


def _planted(report):
    for shape, (name, (values, *how)) in enumerate(WEAKNESSES.items()):
        kind, ages, others = how[3] if how[3:] else "labels", [], 0
        for life in _confirmations(lambda seed, how=how, kind=kind: (dreaming.planted(seed, TICKS, *how), kind), shape):
            exact = [age for age, it in life if it.direction == "wrong" and {c.value for c in it.where} == values]
            ages, others = ages + exact[:1], others + len(life) - len(exact)
        report.figure(f"{name}: found, % of {LIVES}", 100 * len(ages) / LIVES, 90)
        report.figure("  median age when confirmed", median(ages or [0]))
        report.figure("  other lessons in a life", others / LIVES)


def _noise(report):
    for shape, (name, how) in enumerate(NOISES.items(), len(WEAKNESSES)):
        kind = how[1] if how[1:] else "labels"
        lives = _confirmations(lambda seed, how=how, kind=kind: (dreaming.noise(seed, TICKS, *how), kind), shape)
        report.figure(f"noise, {name}: any lesson, % of {LIVES}", 100 * fmean(map(bool, lives)), at_most=5)


def _cost(report):
    ticks = dreaming.planted(FIRST_SEED, 10_000)
    with tempfile.TemporaryDirectory() as home, bardo.connect(home) as clade:
        golem, start = clade.summon("desk", settings=IMMORTAL), time.process_time()
        for part in range(10):
            later = {"tick": [part * 10_000 + it for it in ticks.tick], "time": [part * 2e7 + it for it in ticks.time]}
            golem.report(ticks.model_copy(update=later))
        reported = time.process_time()
        golem.dreams()
        report.figure(
            "dreaming 100,000 ticks, times reporting them", (time.process_time() - reported) / (reported - start)
        )
        report.figure("  CPU for each tick, µs", 10 * (time.process_time() - reported))


class _Router:
    """Sends an incident to the group that most often took those like it."""

    def __init__(self):
        self.seen = defaultdict(Counter)

    @staticmethod
    def keys(row):
        return [(row["subcategory"], row["opened_by"]), (row["subcategory"],), ()]

    def predict(self, row, hints=()):
        """A hint from a lesson comes before a guess from all incidents."""
        *alike, overall = (self.seen[key] for key in self.keys(row))
        guess = next((counts.most_common(1)[0][0] for counts in alike if counts), None)
        hinted = (it["usual_outcome"] for it in hints if "usual_outcome" in it and _meets(it, row))
        return guess or next(hinted, None) or (overall.most_common(1) or [("",)])[0][0]

    def learn(self, row):
        for key in self.keys(row):
            self.seen[key][row["first_group"]] += 1


def _meets(notes, row, predicted=None):
    """Whether an incident meets a lesson's conditions. Those about time are taken as not met."""
    known = {("segment", name): row[name] for name in FEATURES} | {("predicted", None): predicted}
    numbers = [n for n in (1, 2) if f"on_{n}" in notes]
    return all(known.get((notes[f"on_{n}"], notes.get(f"column_{n}"))) == notes[f"value_{n}"] for n in numbers)


def _incidents(report):
    with gzip.open(DATA / "incidents-2016.csv.gz", "rt") as file:
        rows = [row for row in csv.DictReader(file) if row["first_group"] != "?"]
    early, flagged, fates, confirmed, elder = defaultdict(list), defaultdict(list), Counter(), [], _Router()
    with tempfile.TemporaryDirectory() as home, bardo.connect(home) as clade:
        golem = clade.summon("router", kind="labels", settings=IMMORTAL)
        for start in range(0, len(rows) - LIFE_TICKS + 1, LIFE_TICKS):
            life, router, said = rows[start : start + LIFE_TICKS], _Router(), []
            notes = [
                it.annotations for it in golem.grimoire().memories if it.domain == "dreams" and it.status == "active"
            ]
            for age, row in enumerate(life):
                said.append(router.predict(row, notes))
                if start and age < EARLY_TICKS:
                    guesses = router.predict(row), said[-1], elder.predict(row), elder.predict(row, notes)
                    for name, guess in zip(("blank", "lessons", "counts", "counts and lessons"), guesses, strict=True):
                        early[name].append(guess == row["first_group"])
                    warned = any(it["direction"] == "wrong" and _meets(it, row, said[-1]) for it in notes)
                    flagged[warned].append(said[-1] != row["first_group"])
                    elder.learn(row)
                router.learn(row)
            golem.report(
                bardo.Ticks(
                    tick=[row["number"] for row in life],
                    time=[row["opened_at"] for row in life],
                    segments={name: [row[name] for row in life] for name in FEATURES},
                    predicted={"outcome": said},
                    actual={"outcome": [row["first_group"] for row in life]},
                )
            )
            clade.kill(golem.id)
            held = golem.dreams().hypotheses
            fates.update(it.status for it in held if it.inherited_from and it.lesson and it.number)
            confirmed.append([it.text for it in held if it.status == "confirmed"])
            golem, elder = clade.succeed(golem.id), router
    report.figure(f"incidents: lessons standing at death, mean of {len(confirmed)} lives", fmean(map(len, confirmed)))
    for text in confirmed[0]:
        print(f"    {text}")
    for status, count in sorted(fates.items()):
        report.figure(f"  inherited lessons that the journal lists at death as {status}", count)
    for name, hits in early.items():
        report.figure(f"  an heir's first {EARLY_TICKS}, with {name}, % right", 100 * fmean(hits))
    for warned, misses in sorted(flagged.items()):
        report.figure(
            f"  % wrong of the {len(misses):,} {'with' if warned else 'without'} a warning", 100 * fmean(misses)
        )


def measure(report: Report) -> None:
    _cost(report)
    _planted(report)
    _noise(report)
    if (DATA / "incidents-2016.csv.gz").exists():
        _incidents(report)
