import gc
import weakref
from datetime import UTC, datetime, timedelta
from random import Random

import numpy as np
import pytest

from bardo_contracts.curator import Recall
from bardo_contracts.knowledge import Lesson, Memory, Origin
from bardo_contracts.playbook import playbook
from bardo_contracts.settings import Settings
from bardo_curator import index
from bardo_curator.book import Book
from bardo_curator.recall import recall
from bardo_curator.related import related
from bardo_models.embeddings import embedder, why_no_embedder

DAY = datetime(2026, 1, 1, tzinfo=UTC)


def memory(content, day=0, **fields):
    fields = {"anchor": 0.5, "anchor_age": 0, "event": "", "learned_at": DAY + timedelta(day)} | fields
    return Memory(**{"id": Lesson(content=content).identity(), "content": content} | fields)


def book_of(*memories):
    return Book(owner_of=Origin(), settings=Settings(), memories={one.id: one for one in memories})


def recalled(book, query="", model=None, **more):
    return [one.content for one in recall(book, Recall(query=query, **more), lambda: model).memories]


class Counting:
    name, read = "counting", 0

    def embed(self, texts):
        self.read += len(texts)
        return np.array([[1, 0] if "money" in text or "Refund" in text else [0, 1] for text in texts], np.float32)


@pytest.mark.parametrize("with_model", [False, True])
def test_word_forms_are_found_and_nothing_relevant_is_nothing(with_model, monkeypatch):
    monkeypatch.delenv("BARDO_EMBEDDINGS")
    model = (embedder() or pytest.skip(why_no_embedder())) if with_model else None
    refunds = "Refunds are issued by the billing team"
    book = book_of(memory(refunds), memory("The office closes at six"), memory("退款期限是三十天"))
    assert recalled(book, "refunding", model) == [refunds]
    assert recalled(book, "who gives customers their money back?", model) == [refunds] * with_model
    assert recalled(book, "What is the weather like?", model) == recalled(book, "今天天气怎么样", model) == []


def test_a_topic_is_found_however_many_lessons_share_it_and_however_long_they_are():
    for count in (1, 30):
        book = book_of(*(memory(f"Refund rule {n}") for n in range(count)))
        assert len(recalled(book, "a refund for my toaster")) == count
    long = memory("Pour slowly. " + "Mix sand and cement. " * 150)
    book = book_of(long, *(memory(f"A good day for rule {n}") for n in range(50)))
    assert recalled(book, "pouring") == [long.content]
    assert recalled(book, "a good film for a rainy day") == []


def test_a_lesson_for_a_subject_is_for_that_subject_alone():
    own = memory("Never call after six", category="warning", scope="subject", subject_keys=["ann"])
    book = book_of(own, memory("Call before writing", category="heuristic", subject_keys=["bob"]))
    for subject, count in (("ann", 2), ("bob", 1), (None, 1)):
        assert len(recalled(book, "call", subject=subject)) == len(recalled(book, subject=subject)) == count
        assert ("six" in playbook(book.as_of(0), subject)) == (subject == "ann")


def test_a_disputed_lesson_never_comes_before_the_newer_or_without_it():
    new = memory("Customers now have a fortnight to send things back", 2, category="heuristic", anchor=0.2)
    middle = memory("Returns: 21 days", 1, category="heuristic", disputed_by=[new.id])
    old = memory("Returns: 30 days", category="warning", anchor=0.95, disputed_by=[middle.id])
    book = book_of(new, old, middle)
    assert recalled(book, "30") == recalled(book) == [new.content, middle.content, old.content]
    assert recalled(book, "30", budget_tokens=8) == []
    lines = [line for line in playbook(book.as_of(0)).splitlines() if line.startswith("- ")]
    assert [(line[3:19], "disputed" in line) for line in lines] == [(new.id, False), (middle.id, True), (old.id, True)]


def test_a_playbook_says_how_many_it_leaves_out():
    rules = [memory(f"Restart worker {n}", category="heuristic") for n in range(260)]
    assert "60 more" in playbook(rules)
    assert "more" not in playbook(rules[:200])


def test_an_index_that_followed_every_change_answers_as_a_new_one():
    random, words, books = Random(0), ["refund", "invoice", "parcel", "late", "card", "fee"], [book_of()]
    for _ in range(300):
        book = random.choice(books[-2:])
        changed = memory(
            " ".join(random.sample(words, 3)),
            id=f"{random.randrange(25):016x}",
            anchor=random.random(),
            anchor_age=random.randrange(2_000),
            domain=random.choice(["gas", "general"]),
            innate=random.random() < 0.2,
            status=random.choice(["active", "active", "quarantined", "retracted"]),
        )
        settings = book.settings.changed({"knowledge.demurrage": 0.1}) if random.random() < 0.02 else book.settings
        books.append(book.retuned(settings).model_copy(update={"memories": book.memories.put([changed])}))
        book, age = books[-1], random.randrange(5_000)
        if random.random() < 0.5:
            assert all(one is book.memories[one.id] for one in related(book, changed))
        request = Recall(query=random.choice(words), age=age, domain=random.choice([None, "gas"]))
        assert recall(book, request) == recall(Book(**dict(book)), request)
        assert set(recalled(book, age=age)) == {one.content for one in book.as_of(age) if one.status == "active"}


def test_a_lesson_is_embedded_once_and_a_large_grimoire_a_part_at_a_time():
    model = Counting()
    book = book_of(memory("Refunds take a week"), *(memory(f"{n} " + "x" * 1_000) for n in range(100)))
    assert (len(related(book, Lesson(content="refund"))), len(recalled(book, "", model)) > 0) == (1, True)
    assert model.read == 0
    first, second = (recall(book, Recall(query="money"), lambda: model) for _ in range(2))
    assert (first.memories, "41 lessons" in first.note) == ([], True)
    assert (len(second.memories), second.note) == (1, None)
    assert (recalled(book, "money", model), model.read) == (["Refunds take a week"], 101 + 3)


def test_the_related_lesson_is_found_among_many_that_are_alike():
    windows = [memory(f"The refund window for product {n} is a month") for n in range(1_500)]
    new = memory("The refund window for product 7 is a week")
    gone = memory("The refund window for product 7 is a day", status="retracted")
    found = related(book_of(*windows, gone, new), new, 3)
    assert (found[0], len(found), {new.id, gone.id} & {one.id for one in found}) == (windows[7], 3, set())
    assert related(book_of(*windows[:5]), Lesson(content="Water the plants")) == []


def test_an_erasure_drops_the_index_and_its_vectors(clade, monkeypatch):
    made = []

    class Watched(index.Index):
        def __init__(self):
            super().__init__()
            made.append(weakref.ref(self))

    monkeypatch.setattr(index, "Index", Watched)
    golem = clade.summon("g")
    golem.learn("Ann Quill is allergic to nuts", subject="ann")
    golem.learn("Nuts are kept apart")
    assert len(golem.recall("nuts").memories) == 2
    before = list(made)
    clade.erase(subject="ann", yes=True)
    assert [one.content for one in golem.recall("nuts").memories] == ["Nuts are kept apart"]
    gc.collect()
    assert [made_then() for made_then in before] == [None]
