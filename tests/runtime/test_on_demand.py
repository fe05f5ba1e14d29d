"""States that are read from the snapshot only when they are touched."""

from contextlib import closing
from datetime import UTC, datetime
from random import Random

import pytest

from bardo_contracts.base import Event, Model, Request
from bardo_contracts.errors import Unavailable
from bardo_runtime import Outcome, Service, journal
from bardo_runtime.embedded import Embedded
from bardo_runtime.store import Note
from bardo_runtime.worker import Call, Worker


class Points(Model):
    value: int = 0


class Give(Request[Points]):
    TYPE, REPLY = "points.give", Points
    amount: int = 1


class Given(Event):
    TYPE = "points.given"
    player: str
    amount: int

    @property
    def key(self):
        return self.player


def points():
    service = Service("points", Points, on_demand=True)
    service.fold(Given)(lambda held, given, header: Points(value=(held or Points()).value + given.amount))
    service.chore(lambda held: datetime.fromtimestamp(0, UTC) if held.value < 0 else None, lambda held: ("", Give()))

    @service.command(Give)
    def give(context, request):
        total = Points(value=(context.state or Points()).value + request.amount)
        return Outcome([Given(player=context.key, amount=request.amount)], total)

    return service


@pytest.fixture
def store(database):
    """Has a snapshot in which each of ten players has one point."""
    store = database().open("points", partitioned=False)[0]
    with closing(Worker(points(), 0, 1, store)) as writer:
        writer.call([Call(Give(), str(player)) for player in range(10)])
    return store


def test_a_new_process_reads_only_the_states_that_it_touches_and_those_with_a_chore(store):
    with closing(Worker(points(), 0, 1, store)) as writer:
        assert writer.call([Call(Give(amount=-5), "3")])[0].value == -4
        assert list(writer.machine.states.in_memory) == ["3"]
    restarted = Worker(points(), 0, 1, store)
    assert restarted.next_chores()[0] == [("3", Points(value=-4))]
    assert (list(restarted.machine.states.in_memory), len(restarted.machine.states)) == (["3"], 10)
    assert sum(state.value for state in restarted.machine.states.values()) == 5


def test_a_state_that_another_writer_has_saved_since_is_not_taken_for_the_present_one(store):
    behind = Worker(points(), 0, 1, store)
    behind.journal.sync()
    with closing(Worker(points(), 0, 1, store)) as writer:
        writer.call([Call(Give(), "3")])
    with pytest.raises(Unavailable):
        behind.machine.states.get("3")
    assert behind.journal.in_doubt
    assert behind.call([Call(Give(), "3")])[0].value == 3


@pytest.mark.parametrize("harm", ["emptied", "garbled"])
def test_a_snapshot_that_is_harmed_while_in_use_is_rebuilt(database, store, harm):
    with closing(Embedded([points()], database())) as running:
        assert running.request("points.0", Give(), "1").value == 2
        store.drop_notes("") if harm == "emptied" else store.put_notes({"snapshot/state/2": Note(10, b"{")})
        assert running.request("points.0", Give(), "2").value == 2
    assert len(store.note_names("snapshot/state/")) == 10


def test_writers_that_take_turns_save_and_are_killed_count_each_event_once(store, monkeypatch):
    monkeypatch.setattr(journal, "_ON_DEMAND_EVENTS", 4)
    random, totals = Random(0), {str(player): int(player < 10) for player in range(15)}
    writers = [Worker(points(), 0, 1, store) for _ in range(3)]
    for _ in range(100):
        turn, player = random.randrange(3), random.choice(list(totals))
        totals[player] += 1
        assert writers[turn].call([Call(Give(), player)])[0].value == totals[player]
        if random.random() < 0.3:
            writers[turn] = Worker(points(), 0, 1, store)
