from math import dist

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bardo import Lesson, Refused, Ticks
from bardo_contracts.daimon import Felt, TrustChanged, WentFlat
from bardo_contracts.knowledge import tokens
from bardo_daimon import appraisal
from tests.support.streams import guesses, send

FEELS = {"affect.enabled": True, "knowledge.last_words_s": 0}
pads = st.tuples(*[st.floats(-1, 1)] * 3)


def trader(clade, name="g", funding=None, **settings):
    """Two losses in a row are no reason to die here."""
    settings = FEELS | {"senescence.mode": "advise"} | {f"affect.{key}": value for key, value in settings.items()}
    return clade.summon(name, kind="pnl", settings=settings, funding=funding)


def trade(golem, *spells):
    first, pnl = golem.status().ticks + 1, [amount for count, amount in spells for _ in range(count)]
    golem.report(Ticks(tick=list(range(first, first + len(pnl))), pnl=pnl))
    return golem.mood()


def pad(mood):
    return mood.pleasure, mood.arousal, mood.dominance


def test_mood_follows_the_formula_and_settles_towards_the_personality(clade):
    golem = trader(clade, funding=100, arousal=0.2, entropy_bits=0)
    assert pad(trade(golem, (1, 3))) == pytest.approx((0.03, 0.205, 0.025))
    mood = trade(golem, (1, -6))
    assert pad(mood) == pytest.approx((0.95 * 0.03 - 0.025, 0.95 * 0.205 + 0.05 * 0.7, 0.95 * 0.025 - 0.015))
    assert mood.exploration == pytest.approx(1 - 0.3 * mood.pleasure + 0.2 * mood.arousal)
    assert trade(golem, (8, 0)).dominance == pytest.approx(0.95 * mood.dominance)
    calm = trader(clade, "calm", arousal=0.2, contagion=0)
    trade(calm, (50, 1))
    assert pad(trade(calm, (2_000, 0))) == pytest.approx((0, 0.2, 0), abs=0.001)


@given(pads, pads, st.floats(0, 0.3), st.floats(0.1, 2))
def test_contagion_and_exploration_are_bounded(mood, siblings, most, base):
    moved = appraisal.caught(mood, siblings, most)
    assert dist(mood, moved) <= most + 1e-9
    assert dist(moved, siblings) <= dist(mood, siblings) + 1e-9
    assert 0.1 <= appraisal.exploration(mood, base) <= 2


@pytest.mark.parametrize(
    ("thirds", "narrative"),
    [
        ((0.3, 0, 0.2), "redemptive"),
        ((0, 0.3, 0.1), "contaminating"),
        ((0, 0.1, 0.3), "progressive"),
        ((0.3, 0.1, -0.1), "tragic"),
        ((0.1, 0, -0.1), "stable"),
    ],
)
def test_the_arc_is_the_first_shape_that_fits(thirds, narrative):
    assert appraisal.arc(thirds).narrative == narrative


def test_batches_change_no_mood(clade):
    pairs, regimes = guesses(0, (400, 0.9), (330, 0.8)), [f"r{tick // 90 % 2}" for tick in range(730)]
    golems = [clade.summon(f"g{size}", settings=FEELS, seed=1, archetype=str(size)) for size in (7, 1_000)]
    for golem, size in zip(golems, (7, 1_000), strict=True):
        send(golem, pairs, size, regime=regimes)
    assert golems[0].mood() == golems[1].mood()
    assert "change of regime" in golems[0].mood().context


def test_feelings_reach_lessons_recall_the_testament_and_the_library(cli, any_clade):
    golem = trader(any_clade)
    assert trade(golem, (200, 1)).emotion == "joy"
    glad = golem.learn("Hold on a dip, part one", "warning")
    assert trade(golem, (200, -1)).emotion == "fear"
    afraid = golem.learn("Hold on a dip, part two", "warning")
    golem.study([Lesson(content="Mine", annotations={"emotion": "pride"})])
    felt = {memory.content[-3:]: memory.annotations["emotion"] for memory in golem.grimoire().memories}
    assert felt == {"one": "joy", "two": "fear", "ine": "pride"}
    assert golem.recall("dip").memories[0].id == afraid
    trade(golem, (200, 1))
    assert golem.recall("dip").memories[0].id == glad
    golem.quit()
    trade(golem, (2_000, -1))
    testament = any_clade.testament("g")
    assert testament.annotations["arc"] == "redemptive"
    assert testament.checksum == testament.computed_checksum()
    assert any(point.text.startswith("fear: 1") for point in testament.reflection.emotional_topology)
    assert any_clade.library.show(afraid).entry.annotations["emotion"] == "fear"


def test_it_only_listens(cli, clade):
    plain, feeling = clade.summon("plain"), clade.summon("feeling", settings=FEELS)
    pairs = guesses(0, (300, 0.9), (1_000, 0.3))
    assert send(plain, pairs).death.tick == send(feeling, pairs).death.tick
    assert {record.key for record in clade.events(Felt)} == {"feeling"}
    assert "affect.enabled=true" in cli("mood", "plain", status=2).err
    assert cli("mood", "feeling").out.startswith("Mood: ")
    cli("audit", "verify")


def test_monotony_raises_the_alarm_once_and_the_sensitivity_until_it_ends(clade):
    golem = trader(clade)
    assert trade(golem, (150, 1)).pleasure > 0.7
    assert [record.event.age for record in clade.events(WentFlat)] == [50]
    mood = trade(golem, *[(1, 1), (1, -1)] * 25)
    assert (mood.flat, mood.entropy_bits) == (False, 1)


def test_the_mind_wanders_back_and_the_context_stays_within_its_tokens(clade):
    golem = trader(clade, funding=1_000)
    trade(golem, (40, -60))
    golem.learn("暴落" * 500, "episode")
    contexts = [trade(golem, *[(1, 5), (1, -1)] * 75).context for _ in range(20)]
    assert any("Came to mind: a heavy loss" in context for context in contexts)
    assert max(map(tokens, contexts)) <= 150
    golem.trade(9_999, -1, balance=100)
    assert "\n" not in golem.mood().context


def test_each_piece_of_evidence_is_felt_once(clade):
    golem = trader(clade)
    lesson = golem.learn("Buy low")
    for _ in range(2):
        golem.contradict(lesson, "ticket 1")
    assert pad(golem.mood()) == pytest.approx((-0.015, 0.01, 0.005))


def test_a_model_that_strays_is_overridden_then_doubted_then_disabled(cli, clade):
    golem, rulings = trader(clade, entropy_bits=0), []
    for tick in range(28):
        trade(golem, (1, -1))
        rulings.append(golem.appraise(*((0.9, 0.9, 0.9) if 20 <= tick < 27 else (-0.9, 0.2, -0.3))))
    assert golem.appraise(1, 1, 1) == rulings[-1]
    assert (rulings[0].used, rulings[20].used, rulings[27].used) == ((-0.9, 0.2, -0.3), *[(-0.5, 0.2, -0.3)] * 2)
    changes = [(record.event.trust, record.event.override_rate) for record in clade.events(TrustChanged)]
    assert changes == [("doubted", 4 / 24), ("disabled", 7 / 27)]
    assert golem.mood().pleasure < trade(trader(clade, "ruled", entropy_bits=0), (28, -1)).pleasure
    with pytest.raises(Refused, match="pleasure"):
        golem.appraise(2, 0, 0)
    cli("audit", "verify")


def test_a_siblings_mood_and_death_are_felt_and_a_strangers_are_not(clade):
    golem, sibling = trader(clade, entropy_bits=0), trader(clade, "sibling")
    stranger = clade.summon("stranger", kind="pnl", archetype="other", settings=FEELS)
    trade(sibling, (100, -1))
    assert dist(pad(trade(golem, (50, 0))), (0, 0, 0)) == pytest.approx(0.1)
    sibling.quit()
    sibling.mood()
    assert "a sibling's death, just now" in trade(golem, (50, 0)).context
    assert pad(trade(stranger, (100, 0))) == (0, 0, 0)


def test_an_episode_fades_as_it_comes_to_mind_and_an_heir_starts_from_its_predecessors_mood(clade):
    golem = trader(clade, funding=100)
    last = trade(golem, (1, -10), (1_500, 0), (20, 0.1))
    episodes = [record.event.episodes for record in clade.events(Felt)][-1]
    assert 0 < episodes[0].pad[1] <= 0.8 * 0.7
    clade.kill("g")
    assert pad(clade.succeed("g").mood()) == pytest.approx([level / 2 for level in pad(last)])
