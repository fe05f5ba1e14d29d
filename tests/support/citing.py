"""A golem whose decisions cite its Grimoire: one entry serves it well, and a fading one misleads it."""

from typing import NamedTuple

from bardo import Golem
from bardo_contracts.traces import DAY_S, Trace
from tests.support.streams import guesses, send

START_S = 1_700_000_000


class Desk(NamedTuple):
    golem: Golem
    sound: str
    stale: str

    def work(self, first_day=0, days=20, *, stale_is_right=False):
        """Three traces a day. Refunds go well, and outages go badly unless the stale entry has come true."""
        self.golem.traces([self._trace(n, stale_is_right) for n in range(3 * first_day, 3 * (first_day + days))])
        return self

    def confidences(self):
        held = {memory.id: round(memory.confidence, 6) for memory in self.golem.grimoire().memories}
        return held[self.sound], held[self.stale]

    def _trace(self, number, stale_is_right):
        topic, entry, decision = ("refund", self.sound, "billing") if number % 3 else ("outage", self.stale, "sales")
        return Trace(
            id=f"t{number}",
            task="route",
            time=START_S + number * DAY_S / 3,
            attributes={"topic": topic},
            decision=decision,
            outcome=decision if number % 3 or stale_is_right else "operations",
            query=topic,
            cited=[entry],
        )


def desk(clade, name="desk", sound=0.9, **settings):
    """By its first trace, four intervals have taken 0.12 from each entry."""
    golem = clade.summon(name, settings={"knowledge.interval_ticks": 10, "knowledge.last_words_s": 0} | settings)
    entries = (
        golem.learn("Send a refund to billing", "heuristic", confidence=sound),
        golem.learn("Send an outage to sales", "heuristic", confidence=0.25),
    )
    send(golem, guesses(1, (40, 0.9)))
    return Desk(golem, *entries)
