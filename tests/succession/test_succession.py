import pytest

from bardo import Refused
from bardo_contracts.succession import GolemBorn, SettingsChanged
from tests.support.streams import guesses, send


def test_summoning_again_changes_nothing_and_another_golem_cannot_take_the_id(clade):
    assert clade.summon("g", funding=5).birth == clade.summon("g", funding=5).birth
    with pytest.raises(Refused, match="exists already, with other funding"):
        clade.summon("g", funding=6)
    assert len(list(clade.events(GolemBorn))) == 1


@pytest.mark.parametrize(
    ("name", "summoning", "cause"),
    [
        (" ", {}, "is empty"),
        ("x" * 201, {}, "the limit is 200"),
        ("a\x1b[31m", {}, "control character"),
        ("g", {"kind": "pnl", "settings": {"fitness.scale": "skill"}}, "use profit or win_rate"),
        ("g", {"dimensions": ["a", "a"]}, "named twice"),
        ("g", {"dimensions": ["a"], "settings": {"fitness.weights.b": 2}}, "'b', which is not a dimension"),
        ("g", {"funding": -1}, "funding"),
        ("g", {"predecessor": "nobody"}, "no golem 'nobody'"),
    ],
)
def test_a_bad_birth_is_refused_with_its_cause(clade, name, summoning, cause):
    with pytest.raises(Refused, match=cause):
        clade.summon(name, **summoning)
    assert list(clade.events()) == []


def test_the_owners_three_choices(any_clade):
    for name in "abc":
        any_clade.summon(name, dimensions=["x", "y"], settings={"senescence.threshold": 0.3})
        any_clade.kill(name)
    assert {lineage.status for lineage in any_clade.lineages()} == {"dormant"}
    assert any_clade.succeed("a", "end") is None
    clean = any_clade.succeed("b", "clean", successor="fresh").birth
    heir = any_clade.succeed("c", settings={"senescence.grace_ticks": 50}).birth
    assert (clean.lineage, clean.generation, clean.predecessor) == ("fresh", 0, None)
    assert (heir.golem, heir.lineage, heir.generation, heir.predecessor) == ("c-g1", "c", 1, "c")
    assert (heir.settings.senescence.threshold, heir.settings.senescence.grace_ticks) == (0.3, 50)
    assert [dimension.name for dimension in heir.dimensions] == ["x", "y"]
    found = {lineage.id: lineage.status for lineage in any_clade.lineages()}
    assert found == {"a": "ended", "b": "ended", "c": "active", "fresh": "active"}


def test_only_the_dead_are_succeeded_and_only_once(clade):
    clade.summon("g")
    with pytest.raises(Refused, match="is alive"):
        clade.succeed("g")
    clade.kill("g")
    assert len(clade.status().golems) == 1, "no successor comes by itself"
    assert clade.succeed("g").id == clade.succeed("g").id
    for other in ({"choice": "end"}, {"successor": "twin"}):
        with pytest.raises(Refused, match="already chosen"):
            clade.succeed("g", **other)


def test_a_change_of_settings_is_logged_and_applies_from_the_next_report(any_clade):
    golem, pairs = any_clade.summon("g"), guesses(0, (300, 0.9))
    send(golem, pairs[:200])
    change = {"senescence.max_age_ticks": 100}
    assert [any_clade.change_settings("g", change, "too old") for _ in range(2)] == [True, False]
    assert golem.status().death is None
    assert send(golem, pairs[200:], first=201).death.tick == 201
    (logged,) = (record.event for record in any_clade.events(SettingsChanged))
    assert (logged.before, logged.note) == ({"senescence.max_age_ticks": None}, "too old")


def test_the_scale_is_fixed_at_birth_and_the_dead_keep_their_settings(clade):
    clade.summon("g")
    with pytest.raises(Refused, match="fixed at birth"):
        clade.change_settings("g", {"fitness.scale": "raw"})
    clade.kill("g")
    with pytest.raises(Refused, match="is dead"):
        clade.change_settings("g", {"senescence.threshold": 0.1})
