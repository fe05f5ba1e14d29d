"""Corrections as bare requests, and what must be equal between a corrected life and a clean one."""

from bardo import Ticks
from bardo_audit.verify import verify
from bardo_contracts.corrections import Correct, Reinstate
from bardo_contracts.fitness import ListScores
from bardo_contracts.runtime import Parked
from bardo_contracts.senescence import ListVitals
from tests.support.streams import guesses

SOUND = guesses(1, (900, 0.9))
MISLABELLED = [
    (predicted, {"a": "b", "b": "a"}[actual] if 300 < tick <= 700 else actual)
    for tick, (predicted, actual) in enumerate(SOUND, 1)
]
"""The same predictions, with the outcomes of ticks 301 to 700 the wrong way round."""
FRAIL = {"senescence.preset": "low-volume", "knowledge.last_words_s": 0}
_OF_THE_RUN = ("event", "time", "seq")


def correct(golem, ticks=None, request=Correct, **fields):
    return golem._link.send(request(ticks=ticks, **{"why": "a bad label job"} | fields), golem.id)


def outcomes(**by_tick):
    return Ticks(tick=[name.lstrip("_") for name in by_tick], actual={"outcome": list(by_tick.values())})


def reinstate(golem, **fields):
    golem._link.settle(golem.id, through="succession")
    done = golem._link.send(Reinstate(**fields), golem.id)
    golem._link.settle(golem.id, through="heirs")
    return done.changed


def vitals(golem):
    golem._link.settle(golem.id, through="senescence")
    return golem._link.send(ListVitals(), golem.id).golems[golem.id]


def measures(golem):
    """All that fitness and senescence make of its outcomes."""
    seen = vitals(golem).model_dump(include={"clock", "age", "final", "advised", "first_advised"})
    score = golem._link.send(ListScores(profiles=[golem.id]), golem.id).golems[golem.id]
    return _comparable(seen | score.model_dump())


def _comparable(value):
    if isinstance(value, dict):
        return {name: _comparable(part) for name, part in value.items() if name not in _OF_THE_RUN}
    if isinstance(value, list | tuple):
        return list(map(_comparable, value))
    return float(f"{value:.9g}") if isinstance(value, float) else value


def audit(clade):
    clade._link.settle(through="heirs")
    assert [record.event.error for record in clade.events(Parked) if record.event.followed] == []
    assert [finding.problem for finding in verify(clade._link, None).findings] == []
