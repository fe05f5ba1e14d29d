"""No report that intake accepts makes the standard judge raise, or record a number that is not finite."""

import json
from contextlib import suppress
from random import Random
from types import SimpleNamespace

import pytest

from bardo import Ticks
from bardo.reasons import lifted
from bardo_contracts.errors import Refused
from bardo_contracts.fitness import DeclineCleared, DeclineWarned, TaskInferred
from bardo_contracts.objectives import Objective
from bardo_contracts.ticks import MAX_EPOCH_S
from bardo_intake.spelling import canonical
from bardo_intake.vocabulary import Vocabulary
from tests.support.judging import Judged

SIZES = [1, 1, 1, 1e100, 1e-300, 5e-324, 0]
NAMES = ["a", "(other)", "two words", "plan=a", "keep", "1", "007", "é", "x\0y"]
OBJECTIVES = {
    "labels": ["recall[a] >= 0.7", "f1[(other)] >= 1e-99", "precision[two words] >= 0.999999", "accuracy >= 0.8"],
    "probabilities": ["auc >= 0.8", "log_loss <= 1e-99", "recall[1] >= 0.5", "brier <= 0.1", "accuracy >= 0.8"],
    "numbers": ["mae <= 2", "rmse <= 1e-99", "mae <= 1e-99", "rmse <= 1e99"],
    "score": ["score >= 0.6", "score[two words] >= 0.7"],
    "pnl": ["pnl >= 0", "pnl >= -1e99", "pnl >= 1e-99", "win_rate >= 50%"],
}


def spell(random, task, dimensions, start, count):
    """Simulated ticks that share one quality, one size of number, and the columns that they have."""
    skill, size = random.choice([0, 0.5, 0.95, 1, 1]), random.choice(SIZES)
    blanks, classes = random.choice([0, 0, 0, 0.1, 1]), NAMES[: random.choice([1, 2, 3, 9])]

    def column(make, gaps=0.0):
        return [None if random.random() < gaps else make() for _ in range(count)]

    def outcome():
        if task == "labels":
            return classes[0] if random.random() < 0.7 else random.choice(classes)
        return int(random.random() < 0.3 * (len(classes) > 1)) if task == "probabilities" else amount()

    def amount():
        return size * (random.uniform(-1, 1) if len(classes) > 1 else 1)

    def guess(actual):
        if random.random() < blanks:
            return ""
        if task == "probabilities":
            return abs((actual or 0) - random.choice([0, 1e-300, 0.2] if random.random() < skill else [0.5, 0.9, 1]))
        return actual if random.random() < skill and actual is not None else outcome()

    def result():
        good = random.random() < skill
        return (
            abs(amount()) * (1 if good else -1) if task == "pnl" else random.choice([1, 0.9] if good else [0, 1e-300])
        )

    ids = range(start, start + count)
    always = {"tick": list(ids) if random.random() < 0.7 else [f"id {i}" for i in ids]}
    optional = {
        "time": column(lambda: random.choice([-2e9, MAX_EPOCH_S, random.uniform(0, 2e9)]), 0.1),
        "regime": column(lambda: random.choice(classes), 0.1),
        "weight": column(lambda: random.choice([0, size]), random.choice([0, 0.1])),
        "segments": {name: column(lambda: random.choice(NAMES[:4]), 0.1) for name in ("segment", "plan")},
    }
    if dimensions:
        actual = {name: column(outcome, 0.3 * (name != dimensions[0])) for name in dimensions}
        own, rival, baseline = ({name: [*map(guess, cells)] for name, cells in actual.items()} for _ in range(3))
        always |= {"actual": actual, "predicted": own}
        optional |= {"baseline": baseline, "understudies": {"rival": rival}}
    else:
        always[task], optional["understudies"] = column(result), {"rival": {"outcome": column(result, 0.1)}}
        optional |= {"scores": {"two words": column(result, 0.1)}} if task == "score" else {}
    return Ticks(**always, **{name: cells for name, cells in optional.items() if random.random() < 0.5})


def odd_life(seed, task, spells=8):
    """Gives each report to one golem whole, and to its twin in two parts."""
    random = Random(f"{task} {seed}")
    dimensions = [] if task in ("score", "pnl") else random.choice([["outcome"], ["outcome"], ["x", "y"]])
    kind = random.choice([task, task, None, "numbers" if task != "labels" else None]) if dimensions else task
    settings = {"fitness.horizon": random.choice([1, 1, 40]), "decline.accept_after_ticks": random.choice([None, 100])}
    wish = {"kind": kind, "dimensions": dimensions, "settings": settings}
    whole, cut, objectives = Judged(**wish), Judged(**wish), OBJECTIVES[task] if len(dimensions) < 2 else []
    born = SimpleNamespace(kind=whole.birth.kind, dimensions=dimensions, vocabulary=Vocabulary(), horizon=None)
    for _ in range(spells):
        if random.random() < 0.4:
            chosen = {"fitness.objectives": [it for it in objectives if random.random() < 0.5]}
            whole.change(chosen)
            cut.change(chosen)
        reported = random.choice(["labels", "numbers"]) if dimensions and random.random() < 0.1 else task
        ticks = spell(random, reported, dimensions, whole.card.totals.ticks, count := random.choice([5, 30, 150, 150]))
        with suppress(Refused):
            ticks, middle = canonical(born, ticks), random.randrange(1, count)
            whole.take(ticks)
            for part in (range(middle), range(middle, count)):
                cut.take(Ticks.of_rows(ticks.take(part).rows()), through_json=True)
            json.dumps([whole.score.model_dump(), whole.card.judged, whole.card.memory], allow_nan=False)
    return whole, cut


def check(whole, cut):
    json.dumps([event.model_dump() for event in whole.events], allow_nan=False)
    assert all(0 <= fitness <= 1 for fitness in whole.fitness)
    assert cut.fitness == whole.fitness
    assert cut.of(DeclineWarned | DeclineCleared) == whole.of(DeclineWarned | DeclineCleared)
    assert cut.score.declines == whole.score.declines
    assert all(warning.decline.sentence() for warning in whole.warnings)


@pytest.mark.parametrize("task", OBJECTIVES)
def test_odd_reports_are_judged_and_alike_however_they_are_cut(task):
    for seed in range(3):
        check(*odd_life(seed, task))


def ticks_of(pairs, start=0, **columns):
    predicted, actual = ({"outcome": list(cells)} for cells in zip(*pairs, strict=True))
    return Ticks(tick=list(range(start, start + len(pairs))), predicted=predicted, actual=actual, **columns)


def test_a_task_that_is_inferred_late_is_judged_alike_tick_by_tick():
    random = Random(0)
    outcomes = [round(random.gauss(200, 30)) for _ in range(120)]
    pairs = [(str(it + random.randint(-6, 6)), str(it)) for it in outcomes]
    live, whole = Judged(), Judged().take(ticks_of(pairs))
    for i, pair in enumerate(pairs):
        live.take(ticks_of([pair], i))
    assert live.of(TaskInferred)[0].age > 10
    assert (live.score.task, live.fitness) == ("numbers", whole.fitness)


def test_a_segment_that_is_spelled_like_another_columns_has_its_own_watch():
    pairs = [("a" if i < 600 or i % 10 else "b", "a") for i in range(1_200)]
    segments = {
        "segment": ["plan=pro" if i % 10 == 0 else None for i in range(1_200)],
        "plan": ["pro" if i % 10 == 5 else None for i in range(1_200)],
    }
    life = Judged(kind="labels").take(ticks_of(pairs, segments=segments))
    assert {it.segment for it in life.score.declines} - {None} == {"segment=plan=pro"}


def test_a_class_called_other_does_not_hide_a_rare_one():
    actual = ["fraud" if i % 25 == 0 else "ok" if i % 2 else "(other)" for i in range(3_000)]
    pairs = [("ok" if it == "fraud" and i > 2_000 else it, it) for i, it in enumerate(actual)]
    assert "fraud" in [it.of for it in Judged(kind="labels").take(ticks_of(pairs)).score.declines]


def test_a_profitable_trader_that_is_mostly_idle_is_not_warned():
    random = Random(0)
    pnl = [0.0 if random.random() < 0.9 else 4.0 if random.random() < 0.3 else -1.0 for _ in range(10_000)]
    life = Judged(kind="pnl").take(Ticks(tick=list(range(10_000)), pnl=pnl))
    assert (life.warnings, life.death, life.score.beats_naive) == ([], None, True)


def test_an_objective_on_the_accuracy_of_probabilities_counts_every_dimension():
    life = Judged(kind="probabilities", dimensions=["x", "y"], settings={"fitness.objectives": "accuracy >= 0.8"})
    actual = [float(i % 2) for i in range(300)]
    predicted = {"x": actual, "y": [it / 4 for it in actual]}
    life.take(Ticks(tick=list(range(300)), predicted=predicted, actual={"x": actual, "y": actual}))
    life.take(Ticks(tick=list(range(300, 600)), predicted=predicted, actual={"x": actual, "y": actual}))
    assert [round(it.now, 2) for it in life.score.declines] == [0.75]


def test_weights_too_small_to_average_are_borne():
    life = Judged(kind="labels", settings={"fitness.objectives": "accuracy >= 0.8"})
    assert not life.take(ticks_of([("a", "a")] * 50, weight=[0.0] * 49 + [5e-324])).warnings


def test_a_withdrawn_objective_is_not_said_to_be_an_accepted_level():
    life = Judged(kind="labels", settings={"fitness.objectives": "accuracy >= 0.8"}).take(ticks_of([("a", "b")] * 99))
    (cleared,) = life.change({"fitness.objectives": ""}).take(ticks_of([("a", "b")], 99)).clearings
    assert lifted(cleared).endswith("since the objective accuracy >= 0.8 was withdrawn.")


@pytest.mark.parametrize("text", ["mae <= 10e99", "mae <= 0.1e-99", "accuracy >= 1e-99%"])
def test_the_spelling_of_an_objective_can_be_read_again(text):
    assert Objective.parse(str(Objective.parse(text))) == Objective.parse(text)


def test_a_limit_that_rounds_to_1_is_refused():
    with pytest.raises(ValueError, match="between 0 and 1"):
        Objective.parse("accuracy >= 0.9999999999999")
