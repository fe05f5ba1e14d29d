import pytest

from bardo import Lesson, Refused
from bardo_contracts.curator import DisputeSettled, RecordChecks
from tests.support.streams import guesses, send

MONTH, FORTNIGHT, WEEK = (f"The refund window is {days} days" for days in (30, 14, 7))


def recalled(golem, query="refund window", **filters):
    return [(memory.content, bool(memory.disputed_by)) for memory in golem.recall(query, **filters).memories]


def disputes(golem):
    return [(one.older.content, one.newer.content) for one in golem.disputes()]


@pytest.fixture
def torn(clade):
    golem = clade.summon("g")
    return golem, golem.learn(MONTH, confidence=0.9), golem.learn(FORTNIGHT)


def test_the_newer_comes_first_at_once_and_a_correction_is_no_duplicate(any_clade):
    golem = any_clade.summon("g")
    old, new = golem.learn(MONTH, confidence=0.9), golem.learn(FORTNIGHT, source="ticket 7")
    first, second = golem.recall("refund window").memories
    assert (first.id, first.source, second.disputed_by) == (new, "ticket 7", [new])
    assert first.learned_at > second.learned_at
    assert golem.learn(MONTH) == old
    assert recalled(golem) == [(MONTH, False), (FORTNIGHT, True)]
    assert golem.settle(old[:8], "the policy page says so", by="ann")
    assert (recalled(golem), golem.disputes(), golem.settle(old)) == ([(MONTH, False)], [], False)
    (ruling,) = (record.event for record in any_clade.events(DisputeSettled))
    assert (ruling.others, ruling.by, ruling.why) == ([new], "ann", "the policy page says so")


def test_in_one_batch_the_last_word_is_the_newest(clade):
    golem = clade.summon("g")
    golem.study([Lesson(content=text) for text in (MONTH, FORTNIGHT, MONTH)])
    assert recalled(golem) == [(MONTH, False), (FORTNIGHT, True)]
    assert golem.disputes()[0].found_by != "inheritance"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"scope": "subject", "subject": "ann"}, {"scope": "subject", "subject": "bob"}),
        ({}, {"scope": "subject", "subject": "bob"}),
        ({"subject": "ann"}, {"subject": "bob"}),
        ({"domain": "eu"}, {"domain": "us"}),
        ({"regime": "sale"}, {"regime": "calm"}),
        ({}, {"category": "hypothesis"}),
        ({"category": "episode"}, {}),
    ],
)
def test_lessons_about_different_people_or_conditions_do_not_dispute(clade, old, new):
    golem = clade.summon("g")
    golem.learn(MONTH, **old)
    golem.learn(FORTNIGHT, **new)
    assert golem.disputes() == []


def test_a_contradiction_settles_it_and_the_loser_can_be_restored(torn):
    golem, _, new = torn
    golem.contradict(new, "ticket 1", "the customer got 30")
    assert recalled(golem) == [(MONTH, False)]
    assert (golem.restore(new), golem.restore(new)) == (True, False)
    (memory,) = golem.recall("refund window").memories
    assert (memory.id, [(one.source, one.note) for one in memory.evidence]) == (
        new,
        [("ticket 1", "the customer got 30")],
    )


def test_a_validation_turns_it_round_and_never_puts_the_other_away(torn):
    golem, old, _ = torn
    for count in range(4):
        golem.validate(old, f"ticket {count}")
        assert recalled(golem) == [(MONTH, False), (FORTNIGHT, True)]


def test_withdrawing_the_newest_leaves_the_dispute_between_the_others(torn):
    golem, *_ = torn
    golem.study(retracted=[golem.learn(WEEK)])
    assert disputes(golem) == [(MONTH, FORTNIGHT)]


def test_a_ruling_that_both_stand_outlasts_another_comparison(torn):
    golem, old, new = torn
    golem.settle(old, both=True)
    golem.study(retracted=[new])
    golem.restore(new)
    assert sorted(recalled(golem)) == [(FORTNIGHT, False), (MONTH, False)]


def test_a_faded_lesson_that_is_stated_against_its_rival_comes_back(clade):
    golem = clade.summon("g")
    golem.learn(MONTH, confidence=0.11)
    send(golem, guesses(0, (250, 0.9)))
    golem.learn(FORTNIGHT)
    golem.learn(MONTH)
    assert recalled(golem) == [(MONTH, False), (FORTNIGHT, True)]


def test_a_replaced_lesson_is_restored_by_naming_its_replacement_or_by_its_id(clade):
    golem = clade.summon("g")
    tuesday = golem.learn("Deploy on Tuesdays")
    friday = golem.learn("Deploy on Fridays", replaces=tuesday)
    golem.learn("Deploy on Tuesdays", replaces=friday)
    assert recalled(golem, "deploy") == [("Deploy on Tuesdays", False)]
    golem.learn("Deploy whenever tests pass", replaces=tuesday)
    golem.restore(friday)
    assert recalled(golem, "deploy") == [("Deploy on Fridays", False)]
    golem.learn("Deploy on Fridays", replaces=golem.learn("A deploy needs two approvals"))
    assert recalled(golem, "deploy") == [("Deploy on Fridays", False)]


@pytest.mark.parametrize("when", ["alive", "last words", "overtaken by death"])
def test_an_heir_gets_the_newer_and_the_dispute(clade, monkeypatch, when):
    golem = clade.summon("g")
    golem.learn(MONTH, confidence=0.9)
    if when == "overtaken by death":
        monkeypatch.setattr("bardo_curator.checking.check", lambda book: RecordChecks(checks=[]))
    if when != "last words":
        golem.learn(FORTNIGHT)
    clade.kill("g")
    golem.last_words("", [Lesson(content=FORTNIGHT)] * (when == "last words"))
    monkeypatch.undo()
    left = {memory.content: memory for memory in clade.testament("g").entries}
    assert left[MONTH].disputed_by == [left[FORTNIGHT].id]
    heir = clade.succeed("g")
    assert recalled(heir, category="insight") == [(FORTNIGHT, False), (MONTH, True)]
    assert heir.recall("refund window").memories[0].learned_at == left[FORTNIGHT].learned_at
    heir.learn(WEEK)
    assert recalled(heir, category="insight") == [(WEEK, False), (FORTNIGHT, True), (MONTH, True)]


def test_lessons_inherited_from_different_golems_dispute_by_their_dates(clade):
    for golem, text, trust in [(clade.summon("a"), MONTH, 0.7), (clade.summon("b"), FORTNIGHT, 0.9)]:
        golem.learn(text, confidence=trust)
        clade.kill(golem.id)
        clade.testament(golem.id, wait=False)
    assert disputes(clade.summon("newborn")) == [(MONTH, FORTNIGHT)]


def test_bad_rulings_are_refused_by_their_cause(clade, torn):
    golem, old, new = torn
    with pytest.raises(Refused, match="no entry with the id 'ffff'"):
        golem.settle("ffff")
    golem.settle(new)
    with pytest.raises(Refused, match="is superseded"):
        golem.settle(old)
    clade.kill("g")
    for act in (lambda: golem.settle(new), lambda: golem.restore(old)):
        with pytest.raises(Refused, match="has died"):
            act()
