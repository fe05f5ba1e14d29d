"""The standard judge's comparison with understudies, on simulated ticks."""

import json

import numpy as np
import pytest
from pydantic import TypeAdapter

from bardo_contracts.settings import FitnessSettings, UnderstudySettings
from bardo_contracts.succession import Dimension
from bardo_contracts.ticks import Ticks
from bardo_fitness.measuring import Batch
from bardo_fitness.memory import difference, patched
from bardo_fitness.rivals import Rivals
from bardo_fitness.understudies import MAX_NAMES

STORED = TypeAdapter(Rivals)


def watched(task, own, actual, size=100_000, **theirs):
    """The proofs and the final state, which is stored as a change and read back after every batch."""
    state, proofs = {}, []
    for start in range(0, len(own), size):

        def cut(cells, start=start):
            return np.asarray(cells[start : start + size], dtype=object).tolist()

        if actual is None:
            columns, dimensions = {task: cut(own)}, []
        else:
            columns = {"predicted": {"outcome": cut(own)}, "actual": {"outcome": cut(actual)}}
            dimensions = [Dimension(name="outcome", weight=1, rate=0.01)]
        understudies = {name: {"outcome": cut(cells)} for name, cells in theirs.items() if set(cut(cells)) != {None}}
        ticks = Ticks.checked(tick=cut(range(len(own))), understudies=understudies, **columns)
        rivals = STORED.validate_python(state)
        batch = Batch(ticks, start, [], "skill", dimensions, FitnessSettings())
        proofs += rivals.watch(batch, task, UnderstudySettings())
        change = difference(state, STORED.dump_python(rivals), len(ticks.tick))
        state = patched(state, json.loads(json.dumps(change, sort_keys=True, allow_nan=False)))
    return proofs, STORED.validate_python(state)


def flags(random, fraud, recall, false_alarms):
    return np.where(random.random(len(fraud)) < np.where(fraud, recall, false_alarms), "fraud", "ok")


@pytest.mark.parametrize("share", [0.001, 0.01, 0.04])
def test_always_saying_ok_does_not_beat_a_model_that_finds_fraud(share):
    for seed in range(8):
        random = np.random.default_rng(seed)
        fraud = random.random(3_000) < share
        own, actual = flags(random, fraud, 0.9, 0.04), flags(random, fraud, 1, 0)
        assert watched("labels", own, actual, lazy=["ok"] * 3_000)[0] == []


def test_far_better_recall_wins_although_it_is_less_accurate():
    random = np.random.default_rng(0)
    fraud = random.random(5_000) < 0.01
    own, keen = flags(random, fraud, 0.2, 0.005), flags(random, fraud, 0.9, 0.04)
    proofs, _ = watched("labels", own, flags(random, fraud, 1, 0), keen=keen, alarmist=["fraud"] * 5_000)
    assert {proof.understudy for proof in proofs} == {"keen"}


def test_several_dimensions_are_compared_on_plain_accuracy(clade):
    golem, both = clade.summon("g", dimensions=["a", "b"]), lambda label: dict.fromkeys("ab", label)
    for tick in range(100):
        golem.record(tick, both("ok" if tick % 4 else "fraud"), both("ok"), understudies={"lazy": both("ok")})
    assert golem.status().death.understudy == "lazy"


def test_a_long_tail_of_classes_does_not_hide_a_better_understudy():
    random = np.random.default_rng(0)
    actual, wrong = (random.zipf(1.5, 600).astype(str) for _ in range(2))
    own, better = (np.where(random.random(600) < share, actual, wrong) for share in (0.6, 0.9))
    proofs, rivals = watched("labels", own, actual, better=better)
    assert [proof.understudy for proof in proofs] == ["better"]
    assert (rivals.view()[0].measure, rivals.view()[0].golem) == ("accuracy", pytest.approx(np.mean(own == actual)))


@pytest.mark.parametrize("base", [-5, 0])
def test_truer_probabilities_win_and_a_forecast_of_never_does_not(base):
    random = np.random.default_rng(0)
    true = 1 / (1 + np.exp(-base - 2.5 * random.normal(size=5_000)))
    actual, flat = (random.random(5_000) < true) * 1.0, np.full(5_000, true.mean())
    assert watched("probabilities", true, actual, never=0 * true, flat=flat)[0] == []
    assert watched("probabilities", flat, actual, never=0 * true, true=true)[0][0].understudy == "true"


@pytest.mark.parametrize("wild", ["actual", "own", "close", "far"])
@pytest.mark.parametrize("where", [slice(10, 11), slice(120, 130)])
def test_wild_numbers_do_not_blind_the_test(wild, where):
    random = np.random.default_rng(0)
    spreads = {"actual": 0, "own": 3, "close": 1, "far": 6}
    columns = {name: random.normal(50, spread, 600) for name, spread in spreads.items()}
    columns[wild][where] = 1e9
    assert [proof.understudy for proof in watched("numbers", **columns)[0]] == ["close"]


@pytest.mark.parametrize(
    ("task", "own", "usual", "disaster"), [("numbers", 1.0, 0.5, 100.0), ("pnl", 0.05, 1.0, -100.0)]
)
def test_small_wins_do_not_outweigh_disasters_that_keep_coming(task, own, usual, disaster):
    reckless = [disaster if tick % 30 == 29 else usual for tick in range(2_000)]
    assert watched(task, [own] * 2_000, [0.0] * 2_000 if task == "numbers" else None, reckless=reckless)[0] == []


@pytest.mark.parametrize(
    ("task", "own", "actual", "theirs", "expected"),
    [
        ("labels", [*"aabb"], [*"abab"], [*"abaa"], ("accuracy", 4, 0.5, 0.75, 0.25)),
        ("labels", [*"aaaabb"], [*"aaaaab"], [*"aaaaaa"], ("balanced_accuracy", 6, 0.9, 0.5, -0.4)),
        ("probabilities", [0.5, 0.5], [1.0, 0.0], [0.9, 0.3], ("brier", 2, 0.25, 0.05, 0.2)),
        ("numbers", [1.0, 5.0, 0.0, 0.0], [2.0] * 4, [2.0, 3.0, "", None], ("mae", 2, 2, 0.5, 1.5)),
        ("score", [0.5, 0.7], None, [0.4, 0.4], ("score", 2, 0.6, 0.4, -0.2)),
        ("pnl", [1.0, -3.0], None, [2.0, 2.0], ("pnl", 2, -1, 2, 3)),
    ],
)
def test_the_totals_are_in_the_measure_of_the_task(task, own, actual, theirs, expected):
    (it,) = watched(task, own, actual, v2=theirs)[1].view()
    assert (it.measure, it.outcomes, it.golem, it.understudy, it.lead) == pytest.approx(expected)


def test_the_standard_error_is_that_of_the_paired_differences():
    own, theirs = np.random.default_rng(0).random((2, 50))
    (it,) = watched("score", own, None, v2=theirs)[1].view()
    assert it.standard_error == pytest.approx(np.std(theirs - own, ddof=1) / 50**0.5)


@pytest.mark.parametrize("task", ["labels", "probabilities", "numbers", "score", "pnl"])
def test_batches_change_nothing(task):
    random = np.random.default_rng(0)
    actual = (random.random(1_300) < 0.1) * 1.0
    own, good, poor = (abs(actual - spread * random.random(1_300)) for spread in (0.8, 0.4, 1))
    if task == "labels":
        own, good, poor, actual = (cells.round().astype(str) for cells in (own, good, poor, actual))
    elif task in ("score", "pnl"):
        actual = None
    late = [None] * 200 + poor[200:].tolist()
    whole, *cut = (watched(task, own, actual, size, good=good, late=late) for size in (1_300, 1, 77))
    assert whole[0]
    assert cut == [whole, whole]


def test_ever_new_names_take_no_more_room():
    theirs = {f"v{n:03}": [0.5 if tick // 2 == n else None for tick in range(200)] for n in range(100)}
    _, rivals = watched("score", [0.5] * 200, None, 20, **theirs)
    assert len(rivals.standings) == MAX_NAMES
    assert [it.name for it in rivals.view()] == sorted(theirs)[-16:]
