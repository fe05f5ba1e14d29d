"""From one golem's evidence, through its death and the Library, to its heirs."""

from datetime import UTC, datetime, timedelta

import pytest

from bardo import Claim, Equip, Lesson, Refused
from bardo_contracts.library import Answered, LoadoutChosen
from bardo_contracts.library_requests import Admit, Arrival, Curate, Pair
from bardo_models import embeddings
from bardo_runtime import worker
from tests.support.chat_server import ChatServer
from tests.support.streams import guesses, send
from tests.support.tampering import rewrite

AT_ONCE = {"knowledge.last_words_s": 0}


def founder(clade, name="g", **summoning):
    return clade.summon(name, settings=AT_ONCE, **summoning)


def heir_of(clade, golem, **how):
    clade.kill(golem.id)
    return clade.succeed(golem.id, **how)


def held(golem):
    return {m.content: m for m in golem.grimoire().memories if m.category not in ("reflection", "playbook")}


def tell(clade, request):
    return clade._link.transport.request("library.0", request)


def test_confidence_is_discounted_once_and_then_for_each_further_handover(any_clade):
    golem = founder(any_clade)
    entry = golem.learn("Buy dips", "heuristic", confidence=0.85)
    first = heir_of(any_clade, golem)
    memories = {memory.category: memory for memory in first.grimoire().memories}
    assert (memories["heuristic"].confidence, memories["heuristic"].provenance) == (pytest.approx(0.595), "predecessor")
    assert (memories["reflection"].confidence, memories["reflection"].provenance) == (0.6, "death_reflection")
    assert "Buy dips" in memories["playbook"].content
    assert (first.grimoire().playbook, first.status().exploration) == ("", 0.2), "the old playbook is for reference"
    second = heir_of(any_clade, first)
    assert (held(second)["Buy dips"].confidence, held(second)["Buy dips"].provenance) == (
        pytest.approx(0.50575),
        "clade_ancestor",
    )
    assert held(founder(any_clade, "cousin"))["Buy dips"].confidence == pytest.approx(0.595), "counted by lineage"
    second.validate(entry, "a trade")
    assert held(heir_of(any_clade, second))["Buy dips"].confidence == pytest.approx(0.595)


def test_the_library_admits_from_a_testament_by_category(clade):
    golem = founder(clade)
    for category, confidence in [
        ("insight", 0.6),
        ("insight", 0.59),
        ("heuristic", 0.59),
        ("warning", 0.05),
        ("episode", 0.9),
        ("causal_edge", 0.9),
        ("skill", 0.9),
        ("hypothesis", 0.2),
    ]:
        golem.learn(f"{category} {confidence}", category, confidence=confidence)
    for category, verdicts in (("causal_edge", 3), ("skill", 1)):
        entry = golem.learn(f"tested {category}", category, confidence=0.3)
        for count in range(verdicts):
            golem.validate(entry, f"trade {count}")
    heir = heir_of(clade, golem)
    assert set(held(heir)) == {"insight 0.6", "warning 0.05", "hypothesis 0.2", "tested causal_edge", "tested skill"}
    assert [memory.content for memory in heir.investigations()] == ["hypothesis 0.2"]


def test_only_continuing_inherits_and_the_owner_can_decline(clade):
    for name in "abc":
        founder(clade, name, equip=False).learn(f"From {name}", confidence=0.9)
        clade.kill(name)
    assert held(clade.succeed("a", "clean")) == held(clade.succeed("b", equip=False)) == {}
    unwanted = Lesson(content="From a").identity()
    assert set(held(clade.succeed("c", equip=Equip(exclude=[unwanted])))) == {"From b", "From c"}
    with pytest.raises(Refused, match="bundle"):
        clade.summon("d", equip=Equip(bundle="misspelt"))
    assert "d" not in [golem.id for golem in clade.status().golems]


def test_five_heirs_repeating_a_lesson_never_raise_it(clade):
    golem, seen = founder(clade), []
    entry = golem.learn("Buy dips", "heuristic", confidence=0.7)
    for generation in range(5):
        golem = heir_of(clade, golem, equip=generation % 2 == 0)
        golem.learn("buy dips.", "heuristic", confidence=0.99)
        seen.append(clade.library.show(entry).entry.confidence)
    clade.kill(golem.id)
    shelved = clade.library.show(entry).entry
    assert (*seen, shelved.confidence, shelved.validations) == (*[0.7] * 6, 0)


@pytest.mark.parametrize("lives", ["one", "three"])
def test_the_heir_gets_the_latest_value_and_the_history_shows_all(clade, lives):
    golem = founder(clade)
    for fee, confidence in ((3, 0.9), (4, 0.9), (5, 0.9 if lives == "one" else 0.5)):
        entry = golem.learn(f"The fee is {fee}", claim=Claim(subject="fee", value=fee), confidence=confidence)
        golem = heir_of(clade, golem) if lives == "three" or fee == 5 else golem
    assert list(held(golem)) == ["The fee is 5"]
    assert [version.content[-1] for version in clade.library.show(entry).versions] == ["3", "4", "5"]


def test_lineages_that_disagree_go_to_the_owner_and_an_heir_gets_the_newer_until_it_proves_the_older(clade):
    for name, value in (("a", "hourly"), ("b", "daily")):
        founder(clade, name, equip=False).learn(
            f"Rebalance {value}", claim=Claim(subject="pace", value=value), confidence=0.9
        )
        clade.kill(name)
    assert [conflict.why for conflict in clade.library.recommend().tensions] == ["claims_differ"]
    heir = clade.succeed("a")
    assert {name: m.status for name, m in held(heir).items()} == {
        "Rebalance daily": "active",
        "Rebalance hourly": "quarantined",
    }
    assert held(heir)["Rebalance hourly"].disputed_by == [held(heir)["Rebalance daily"].id]
    heir.validate(held(heir)["Rebalance hourly"].id, "a week of trades")
    assert [memory.status for memory in held(heir).values()] == ["superseded", "active"]


def test_validating_golems_make_an_entry_essential_innate_bundled_and_battle_tested(cli, clade):
    golem, tiers = founder(clade), []
    entry = golem.learn("Buy dips", "heuristic", confidence=0.75)
    for _ in range(6):
        golem.validate(entry, "a trade")
        golem = heir_of(clade, golem)
        tiers.append(
            (
                next(p.tier for p in clade.library.recommend().chosen if p.entry.id == entry),
                held(golem)["Buy dips"].innate,
            )
        )
    assert tiers == [("recommended", False)] * 2 + [("essential", True)] * 4
    shelved = clade.library.show(entry).entry
    assert (shelved.validations, shelved.flags, shelved.confidence) == (6, ["battle_tested"], pytest.approx(0.88))
    assert clade.library.show(entry).bundles == ["agent-proven"]
    assert "Buy dips" in golem.grimoire().playbook
    cli("audit", "verify")


def test_two_contradicting_golems_take_even_a_warning_out_of_loadouts(clade):
    golem = founder(clade)
    entry = golem.learn("Never trade at night", "warning", confidence=0.9)
    for _ in range(2):
        golem = heir_of(clade, golem)
        for night in "ab":
            golem.contradict(entry, f"night {night}")
    assert held(heir_of(clade, golem)) == {}
    assert clade.library.show(entry).entry.confidence == pytest.approx(0.9 * 0.7 * 0.7), "one verdict for each golem"


def test_demurrage_alone_contradicts_nothing_and_what_is_never_cited_is_unused(clade):
    golem = founder(clade)
    entry = golem.learn("Gas is cheap at dawn", domain="gas", confidence=0.6)
    heir = heir_of(clade, golem)
    send(heir, guesses(0, (5_000, 0.9)))
    assert (held(heir)["Gas is cheap at dawn"].status, clade.library.show(entry).entry.uses[heir.id].outcome) == (
        "archived",
        "pending",
    )
    clade.kill(heir.id)
    shelved = clade.library.show(entry).entry
    assert (shelved.uses[heir.id].outcome, shelved.confidence) == ("unused", 0.6)


def test_a_deleted_lesson_stays_out_whoever_brings_it_back(clade):
    golem = founder(clade)
    entry = golem.learn("Wrong", confidence=0.9)
    golem.learn("Built on it", confidence=0.9, rests_on=[entry])
    heir = heir_of(clade, golem)
    assert len(clade.library.delete([entry]).flagged) == 1
    heir.validate(entry, "a trade")
    assert held(heir_of(clade, heir)) == {}


def test_a_loadout_fits_its_budget_puts_warnings_first_and_says_what_was_cut(cli, clade):
    lessons = [Lesson(content=f"Lesson number {i} of many", confidence=0.9) for i in range(4_999)]
    clade.library.add([*lessons, Lesson(content="Mind the oracle", category="warning", confidence=0.2)])
    golem = founder(clade, equip=Equip(budget_tokens=500))
    (loadout,) = (record.event.loadout for record in clade.events(LoadoutChosen))
    assert 490 < loadout.tokens <= 500
    assert loadout.cut
    assert len(loadout.chosen) + len(loadout.cut) + loadout.not_considered == 5_000
    assert (loadout.chosen[0].entry.category, len(held(golem))) == ("warning", len(loadout.chosen))
    assert held(golem)["Mind the oracle"].confidence == pytest.approx(0.1)


def test_generations_are_measured_and_the_origin_earns_a_royalty(cli, clade):
    golem = founder(clade, kind="pnl")
    old = [golem.learn(f"Old rule {i}", "heuristic", confidence=0.9) for i in range(5)]
    golem.trade(1, 10)
    heir = heir_of(clade, golem)
    heir.trade(1, 300, cited=[old[0], heir.learn("My own", "heuristic")])
    heir.validate(old[0], "trade 1")
    for entry in old[1:4]:
        heir.contradict(entry, "a review")
    heir.study([Lesson(content=f"New {i}", category="insight" if i < 4 else "hypothesis") for i in range(6)])
    idler = heir_of(clade, heir)
    clade.kill(idler.id)
    (lineage,) = clade.lineages()
    first, second, third = lineage.assessments.values()
    assert (first.ratchet, second.verdict, third.verdict != "individuated") == (None, "individuated", True)
    assert second.ratchet == pytest.approx(0.5 * 5 / 10 + 0.3 * 1 / 5 - 0.2 * 3 / 5)
    assert (second.divergence, second.pnl_change) == (pytest.approx(5 / 6), 290)
    assert (lineage.reputation, lineage.cumulative.pnl, lineage.cumulative.individuation_rate) == (7.5, 310, 0.5)
    assert "individuated" in cli("lineage").out
    cli("audit", "verify")


def test_curation_merges_only_equal_texts_and_marks_and_archives_what_lies_idle(clade, monkeypatch):
    lessons = [
        Lesson(content="Retry on 429"),
        Lesson(content="Never retry on 429"),
        Lesson(content="Doubtful", confidence=0.2),
    ]
    twin = Lesson(content="retry on 429.", claim=Claim(subject="retry", value=True), confidence=0.4)
    retry, never, doubtful, same = clade.library.add([*lessons, twin]).ids
    changes = tell(clade, Curate(pairs=[Pair(entries=(retry, never), similarity=0.976)])).changes
    assert (changes["merged"], changes["conflicts"]) == (1, 1)
    assert [clade.library.show(name).entry.status for name in (retry, never, same)] == ["active", "active", "merged"]
    clade.library.restore([same])
    monkeypatch.setattr(
        worker.Worker, "_now", lambda self, after=None: self.machine.next_time(datetime.now(UTC) + timedelta(days=400))
    )
    changes = clade.library.curate().changes
    assert (changes["merged"], changes["stale"], changes["archived"]) == (0, 3, 1)
    assert clade.library.restore([doubtful]).entries == [doubtful]


def test_an_old_unproven_near_copy_waits_in_quarantine(clade):
    old = datetime.now(UTC) - timedelta(days=200)
    arrivals = [Arrival(lesson=Lesson(content=f"Old {near}"), created_at=old, similarity=near) for near in (0.2, 0.95)]
    assert tell(clade, Admit(arrivals=arrivals)).quarantined == 1
    assert list(held(founder(clade))) == ["Old 0.2"]


def test_one_lesson_is_traced_from_its_evidence_to_the_heirs_that_judged_it(cli, clade):
    golem = founder(clade)
    entry = golem.learn("[bold]Buy\x1b[0m dips <script>", "heuristic", confidence=0.7)
    send(golem, guesses(0, (20, 1.0)), cited=[[entry]] * 20)
    first = heir_of(clade, golem)
    first.validate(entry, "trade 9")
    heir_of(clade, first).contradict(entry, "trade 12")
    steps = cli("library", "trace", entry[:8], "--json").json["steps"]
    story = [(step["golem"], step["what"]) for step in steps if step["event"].startswith(("curator", "thanatopsis"))]
    assert story == [
        ("g", "learned"),
        ("g", "validated"),
        ("g", "bequeathed"),
        ("g-g1", "received"),
        ("g-g1", "validated"),
        ("g-g1", "bequeathed"),
        ("g-g2", "received"),
        ("g-g2", "contradicted"),
    ]
    assert {"admitted", "equipped"} <= {step["what"] for step in steps}
    for command in (["library", "trace", entry], ["testament", "g"], ["grimoire", "g"]):
        assert r"[bold]Buy\x1b[0m dips <script>" in cli(*command).out


@pytest.mark.parametrize(
    ("log", "kind"), [("thanatopsis", "thanatopsis.testament-written"), ("library", "library.loadout-chosen")]
)
def test_the_audit_recomputes_testaments_and_loadouts(cli, clade, home, log, kind):
    golem = founder(clade)
    golem.learn("Buy dips", confidence=0.9)
    heir_of(clade, golem)
    place = [record for record in clade.events() if record.type == kind][-1]
    clade.close()

    def forge(event):
        if event["id"] == place.id:
            (
                event["data"]["testament"]["entries"] if log == "thanatopsis" else event["data"]["loadout"]["chosen"]
            ).pop()
        return event

    rewrite(home, place.log, forge)
    findings = cli("audit", "verify", "--json", status=1).json["findings"]
    assert ("wrong_decision", place.id) in [(finding["kind"], finding["at"]) for finding in findings]


def test_what_a_model_says_to_a_question_is_logged_beside_the_answer_from_the_record(cli, clade, monkeypatch):
    (entry,) = clade.library.add([Lesson(content="ETH momentum fades by noon")]).ids
    with ChatServer(["It fades."]) as model:
        monkeypatch.setenv("BARDO_LLM_URL", model.url)
        monkeypatch.setenv("BARDO_LLM_MODEL", "mock")
        printed = cli("library", "ask", "What do my golems know about ETH momentum?").out
    assert ("fades by noon" in printed, "says: It fades." in printed) == (True, True)
    (logged,) = (record.event for record in clade.events(Answered))
    assert (logged.commentary.prose, entry in logged.citations) == ("It fades.", True)
    cli("audit", "verify")


def test_with_a_real_embedding_model_divergence_is_measured_once_and_recorded(cli, clade, monkeypatch):
    monkeypatch.delenv("BARDO_EMBEDDINGS")
    if embeddings.embedder() is None:
        pytest.skip(embeddings.why_no_embedder())
    golem = founder(clade, strategy="trade ether")
    golem.learn("Buy ether when its price dips", "heuristic", confidence=0.9)
    heir = heir_of(clade, golem)
    heir.learn("Water the tomatoes before sunrise", "heuristic", confidence=0.9)
    clade.kill(heir.id)
    assert 0.5 < clade.lineages()[0].assessments[heir.id].divergence == clade.testament(heir.id).commentary.divergence
    monkeypatch.setenv("BARDO_EMBEDDINGS", "off")
    cli("audit", "verify")


@pytest.mark.parametrize(
    ("resolution", "active"),
    [("merge", ["Cap slippage at 0.5%"]), ("keep_both", ["Cap slippage at 0.5%", "Cap slippage at 5%"])],
)
def test_the_owner_settles_a_near_match_and_can_undo_it(cli, clade, resolution, active):
    names = clade.library.add(
        [Lesson(content="Cap slippage at 0.5%", confidence=0.9), Lesson(content="Cap slippage at 5%")]
    ).ids
    near = Curate(pairs=[Pair(entries=tuple(names), similarity=0.975)])
    tell(clade, near)
    (conflict,) = clade.library.conflicts().conflicts
    assert clade.library.resolve(conflict.id, resolution)
    assert [entry.content for entry in clade.library.list().entries] == active
    clade.library.restore(names)
    tell(clade, near)
    assert (len(clade.library.list().entries), clade.library.conflicts().conflicts) == (2, [])
    cli("audit", "verify")
