import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bardo
from bardo import Claim, Evidence, Lesson, Refused
from bardo_contracts.curator import EntriesArchived, EntriesShared, EvidenceCounted
from tests.support.streams import guesses, send

FIT = guesses(0, (4_000, 0.9))


def held(golem):
    return {memory.content: memory for memory in golem.grimoire().memories}


def test_demurrage_charges_each_interval_once_by_domain_and_spares_warnings(clade):
    golem = clade.summon("g")
    golem.learn("plain", confidence=0.8)
    golem.learn("gas", domain="gas_condition", confidence=0.8)
    golem.learn("careful", "warning", confidence=0.8)
    send(golem, FIT[:999], size=100)
    assert {name: m.confidence for name, m in held(golem).items()} == pytest.approx(
        {"plain": 0.71, "gas": 0.62, "careful": 0.77}
    )


def test_what_fades_is_archived_and_evidence_brings_it_back(clade):
    golem = clade.summon("g")
    entry = golem.learn("weak", confidence=0.15)
    send(golem, FIT[:500])
    assert (held(golem)["weak"].status, golem.recall("weak").memories) == ("archived", [])
    assert [record.event.entries for record in clade.events(EntriesArchived)] == [[entry]]
    golem.validate(entry, "ticket 1")
    assert (held(golem)["weak"].status, held(golem)["weak"].confidence) == ("active", pytest.approx(0.09 + 0.2 * 0.91))


def test_each_piece_of_evidence_counts_once_and_repetition_and_recall_are_none(any_clade):
    golem = any_clade.summon("g")
    entry = golem.learn("Retry on 429", confidence=0.5)
    for _ in range(2):
        golem.validate(entry, "ticket 1")
        golem.contradict(entry, "ticket 2")
        assert golem.learn("  retry on  429!", confidence=0.99) == entry
        golem.recall("retry")
    (memory,) = golem.grimoire().memories
    assert (memory.confidence, memory.validations, memory.contradictions) == (pytest.approx(0.6 * 0.7), 1, 1)
    golem.study(evidence=[Evidence(entry=entry, verdict="validated", source=f"run {i}") for i in range(40)])
    assert golem.grimoire().memories[0].confidence == 0.95


def test_cited_entries_are_judged_by_windows_of_outcomes(clade):
    golem = clade.summon("g")
    right, wrong, idle = (golem.learn(name, "heuristic") for name in ("right", "wrong", "idle"))
    pairs = FIT[:200]
    send(golem, pairs[:5], cited=[[right]] * 5)
    assert held(golem)["right"].confidence == 0.5, "a few outcomes are no evidence"
    send(golem, pairs[5:], first=6, cited=[[right if p == a else wrong] for p, a in pairs[5:]])
    found = held(golem)
    assert found["right"].confidence > 0.7 > 0.5 > found["wrong"].confidence
    assert found["right"].gain > 0 > found["wrong"].gain
    assert (found["right"].citations + found["wrong"].citations, found["idle"].citations, found["idle"].id) == (
        200,
        0,
        idle,
    )


def test_recall_ranks_by_relevance_and_trust_within_its_budget(clade):
    golem = clade.summon("g")
    golem.study([Lesson(content=f"Filler lesson number {i} about nothing") for i in range(300)])
    golem.learn("Split large swaps to avoid sandwich attacks", confidence=0.9)
    golem.learn("Large orders move the price", confidence=0.9)
    golem.learn("周末不要降低仓位")
    golem.learn('" OR *')
    assert [m.content[:5] for m in golem.recall("sandwich on a large swap").memories] == ["Split", "Large"]
    assert [len(golem.recall(query).memories) for query in ("仓位", '" OR *')] == [1, 1]
    filler = golem.recall("filler", budget_tokens=100)
    assert 90 < filler.tokens <= 100
    assert filler.left_out == 300 - len(filler.memories)


def test_a_new_value_supersedes_and_what_rests_on_a_withdrawn_entry_is_flagged(clade):
    golem = clade.summon("g")
    three = golem.learn("The fee is 3", claim=Claim(subject="fee", value=3))
    derived = golem.learn("Trade often", rests_on=[three])
    golem.learn("So keep gas ready", rests_on=[derived])
    golem.learn("EU limit 10")
    golem.study(retracted=[golem.learn("US limit 20")])
    golem.learn("The fee is 4", claim=Claim(subject="fee", value=4))
    assert [(m.status, m.shaky) for m in held(golem).values()] == [
        ("superseded", False),
        ("active", True),
        ("active", True),
        ("active", False),
        ("retracted", False),
        ("active", False),
    ]


def test_siblings_get_what_is_proven_in_quarantine_and_adopt_it_on_their_own_evidence(any_clade):
    teacher, pupil = (any_clade.summon(name, archetype="trader") for name in ("teacher", "pupil"))
    stranger = any_clade.summon("stranger", archetype="clerk")
    entry = teacher.learn("Buy low", "heuristic", confidence=0.5)
    for count in range(3):
        any_clade.lineages()
        assert held(pupil) == {}
        teacher.validate(entry, f"trade {count}")
    any_clade.lineages()
    memory = held(pupil)["Buy low"]
    assert (memory.status, memory.provenance, memory.confidence) == (
        "quarantined",
        "sibling",
        pytest.approx(0.744 * 0.5),
    )
    assert (len(pupil.recall().memories), len(pupil.recall(quarantined=True).memories), held(stranger)) == (0, 1, {})
    pupil.validate(entry, "my own trade")
    assert "Buy low" in pupil.grimoire().playbook
    assert any_clade.library.show(entry).entry.channel == "clade_sync"
    any_clade.kill("pupil")
    assert any_clade.testament("pupil", wait=False).heard == {"teacher": 4}


def test_a_dying_golem_shares_more_and_is_asked_to_reflect(clade):
    golem = clade.summon("g")
    send(golem, FIT[:1_000])
    entry = golem.learn("Half believed", confidence=0.0)
    for count in range(3):
        golem.validate(entry, f"trade {count}")
    blamed = golem.learn("Always guess", "heuristic")
    assert (list(clade.events(EntriesShared)), golem.grimoire().reflection) == ([], None)
    send(golem, guesses(1, (300, 0.1)), first=1_001, cited=[[blamed]] * 300)
    assert [(r.event.bar, r.event.entries[0].id) for r in clade.events(EntriesShared)] == [(0.1, entry)]
    assert golem.grimoire().reflection.suspects == [blamed]
    golem.study(retracted=[blamed])
    assert golem.grimoire().reflection is None


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"content": " "}, "blank"),
        ({"content": "x" * 20_001}, "20000"),
        ({"content": "x", "confidence": 2}, "confidence"),
        ({"content": "x", "category": "rumour"}, "category"),
    ],
)
def test_a_bad_lesson_is_refused_by_field(clade, fields, cause):
    with pytest.raises(Refused, match=cause):
        clade.summon("g").learn(**fields)


@settings(max_examples=8)
@given(size=st.integers(20, 700), seed=st.integers(0, 100))
def test_a_grimoire_is_cut_at_the_death_however_ticks_are_batched(tmp_path_factory, size, seed):
    pairs, found = guesses(seed, (400, 0.9), (600, 0.1)), []
    for batch in (size, 5_000):
        with bardo.connect(tmp_path_factory.mktemp("home")) as clade:
            golem = clade.summon("g", settings={"senescence.grace_ticks": 60, "knowledge.last_words_s": 0})
            names = [golem.learn(f"rule {i}", "heuristic", confidence=0.9) for i in range(3)]
            death = send(golem, pairs, batch, cited=[[names[i % 3]] for i in range(1_000)]).death
            golem.learn("too late")
            judgements = [one for record in clade.events(EvidenceCounted) for one in record.event.judgements]
            found.append((judgements, [(m.content, m.confidence, m.citations) for m in golem.grimoire().memories]))
    assert found[0] == found[1]
    assert sum(citations for *_, citations in found[0][1]) == death.age


def test_withdrawn_entries_leave_room_in_a_full_grimoire(clade, monkeypatch):
    monkeypatch.setattr("bardo_curator.study.MAX_ENTRIES", 2)
    golem = clade.summon("g")
    first, _, _ = (golem.learn(text) for text in ("first", "second", "third"))
    assert set(held(golem)) == {"first", "second"}
    golem.study(retracted=[first])
    golem.learn("third")
    golem.learn("first")
    assert {text: memory.status for text, memory in held(golem).items()} == {
        "first": "retracted",
        "second": "active",
        "third": "active",
    }
