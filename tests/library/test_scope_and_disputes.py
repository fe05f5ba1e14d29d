"""Whom an entry reaches, and what an heir gets when two entries disagree."""

import json
from random import Random

import pytest

import bardo
from bardo import Claim, Lesson, Refused
from bardo_contracts.library_requests import Arrival
from tests.library.test_inheritance import founder, heir_of, held

OLD, NEW = "The refund window is 30 days", "The refund window is 14 days"
WARNING, OURS = "Never offer this customer a discount", "Our team deploys on Tuesdays"


@pytest.fixture(autouse=True)
def _audited(cli, clade):
    yield
    assert cli("parked", "list", "--json").json["parked"] == []
    cli("audit", "verify")


def given(library, **heir):
    return {pick.entry.content: pick.entry for pick in library.recommend(**heir).chosen}


def in_dispute(library, **newer):
    """The older is far more trusted."""
    old, new = Lesson(content=OLD, confidence=0.95), Lesson(content=NEW, confidence=0.1, **newer)
    origin = {"lineage": "ours"}
    return library.add([Arrival(lesson=old, disputed_by=[new.identity()]), Arrival(lesson=new, origin=origin)]).ids


def test_each_scope_reaches_only_its_own_through_a_death_a_search_and_a_bundle(clade, cli, tmp_path):
    golem, library = founder(clade), clade.library
    private = golem.learn("The password hint is a colour", "warning", scope="private")
    warning = golem.learn(WARNING, "warning", scope="subject", subject="customer-7")
    golem.learn(OURS, confidence=0.9, scope="lineage")
    golem.learn("Always be polite", confidence=0.9)
    with pytest.raises(Refused, match="private"):
        library.pull("g", [private])
    assert library.pull("g").imported == 3
    assert set(held(heir_of(clade, golem))) == {WARNING, OURS, "Always be polite"}
    stranger = founder(clade, "stranger", strategy="discount for the team's customer")
    assert set(held(stranger)) == {"Always be polite"}
    assert private not in {entry.id for entry in library.list().entries}

    assert not library.search("discount").entries + library.search("discount", subject="customer-8").entries
    assert [entry.id for entry in library.search("discount", subject="customer-7").entries] == [warning]
    assert WARNING not in library.ask("What do we know about discounts?").text
    assert (bool(library.search("deploy").entries), library.search("deploy", lineage="stranger").entries) == (True, [])
    with pytest.raises(Refused, match="scope `subject`"):
        library.save_bundle("for-sale", [warning])
    with pytest.raises(Refused, match="only for the lineage"):
        library.recommend(lineage="stranger", wish={"include": [warning]})

    cli("library", "export", "--out", tmp_path / "all.csv", "--format", "csv")
    cli("library", "import", tmp_path / "all.csv", "--home", tmp_path / "other")
    with bardo.connect(tmp_path / "other") as other:
        assert {WARNING, OURS} <= given(other.library, lineage="g").keys()
        assert not {WARNING, OURS} & given(other.library, lineage="stranger").keys()


def test_a_private_lesson_is_refused_by_an_import_with_its_line(clade, cli, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"content": "a"}\n{"content": "b", "scope": "Private"}\n')
    assert "line 2" in cli("library", "import", tmp_path / "in.jsonl", status=2).err
    with pytest.raises(Refused, match="private"):
        clade.library.add([{"content": "b", "scope": "private"}])
    assert not clade.library.list().entries


def test_one_text_is_kept_for_each_lineage_that_learned_it_until_someone_opens_it_to_all(clade):
    def bring(golem, **fields):
        origin = {"golem": golem, "lineage": golem}
        clade.library.add([Arrival(lesson=Lesson(content=OURS, **fields), origin=origin)], channel="live_export")

    bring("a", scope="lineage", source="a's wiki")
    bring("b", scope="lineage")
    assert [given(clade.library, lineage=name)[OURS].origin.lineage for name in "ab"] == ["a", "b"]
    assert not given(clade.library, lineage="c")
    bring("c")
    assert given(clade.library, lineage="d")[OURS].source is None


def test_an_entry_that_its_author_confines_leaves_the_bundles(clade):
    ids = clade.library.add([OURS, "Always be polite"]).ids
    clade.library.save_bundle("kit", ids)
    clade.library.add([{"content": OURS, "scope": "lineage"}])
    assert list(clade.library.bundles("kit").bundles[0].versions[-1].entries) == ids[1:]
    assert OURS not in given(clade.library, lineage="any")
    assert given(clade.library, lineage="any", wish={"include": ids[:1]})[OURS].origin.lineage == "any"


def test_a_lineages_own_value_disputes_the_clades_only_within_that_lineage(clade):
    clade.library.add([Lesson(content="The fee is 3", claim=Claim(subject="fee", value=3))])
    ours = Lesson(content="The fee is 5", claim=Claim(subject="fee", value=5), scope="lineage")
    clade.library.add([Arrival(lesson=ours, origin={"lineage": "ours"})])
    _, new = in_dispute(clade.library, scope="lineage")
    assert given(clade.library, lineage="ours")[OLD].disputed_by == [new]
    theirs = given(clade.library, lineage="theirs")
    assert (set(theirs), theirs[OLD].disputed_by) == ({OLD, "The fee is 3"}, None)


def test_no_budget_gives_the_older_without_the_newer(clade):
    random = Random(0)
    clade.library.add([{"content": f"Lesson {n}", "confidence": random.random()} for n in range(250)])
    old, new = in_dispute(clade.library)
    for budget in (*range(1, 20), 4_000):
        got = given(clade.library, wish={"budget_tokens": budget, "include": [old]})
        assert (NEW in got, OLD in got) == (budget >= 7, budget >= 14)
    assert list(got)[:2] == [NEW, OLD]
    assert not {OLD, NEW} & given(clade.library, wish={"exclude": [new]}).keys()
    assert [entry.id for entry in clade.library.search("30").entries][:2] == [new, old]


def test_the_owner_sees_a_dispute_settles_it_and_can_undo_that(clade, cli):
    library = clade.library
    old, new = in_dispute(library)
    assert f"Disputed by the newer {new}" in cli("library", "show", old).out
    assert "the newer disputes the older" in cli("library", "conflicts").out
    (conflict,) = library.conflicts().conflicts
    library.delete([new])
    assert (library.show(old).entry.disputed_by, library.conflicts().conflicts) == (None, [])
    library.restore([new])
    library.resolve(conflict.id, "keep_first" if conflict.entries[0] == new else "keep_second")
    assert library.show(old).entry.status == "superseded"
    library.restore([old])
    assert library.show(old).entry.disputed_by == [new]
    (latest,) = library.add([{"content": "Refunds have no window", "replaces": new}]).ids
    assert library.show(old).entry.disputed_by == [latest]
    library.resolve(library.conflicts().conflicts[0].id, "keep_both")
    library.curate()
    assert (library.show(old).entry.disputed_by, library.conflicts().conflicts) == (None, [])


def test_a_dispute_travels_in_a_bundle_an_export_and_a_backup(clade, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("BARDO_BACKUP_KEY", "a long passphrase")
    old, new = in_dispute(clade.library)
    clade.library.save_bundle("kit", [old])
    cli("library", "bundle", "export", "kit", "--out", tmp_path / "kit.json")
    cli("library", "export", "--min-confidence", "0.9", "--out", tmp_path / "sure.jsonl")
    cli("library", "backup", tmp_path / "safe")
    for command, source in (("import", "kit.json"), ("import", "sure.jsonl"), ("recover", "safe")):
        cli("library", command, tmp_path / source, "--home", tmp_path / f"from {source}")
        with bardo.connect(tmp_path / f"from {source}") as other:
            assert given(other.library)[OLD].disputed_by == [new]
            assert len(other.library.conflicts().conflicts) == 1
    assert len(json.loads(json.loads((tmp_path / "kit.json").read_text())["payload"])["arrivals"]) == 2


def test_curation_finds_a_dispute_between_golems_by_when_each_learned_and_removes_nothing(clade):
    first, second = founder(clade, "first"), founder(clade, "second")
    old = first.learn(OLD, confidence=0.9)
    first.learn("The EU limit is 10", confidence=0.9)
    new = second.learn(NEW, confidence=0.2)
    second.learn("The US limit is 20", confidence=0.9)
    clade.library.pull("second")
    clade.library.pull("first")
    assert [clade.library.curate().changes["conflicts"] for _ in range(2)] == [1, 0]
    (conflict,) = clade.library.conflicts().conflicts
    assert (conflict.older, conflict.newer, conflict.found_by) == (old, new, "words")
    newborn = held(founder(clade, "newborn"))
    assert (len(newborn), newborn[OLD].disputed_by) == (4, [new])


def test_an_unsure_correction_gets_past_the_bar_and_reaches_the_heir(clade):
    golem = founder(clade)
    golem.learn(OLD, confidence=0.9)
    new = golem.learn(NEW, confidence=0.2)
    inherited = held(heir_of(clade, golem))
    assert (inherited[OLD].disputed_by, inherited[NEW].disputed_by) == ([new], None)


def test_an_erased_lesson_disputes_nothing(clade, cli):
    old, _ = in_dispute(clade.library, subject="customer-7")
    cli("erase", "--subject", "customer-7", "--yes")
    assert (clade.library.show(old).entry.disputed_by, clade.library.conflicts().conflicts) == (None, [])
    assert list(given(clade.library)) == [OLD]


@pytest.mark.parametrize("scope", [None, "lineage", "private"])
def test_the_correction_of_a_shared_lesson_follows_it_while_its_author_lives(clade, scope):
    golem, sibling = clade.summon("g"), clade.summon("sibling")
    old = golem.learn(OLD, confidence=0.9)
    for source in "abc":
        golem.validate(old, source)
    golem.learn(NEW, scope=scope)
    assert golem.disputes()
    told = [(OLD, False)] if scope else [(NEW, False), (OLD, True)]
    assert [(it.content, bool(it.disputed_by)) for it in clade.summon("newborn").recall("refund").memories] == told
    assert {it.content for it in sibling.recall("refund", quarantined=True).memories} == set(dict(told))


def test_an_unproven_correction_that_won_its_dispute_is_inherited(clade):
    golem = founder(clade)
    golem.learn(OLD, confidence=0.9)
    golem.settle(golem.learn(NEW))
    assert set(held(heir_of(clade, golem))) == {NEW}
