"""Deaths that corrections overturn, move or cause, and reinstatement."""

from unittest.mock import patch

import pytest

import bardo
from bardo import Lesson, Refused
from bardo_contracts.corrections import CorrectOwn, DeathOverturned, DeathUpheld, GolemReinstated, Reinstate
from bardo_contracts.fitness import TicksScored
from bardo_contracts.intake import DeathHeard, LifeResumed, TicksAdmitted
from bardo_contracts.senescence import Died, StageChanged
from bardo_contracts.thanatopsis import TestamentWritten as Written
from bardo_runtime.embedded import Embedded
from bardo_runtime.store.sqlite import SQLiteStore
from bardo_sandbox.cut import Cut
from bardo_sandbox.what_if import replay
from tests.released.recordings import restore
from tests.released.release import RELEASES
from tests.support.correcting import FRAIL, MISLABELLED, SOUND, audit, correct, measures, reinstate, vitals
from tests.support.streams import as_ticks, guesses, send
from tests.support.traces import feed, rules

FALL = guesses(2, (400, 0.2))


def lived(clade, name, pairs, settings=None, **columns):
    golem = clade.summon(name, archetype=name, settings=FRAIL | (settings or {}), equip=False)
    send(golem, pairs, size=150, **columns)
    return golem


def overturned(clade, name="g", **settings):
    golem = lived(clade, name, MISLABELLED, settings)
    correct(golem, as_ticks(SOUND))
    assert vitals(golem).death.overturned
    return golem


def counted(clade, golem):
    """The ticks that subscribers to the released event types have been told of."""
    admitted, scored = ([it.event for it in clade.events(kind, golem=golem)] for kind in (TicksAdmitted, TicksScored))
    return sum(len(it.ticks.tick) for it in admitted), sum(len(it.tick) for it in scored)


def lessons(golem):
    fields = {"content", "status", "confidence", "validations", "contradictions", "citations"}
    return [memory.model_dump(include=fields) for memory in golem.grimoire().memories]


def test_a_golem_killed_by_wrong_outcomes_is_overturned_and_lives_on_as_if_it_had_not_died(any_clade):
    clade, settings = any_clade, FRAIL | {"affect.enabled": True}
    golem, clean = (clade.summon(name, archetype=name, settings=settings, equip=False) for name in ("g", "clean"))
    for one, pairs in ((golem, MISLABELLED), (clean, SOUND)):
        cited = one.learn("Mostly say what you see", "heuristic", confidence=0.7)
        one.learn(f"Labels can be wrong, says {one.id}", "warning")
        send(one, pairs, size=150, cited=[[cited]] * len(pairs))
        one.learn("Learned late", confidence=0.6)
    warning = golem.grimoire().memories[1].id
    first = clade.testament("g")
    assert 300 < first.death.tick <= 700
    assert lessons(golem)[0]["contradictions"]
    with pytest.raises(Refused, match="correct any wrong outcomes first") as refusal:
        reinstate(golem)
    assert refusal.value.code == "not_overturned"

    receipt = correct(golem, as_ticks(SOUND), by="ada")
    assert (receipt.replaced, receipt.duplicates, receipt.restated) == (400, 500, 900)
    status, restatement = golem.status(), vitals(golem).restatement
    assert (status.stage, status.death.overturned, status.death.tick) == ("dead", True, first.death.tick)
    assert (restatement.by, restatement.agent, restatement.first_tick) == ("ada", False, 301)
    assert clade.library.show(warning).entry.overturned == "g"

    assert reinstate(golem)
    assert not reinstate(golem)
    assert measures(golem) == measures(clean)
    assert lessons(golem)[0] == lessons(clean)[0]
    assert lessons(golem)[-1]["content"] == "Learned late"
    assert counted(clade, "g") == (900, 900)
    with pytest.raises(Refused, match="is alive"):
        clade.testament("g")

    assert golem.record(901, "a", "a").death is None
    clean.record(901, "a", "a")
    assert send(golem, FALL, first=902).death.tick == send(clean, FALL, first=902).death.tick
    assert measures(golem) == measures(clean)
    assert clade.testament("g").death.tick == golem.status().death.tick
    assert len(list(clade.events(Written, golem="g"))) == 2
    assert clade.library.show(warning).entry.overturned is None
    assert not replay(clade._link, None, Cut(), {}).differences
    audit(clade)


def test_a_death_stands_where_the_corrected_life_ends_too(clade):
    golem, clean = lived(clade, "g", MISLABELLED + FALL), lived(clade, "clean", SOUND + FALL)
    correct(golem, as_ticks(SOUND))
    seen = vitals(golem)
    assert seen.death.tick <= 700
    assert not seen.death.overturned
    assert seen.restated_death.tick == vitals(clean).death.tick
    assert measures(golem) == measures(clean)


def test_an_overturned_death_is_upheld_by_later_ticks_and_a_requested_end_is_never_overturned(clade):
    golem, killed = overturned(clade), lived(clade, "killed", SOUND[:100])
    clade.kill("killed")
    send(golem, FALL, first=901)
    correct(killed, withdraw=[1, 2])
    assert len(list(clade.events(DeathUpheld))) == 1
    assert (vitals(killed).death.cause, vitals(killed).final.ticks) == ("owner", 98)
    for dead, remedy in ((golem, "correct any wrong outcomes"), (killed, "it was asked for")):
        with pytest.raises(Refused, match=remedy):
            reinstate(dead)
    audit(clade)


def test_a_living_golem_dies_of_a_correction_where_a_clean_run_would_have(clade):
    golem, clean = lived(clade, "g", SOUND), lived(clade, "clean", MISLABELLED)
    correct(golem, as_ticks(MISLABELLED))
    assert clade.testament("g").death.tick == vitals(clean).death.tick
    assert measures(golem) == measures(clean)


def test_subscribers_to_stages_hear_of_the_one_that_a_correction_leads_to(clade):
    golem = lived(clade, "g", MISLABELLED[:700], {"senescence.mode": "advise"})
    assert (golem.status().stage, len(golem.status().advised)) == ("senescent", 1)
    correct(golem, as_ticks(SOUND[:700]))
    *_, last = clade.events(StageChanged)
    assert (last.event.before, last.event.stage, golem.status().advised) == ("senescent", "healthy", [])


def test_an_audit_without_the_clade_key_believes_the_rolls_of_a_restated_life(clade):
    hazards = {"stochastic.enabled": True, "stochastic.base_hazard": 0.01, "stochastic.max_hazard": 1}
    golem = lived(clade, "g", SOUND[:300], hazards | {"senescence.mode": "advise", "stochastic.unfitness_factor": 10})
    correct(golem, as_ticks(FALL[:300]))
    assert "stochastic" in [advice.cause for advice in golem.status().advised]
    audit(clade)


def test_an_agent_cannot_correct_its_way_out_of_a_death(clade):
    golem, catch_up = lived(clade, "g", MISLABELLED), Embedded._catch_up
    with pytest.raises(Refused, match="only the owner") as refusal:
        correct(golem, as_ticks(SOUND), CorrectOwn)
    assert refusal.value.code == "dead"

    def deaf_to_deaths(self, follower, logs, *more):
        heard = [it for it in logs if follower.service.name != "intake" or "senescence" not in it]
        catch_up(self, follower, heard, *more)

    hasty = clade.summon("hasty", settings=FRAIL, equip=False)
    with patch.object(Embedded, "_catch_up", deaf_to_deaths):
        hasty.report(as_ticks(MISLABELLED))
        correct(hasty, as_ticks(SOUND), CorrectOwn)
        assert (hasty.status().stage, vitals(hasty).restatement.agent) == ("dead", True)
        clade._link.send(Reinstate(), "hasty")
    # Intake reads of the reinstatement before the death, and still ends with a living golem.
    assert hasty.status().death is None
    assert [it.type for it in clade.events(DeathHeard, LifeResumed, golem="hasty")] == [
        DeathHeard.TYPE,
        LifeResumed.TYPE,
    ]
    assert hasty.record(901, "a", "a").death is None
    audit(clade)


def test_a_living_successor_must_be_killed_or_kept(clade):
    golems = {name: overturned(clade, name) for name in ("kept", "replaced", "ended")}
    for name in ("kept", "replaced"):
        clade.succeed(name)
        with pytest.raises(Refused, match=f"'{name}-g1' has succeeded '{name}' and is alive. Kill it") as refusal:
            reinstate(golems[name])
        assert refusal.value.code == "succeeded"
    clade.succeed("ended", "end")
    clade.kill("replaced-g1")
    for name, golem in golems.items():
        reinstate(golem, keep_successor=name == "kept")
    after = [(it.status().death, it.status().choice, it.status().successor) for it in golems.values()]
    assert after == [(None, "continue", "kept-g1"), (None, None, None), (None, None, None)]
    assert len(clade.lineages()) == 3


def test_a_reinstated_golem_has_its_rules_and_its_last_lessons_again(clade):
    golem = clade.summon("desk", settings=FRAIL | {"knowledge.last_words_s": 600}, equip=False)
    silent = overturned(clade, "silent", **{"knowledge.last_words_s": 600})
    feed(golem, 0, 18)
    before = rules(clade, "active", golem="desk")
    send(golem, MISLABELLED)
    golem.last_words("Farewell", [Lesson(content="A last lesson")])
    assert before
    assert not rules(clade, "active", golem="desk")
    correct(golem, as_ticks(SOUND))
    for one in (golem, silent):
        reinstate(one)
    assert rules(clade, "active", golem="desk") == before
    assert [lesson["content"] for lesson in lessons(golem)] == ["A last lesson"]
    assert sorted(it.key for it in clade.events(Written)) == ["desk", "silent"]
    audit(clade)


@pytest.mark.parametrize(
    "commits", [1, 3, 8, *(pytest.param(n, marks=pytest.mark.long) for n in (0, 2, 4, 5, 6, 7, 9, 10))]
)
def test_a_correction_that_is_cut_short_is_completed_by_sending_it_again(home, commits):
    class Killed(BaseException):
        pass

    append, left = SQLiteStore.append, iter(range(commits))

    def doomed(*arguments):
        if next(left, None) is None:
            raise Killed
        append(*arguments)

    def mend(golem):
        for start in (0, 450):
            correct(golem, as_ticks(SOUND[start : start + 450], start + 1), more=not start)
        reinstate(golem)

    with bardo.connect(home) as clade:
        golem, expected = lived(clade, "g", MISLABELLED), measures(lived(clade, "clean", SOUND))
        with patch.object(SQLiteStore, "append", doomed), pytest.raises(Killed):
            mend(golem)
    with bardo.connect(home) as clade:
        mend(golem := clade.attach("g"))
        assert measures(golem) == expected
        once = [it.type for it in clade.events(Died, DeathOverturned, GolemReinstated)]
        assert once == [Died.TYPE, DeathOverturned.TYPE, GolemReinstated.TYPE]


@pytest.mark.parametrize("release", RELEASES)
def test_a_golem_that_died_under_an_earlier_release_is_overturned_and_reinstated(release, home):
    recorded = guesses(0, (100, 0.9), (300, 0.3))
    mended = recorded[:100] + [(predicted, predicted) for predicted, _ in recorded[100:]]
    with restore(release, "whole", home).connect() as clade:
        golem = clade.attach("stale")
        clean = clade.summon("clean", settings=clade.settings("stale"), equip=False)
        send(clean, mended)
        correct(golem, as_ticks(mended))
        assert reinstate(golem)
        assert measures(golem) == measures(clean)
        audit(clade)
