"""Whatever a golem reports, the standard judge says the same however the ticks are cut, in bounded memory."""

import json
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bardo import Ticks
from bardo_contracts.fitness import Notice, TicksScored
from bardo_contracts.limits import MAX_SEGMENTS
from tests.support.judging import Judged
from tests.support.messy import messy_life

OBJECTIVES = {
    "labels": "recall[rare] >= 0.7, f1[rare] >= 0.4, accuracy >= 0.8",
    "probabilities": "auc >= 0.8, log_loss <= 0.6, precision[1] >= 0.5, brier <= 0.2",
    "numbers": "mae <= 2, rmse <= 3",
    "score": "score >= 0.6, score[tone] >= 0.7",
    "pnl": "pnl >= 0.1, win_rate >= 50%",
}


def said(life):
    notices = [it.model_dump(exclude={"seq"}) for it in life.events if isinstance(it, Notice)]
    scored = [it for it in life.events if isinstance(it, TicksScored)]
    figures = [it.figures_after(n + 1).decline for it in scored for n in range(len(it.tick)) if it.tick[n] % 50 == 0]
    return notices, life.fitness, figures, life.score.model_dump(exclude={"figures"})


@pytest.mark.parametrize("task", OBJECTIVES)
@settings(max_examples=6)
@given(seed=st.integers(0, 10_000), objectives=st.booleans(), declared=st.booleans(), several=st.booleans())
def test_no_verdict_depends_on_where_batches_are_cut(task, seed, objectives, declared, several):
    dimensions = ("x", "y") if several and task in ("labels", "numbers", "probabilities") else ("outcome",)
    chosen = {"fitness.objectives": OBJECTIVES[task]} if objectives and dimensions == ("outcome",) else {}
    wish = {"kind": "numbers" if task == "probabilities" and not declared else task, "settings": chosen}
    wish["dimensions"] = [] if task in ("score", "pnl") else list(dimensions)
    ticks, random = messy_life(seed, task, dimensions=dimensions), Random(seed)
    whole, cut, start = Judged(**wish).take(ticks), Judged(**wish), 0
    while start < len(ticks.tick):
        stop = min(len(ticks.tick), start + random.choice([1, 1, 2, 7, 60]))
        rows = ticks.take(range(start, stop)).rows()
        cut.take(Ticks.of_rows(rows), through_json=True)
        start = stop
    assert whole.warnings
    assert said(cut) == said(whole)


def test_memory_stops_growing_however_many_segments_classes_and_ticks_come():
    life, sizes = Judged(kind="labels"), []
    for round_ in range(8):
        names = [f"{round_}-{i}" for i in range(2_000)]
        ticks = list(range(2_000 * round_, 2_000 * round_ + 2_000))
        labels = {"outcome": names}
        life.take(Ticks(tick=ticks, predicted=labels, actual=labels, segments={"user": names}, regime=names))
        sizes.append(len(json.dumps(life.card.judged)))
    assert len(life.card.judged["segments"]["names"]["user"]) == MAX_SEGMENTS
    assert sizes[-1] < 1.1 * sizes[1]
