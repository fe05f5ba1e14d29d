"""The lookups that spare a decision from reading the whole Grimoire must give what reading it would."""

from random import Random

import pytest

from bardo import Claim, Evidence, Lesson
from bardo_contracts.intake import StudyAdmitted
from bardo_contracts.knowledge import Origin, dependants
from bardo_contracts.runtime import Cause
from bardo_contracts.senescence import Moment
from bardo_contracts.settings import Settings
from bardo_curator.book import Book
from bardo_curator.checking import check
from bardo_curator.memories import WITHDRAWN, Memories
from bardo_curator.revision import Revision
from bardo_curator.study import study
from bardo_sandbox.grimoires import Curator


def curator_of(*, demurrage=0.03):
    curator, settings = Curator("g"), Settings().changed({"knowledge.demurrage": demurrage})
    curator.states["g"] = Book(owner_of=Origin(golem="g"), settings=settings)
    return curator


def take_in(curator, age, **fields):
    place = {"golem": "g", "seq": age, "settings_version": 0}
    moment, studied = Moment(**place, age=age, stage="healthy", phase="stable"), StudyAdmitted(**place, **fields)
    events = study(
        Revision(curator.book, moment, curator.next_time(curator.time)), studied, moment, "e", curator.history
    )
    curator.record(list(events), Cause(type=studied.TYPE), curator.next_time(curator.time))


@pytest.mark.parametrize("seed", range(6))
def test_any_course_of_study_leaves_a_sound_grimoire(seed):
    random, curator = Random(seed), curator_of(demurrage=(0.03, 0.1, 0)[seed % 3])
    pool = [
        Lesson(content=f"The {thing} limit is {n}", claim=Claim(subject=thing, value=n) if thing == "gas" else None)
        for thing in ("refund", "gas", "speed", "credit")
        for n in (10, 20, 30)
    ]
    ids = [lesson.identity() for lesson in pool]
    for age in range(0, 8_000, 100):
        extras = {"rests_on": random.sample(ids, random.randrange(2)), "replaces": random.choice([*ids, *[None] * 40])}
        lesson = random.choice(pool).model_copy(update=extras | {"confidence": random.choice([0.05, 0.19, 0.4, 0.9])})
        verdict = Evidence(
            entry=random.choice(ids), verdict=random.choice(["validated", "contradicted"]), source=f"{age}"
        )
        before, saved = curator.book, curator.book.model_dump_json()
        take_in(curator, age, lessons=[lesson], evidence=[verdict] * (age % 200 > 0), retracted=ids[age % 700 :][-1:])
        if random.random() < 0.6:
            curator.send(check(curator.book))
        assert before.model_dump_json() == saved, "an earlier state is left as it was"
        book, held = curator.book, list(curator.book.memories.values())
        withdrawn = {memory.id for memory in held if memory.status in WITHDRAWN}
        assert {memory.id for memory in held if memory.shaky} == dependants(held, withdrawn)
        assert book.memories.withdrawn() == len(withdrawn)
        for later in (age, age + 250, age + 750):
            faded = [it.id for it, shown in zip(held, book.as_of(later), strict=True) if it.status != shown.status]
            assert [memory.id for memory in book.memories.faded(later)] == faded
        pairs = {(memory.id, newer) for memory in held for newer in memory.disputed_by or ()}
        assert not any((newer, older) in pairs or withdrawn & {older, newer} for older, newer in pairs)
    assert Book.model_validate_json(book.model_dump_json()) == book


def test_learning_never_walks_the_grimoire(monkeypatch):
    curator = curator_of()
    take_in(curator, 0, lessons=[Lesson(content=f"Worker {n} sits in rack {n}") for n in range(140)])
    curator.send(check(curator.book))
    first = next(iter(curator.book.memories))
    for walk in ("values", "__iter__"):
        monkeypatch.setattr(Memories, walk, None)
    for days in (30, 14):
        take_in(curator, 1, lessons=[Lesson(content=f"The refund window is {days} days", rests_on=[first])])
        curator.send(check(curator.book))
    assert curator.book.memories.disputed()[-1].content == "The refund window is 30 days"
