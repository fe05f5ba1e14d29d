"""Any series of corrections gives the measures and the verdict of a clean run of the final truth."""

from random import Random

import pytest

from bardo import Ticks
from bardo_contracts.corrections import OUTCOMES
from bardo_contracts.ticks import TICK
from bardo_intake import replay
from tests.support.correcting import FRAIL, audit, correct, measures, reinstate, vitals
from tests.support.messy import messy_life

COUNT, RETUNED_AT = 520, 40
RETUNED = {"senescence.threshold": 0.4, "fitness.min_ticks": 60}
LIVES = [
    *((task, "standard") for task in ("labels", "probabilities", "numbers", "score", "pnl")),
    *((task, "classic") for task in ("labels", "numbers", "score", "pnl")),
]


@pytest.fixture(autouse=True)
def _many_waypoints(monkeypatch):
    monkeypatch.setattr(replay, "WAYPOINT_INPUTS", 5)
    monkeypatch.setattr(replay, "WAYPOINT_TICKS", 90)


def outcome_of(row):
    return {column: cell for column, cell in row.items() if column[0] in OUTCOMES}


def live_through(clade, golem, rows, random):
    """Reports the rows in any batches, between corrections. Gives the final truth."""
    truth, withdrawn = [], set()
    while len(truth) < len(rows):
        if len(truth) == RETUNED_AT:
            clade.change_settings(golem.id, RETUNED)
        end = RETUNED_AT if len(truth) < RETUNED_AT else len(rows)
        new = rows[len(truth) : min(end, len(truth) + random.choice([1, 1, 7, 40, 120]))]
        if not truth or random.random() < 0.6:
            golem.report(Ticks.of_rows(new))
            truth += new
            continue
        first = random.choice([random.randrange(len(truth)), max(0, len(truth) - 5)])
        stretch = range(first, min(len(truth), first + random.choice([1, 10, 200])))
        replaced = [tick for tick in stretch if random.random() < 0.8]
        withdraw = random.sample(stretch, min(len(stretch), random.choice([0, 0, 3])))
        for tick in sorted({*replaced} - {*withdraw}):
            other = outcome_of(random.choice(rows[:300]))
            truth[tick] = truth[tick] | {column: other[column] for column in outcome_of(truth[tick]).keys() & other}
        withdrawn = withdrawn - {*replaced} | {*withdraw}
        new = new if random.random() < 0.3 else []
        given = [*({TICK: tick} | outcome_of(truth[tick]) for tick in replaced), *new]
        correct(golem, Ticks.of_rows(given) if given else None, withdraw=withdraw, more=random.random() < 0.3)
        truth += new
        if vitals(golem).death and vitals(golem).death.overturned and random.random() < 0.5:
            reinstate(golem)
    correct(golem)
    return [row for row in truth if row[TICK] not in withdrawn]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 12))])
def test_any_series_of_corrections_gives_the_measures_of_the_final_truth(clade, seed):
    for task, judge in LIVES:
        random = Random(f"{seed} {task} {judge}")
        names = [] if task in ("score", "pnl") else random.choice([["outcome"], ["x", "y"]])
        settings = FRAIL | {"fitness.judge": judge, "senescence.mode": random.choice(["enforce", "enforce", "advise"])}
        kind = random.choice([task, "numbers"]) if task == "probabilities" else task
        wish = {"kind": kind, "dimensions": names, "settings": settings, "equip": False}
        golem, clean = (clade.summon(f"{name}-{task}-{judge}", **wish) for name in ("corrected", "clean"))
        rows = messy_life(random.randrange(10_000), task, COUNT, names).rows()

        truth = live_through(clade, golem, rows, random)
        clean.report(Ticks.of_rows(row for row in truth if row[TICK] < RETUNED_AT))
        clade.change_settings(clean.id, RETUNED)
        clean.report(Ticks.of_rows(row for row in truth if row[TICK] >= RETUNED_AT))

        death = vitals(golem).death
        assert bool(death and not death.overturned) == bool(vitals(clean).death), golem.id
        if death and death.overturned:
            reinstate(golem)
        assert measures(golem) == measures(clean), golem.id
    audit(clade)
