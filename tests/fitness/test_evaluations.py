"""An evaluation is both a named score and a segment."""

from random import Random

from bardo import Ticks
from bardo_contracts.fitness import DeclineWarned


def test_the_fall_of_one_evaluation_is_told_once(clade):
    rng, names = Random(4), ["relevance", "tone", "facts"] * 200
    passes = [rng.random() < 0.95 - 0.9 * (name == "relevance" and n > 450) for n, name in enumerate(names)]
    scores = {name: [it if own == name else None for own, it in zip(names, passes, strict=True)] for name in names[:3]}
    golem = clade.summon("bot", kind="score")
    golem.report(Ticks(tick=list(range(600)), scores=scores, segments={"evaluation": names}))
    shown = golem.status().declines
    for declines in (shown, [record.event.decline for record in clade.events(DeclineWarned)]):
        assert [(it.of, it.segment) for it in declines if it.of or it.segment] == [("relevance", None)]
