import pytest

from bardo import Refused
from bardo_contracts.curator import EntriesShared
from tests.support.correcting import audit
from tests.support.erasing import left_in

SCOPES = {
    "My notes are in the shed": {"scope": "private"},
    "Her cheques bounce": {"scope": "subject", "subject": "ann"},
    "Flush our cache first": {"scope": "lineage"},
    "Leap years break billing": {"scope": "clade"},
    "Round sums suggest fraud": {},
}


def warnings(golem, **filters):
    return {memory.content for memory in golem.recall(category="warning", **filters).memories}


def test_each_scope_reaches_whom_it_names_and_nobody_else(clade, monkeypatch):
    sent = []
    monkeypatch.setattr("bardo_thanatopsis.commentary.retell", lambda instructions, facts: sent.append(facts))
    golem, sibling = clade.summon("g"), clade.summon("sibling")
    private, subject, lineage, *open_to_all = SCOPES
    for text, fields in SCOPES.items():
        entry = golem.learn(text, "warning", confidence=0.9, **fields)
        for source in "abc":
            golem.validate(entry, source)
    assert (warnings(golem), warnings(golem, subject="ann")) == (set(SCOPES) - {subject}, set(SCOPES))
    assert [subject in golem.grimoire(subject=key).playbook for key in (None, "bob", "ann")] == [False, False, True]
    assert [entry.content for it in clade.events(EntriesShared) for entry in it.event.entries] == open_to_all

    clade.kill("g")
    left = clade.testament("g", wait=False)
    assert {memory.content for memory in left.entries} == set(SCOPES) - {private}
    for summary in (left.playbook, left.reflection.model_dump_json(), *sent):
        assert [text for text in SCOPES if text in summary] == open_to_all

    heir, stranger = clade.succeed("g"), clade.summon("stranger")
    assert (warnings(heir), warnings(heir, subject="ann")) == ({lineage, *open_to_all}, set(SCOPES) - {private})
    for other in (sibling, stranger):
        assert [text for text in SCOPES if text in other.grimoire().model_dump_json()] == open_to_all


def test_the_same_words_for_two_customers_are_two_lessons(clade):
    golem = clade.summon("g")
    ann, bob = (golem.learn("Prefers calls", scope="subject", subject=key) for key in ("ann", "bob"))
    golem.study(retracted=[ann])
    assert [[it.id for it in golem.recall("calls", subject=key).memories] for key in ("ann", "bob")] == [[], [bob]]
    with pytest.raises(Refused, match="no subject is named"):
        golem.learn("Prefers calls", scope="subject")


def test_saying_a_lesson_again_can_change_its_scope(clade):
    golem = clade.summon("g")
    for scope in (None, "private", None):
        golem.learn("The key is under the mat", scope=scope)
    assert [memory.scope for memory in golem.grimoire().memories] == ["private"]


def test_erasing_a_subject_takes_its_disputes_rulings_and_sources(clade, home):
    golem, about = clade.summon("g"), {"scope": "subject", "subject": "zyqx", "source": "qwrt-call"}
    ids = [golem.learn(f"The vrall limit is {count} a day", **about) for count in (3, 5)]
    golem.validate(ids[1], "qwrt-ticket", "qwrt confirmed it")
    assert golem.settle(ids[1], "qwrt said so")
    kept = golem.learn("The fee is 3 euros")
    ids.append(golem.learn("The fee is 41 euros", subject="zyqx"))
    assert len(golem.disputes()) == 1
    clade.erase(subject="zyqx", yes=True)
    assert [(memory.id, memory.disputed_by) for memory in golem.grimoire().memories] == [(kept, None)]
    assert left_in(home, ["zyqx", "vrall", "qwrt", *ids]) == []
    audit(clade)


def test_the_command_line_shows_and_settles(cli, clade):
    golem = clade.summon("g")
    old, new = (golem.learn(f"The refund window is {days} days", source=f"memo {days}") for days in (30, 14))
    golem.learn("Prefers calls", scope="subject", subject="ann")
    shown, today = cli("grimoire", "g").out, f"{golem.grimoire().memories[0].learned_at:%Y-%m-%d}"
    assert all(part in shown for part in (f"disputed by {new[:8]}", f"{today} from memo 30", "for ann"))
    assert "Prefers calls" not in cli("grimoire", "g", "--subject", "bob").out
    assert "empty" in cli("grimoire", "g", "--subject", " ", status=2).err
    assert old[:8] in cli("disputes", "g").out
    cli("settle", "g", new[:8], "--why", "new terms")
    assert cli("disputes", "g", "--json").json["disputes"] == []
    cli("restore", "g", old[:8])
    assert [it["id"] for it in cli("grimoire", "g", "--recall", "refund", "--json").json["entries"]] == [old]
    cli("audit", "verify")
