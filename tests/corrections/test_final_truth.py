"""Any series of corrections gives the measures and the verdict of a clean run of the final truth."""

from random import Random

import pytest

from bardo import Ticks
from bardo_contracts.corrections import OUTCOMES
from bardo_contracts.ticks import TICK
from bardo_intake import replay
from tests.support.correcting import FRAIL, audit, correct, measures, reinstate, vitals
from tests.support.messy import messy_life
from tests.support.streams import as_ticks, guesses, send

COUNT, RETUNED_AT = 520, 40
RETUNED = {"senescence.threshold": 0.4, "fitness.min_ticks": 60}
LIVES = [
    *((task, "standard") for task in ("labels", "probabilities", "numbers", "score", "pnl")),
    *((task, "classic") for task in ("labels", "numbers", "score", "pnl")),
]
QUICK = [(task, "standard") for task in ("labels", "probabilities", "score")] + [
    ("numbers", "classic"),
    ("pnl", "classic"),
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


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(1, 10))])
def test_any_series_of_corrections_gives_the_measures_of_the_final_truth(clade, seed):
    # The quick run has each task once, and both judges.
    for task, judge in LIVES if seed else QUICK:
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


def test_cited_lessons_stand_as_the_final_truth_would_have_left_them(clade):
    random, truth = Random(0), guesses(0, (COUNT, 0.8))
    settings = {"senescence.mode": "advise", "knowledge.demurrage": 0}
    golem, clean = (clade.summon(name, archetype=name, settings=settings, equip=False) for name in ("g", "clean"))
    for one in (golem, clean):
        entries = [one.learn(text, "heuristic", confidence=0.6) for text in ("Always", "Sometimes", "Lately")]
        one.validate(entries[0], "a review")
    cited = [entries[: 1 + tick % 2] + entries[2:] * (tick > 300) for tick in range(COUNT)]
    send(golem, truth, size=30, cited=cited)
    for _ in range(6):
        first = random.randrange(COUNT)
        mended = guesses(random.random(), (min(150, COUNT - first), random.choice([0.1, 0.95])))
        truth[first : first + len(mended)] = mended
        correct(golem, as_ticks(mended, first + 1))
    send(clean, truth, size=30, cited=cited)
    fields = {"confidence", "validations", "contradictions", "citations", "gain"}
    for own, other in zip(golem.grimoire().memories, clean.grimoire().memories, strict=True):
        assert own.model_dump(include=fields) == pytest.approx(other.model_dump(include=fields))

    golem.contradict(entries[2], "a later review")
    clean.contradict(entries[2], "a later review")
    for ticks in (as_ticks([("a", "b")], 400), as_ticks([truth[399]], 400)):
        correct(golem, ticks)
    verdicts = [[(it.validations, it.contradictions) for it in one.grimoire().memories] for one in (golem, clean)]
    assert verdicts[0] == verdicts[1]
    audit(clade)
