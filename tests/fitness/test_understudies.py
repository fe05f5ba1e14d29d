import json
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bardo import Refused, Ticks
from bardo_contracts.senescence import DeathAdvised
from bardo_fitness.understudies import MAX_NAMES, Audition
from tests.support.understudies import rivals


def lived(clade, name, *spells, size=5_000, **settings):
    golem, first = clade.summon(name, settings=settings), 1
    for seed, (ticks, accuracy, understudies) in enumerate(spells):
        for batch in rivals(seed, ticks, accuracy, understudies, size, first):
            golem.report(batch)
        first += ticks
    return golem.status()


FALLS = (500, 0.9, {"poor": 0.5, "new": 0.7}), (300, 0.3, {"poor": 0.3, "new": 0.9})


def test_a_golem_dies_soon_after_an_understudy_passes_it_and_the_audit_says_why(cli, clade):
    status = lived(clade, "g", *FALLS)
    assert (status.death.cause, status.death.understudy) == ("epistemic", "new")
    assert 500 < status.death.tick < 550
    assert "'new' proved better" in status.reason
    assert "'new' proved better" in clade.testament("g", wait=False).reflection.what_killed_me[0].text
    story = cli("audit", "death", "g", "--json").json
    assert story["reproduced"]
    assert "in at most 5% of lives" in story["steps"][-1]["text"]
    (spared,) = cli("replay", "--set", "understudies.enabled=false", "--json").json["differences"]
    assert spared["replayed"]["cause"] is None


def test_batches_change_no_verdict_and_the_eager_preset_comes_sooner(clade):
    ticks = [lived(clade, f"g{size}", *FALLS, size=size).death.tick for size in (7, 5_000)]
    assert ticks[0] == ticks[1] > lived(clade, "eager", *FALLS, **{"understudies.preset": "eager"}).death.tick


def test_a_lasting_gap_of_five_points_is_found(clade):
    assert lived(clade, "g", (10_000, 0.7, {"same": 0.7, "better": 0.75})).death.understudy == "better"


def test_advice_is_given_once_and_kills_nobody(clade):
    status = lived(clade, "g", (400, 0.5, {"new": 0.95}), **{"senescence.mode": "advise"})
    assert (status.death, [advice.understudy for advice in status.advised]) == (None, ["new"])
    assert len(list(clade.events(DeathAdvised))) == 1


@pytest.mark.parametrize("count", [1, 4])
def test_equally_good_understudies_end_at_most_one_life_in_twenty(count):
    def ends(seed):
        random, audition = Random(seed), Audition()
        for age in range(400):
            own = random.random() < 0.7
            gaps = {str(name): (random.random() < 0.7) - own for name in range(count)}
            if any(gaps.values()) and audition.watch(gaps, age, age, 0.05):
                return True
        return False

    assert 0 < sum(map(ends, range(400))) <= 20


@given(st.lists(st.dictionaries(st.sampled_from("abc"), st.floats(-1, 1), min_size=1), max_size=30), st.floats(0.01, 1))
def test_no_bet_gains_on_average(earlier, size):
    def money_after(gap):
        audition = Audition()
        for age, gaps in enumerate([*earlier, *([{"a": gap, "d": -gap / 2}] if gap else [])]):
            audition.watch(gaps, age, age, 1e-12)
        return audition.unpaid + sum(audition.purses)

    assert (money_after(size) + money_after(-size)) / 2 == pytest.approx(money_after(0))


def test_ever_new_names_take_no_more_room():
    audition = Audition()
    for age in range(200):
        audition.watch({"steady": -1.0, f"new-{age}": -1.0}, age, age, 0.05)
    assert len(audition.records) == MAX_NAMES
    assert "steady" in audition.records


@pytest.mark.parametrize("kind", ["numbers", "score", "pnl"])
def test_every_kind_of_golem_can_be_outdone(clade, kind):
    random, golem = Random(0), clade.summon("g", kind=kind)
    for tick in range(60 if kind == "score" else 250):
        truth = random.random()
        if kind == "numbers":
            golem.predict(tick, truth + random.gauss(0, 9), understudies={"close": truth + 0.1, "mute": None})
            golem.outcome(tick, truth)
        else:
            report = golem.score if kind == "score" else golem.trade
            report(tick, truth / 4, understudies={"close": 0.75 + truth / 4, "mute": None})
    assert golem.status().death.understudy == "close"


@pytest.mark.parametrize(("scale", "dies"), [("skill", True), ("balanced", False)])
def test_on_the_balanced_scale_an_understudy_that_never_finds_the_rare_class_is_no_better(clade, scale, dies):
    random, golem = Random(0), clade.summon("g", settings={"fitness.scale": scale})
    actual = ["fraud" if random.random() < 0.01 else "fine" for _ in range(3_000)]
    predicted = ["fraud" if truth == "fraud" or random.random() < 0.06 else "fine" for truth in actual]
    columns = {"predicted": {"outcome": predicted}, "actual": {"outcome": actual}}
    golem.report(Ticks(tick=list(range(3_000)), **columns, understudies={"lazy": {"outcome": ["fine"] * 3_000}}))
    assert bool((death := golem.status().death) and death.understudy) == dies


def test_steady_small_wins_do_not_outweigh_rare_disasters(clade):
    golem, reckless = clade.summon("g", kind="pnl"), [-100 if tick % 50 == 49 else 1 for tick in range(2_000)]
    golem.report(Ticks(tick=list(range(2_000)), pnl=[0.05] * 2_000, understudies={"reckless": {"outcome": reckless}}))
    assert golem.status().death is None


def test_what_an_understudy_cannot_have_said_is_refused(clade):
    with pytest.raises(Refused, match="no dimension 'gas'"):
        clade.summon("g").predict(1, "up", understudies={"new": {"gas": "up"}})
    with pytest.raises(Refused, match=r"from 0 to 1, but understudy_new is 1\.5"):
        clade.summon("s", kind="score").score(1, 0.5, understudies={"new": 1.5})
    with pytest.raises(Refused, match="at most 16"):
        clade.attach("g").predict(1, "up", understudies=dict.fromkeys(map(str, range(17)), "up"))


@pytest.mark.parametrize(
    ("header", "row", "options", "name"),
    [
        ("predicted,actual,understudy_v2", "a,b,B", [], "v2"),
        ("predicted,actual,Understudy", "a,b,b", [], "understudy"),
        ("predicted,actual,shadow", "a,b,b", ["--column", "understudy_big_one=shadow"], "big_one"),
        ("predicted_gas,actual_gas,understudy_v2", "a,b,b", [], "v2"),
        ("predicted_gas,actual_gas,predicted_y,actual_y,understudy_v_2_gas,understudy_v_2_y", "a,b,a,b,b,b", [], "v_2"),
        ("predicted,actual,understudy_v2", "9.5,1.5,1.25", [], "v2"),
        ("score,understudy_v2", "0.1,90%", [], "v2"),
        ("pnl,understudy_v2", "-3,2", [], "v2"),
    ],
)
def test_a_log_names_understudies_in_columns(cli, tmp_path, header, row, options, name):
    (log := tmp_path / "g.csv").write_text("\n".join([f"tick,{header}", *(f"{tick},{row}" for tick in range(150))]))
    assert cli("ingest", log, *options, "--json").json["accepted"] == 150
    assert cli("status", "--json").json["golems"][0]["death"]["understudy"] == name
    assert cli("ingest", log, *options, "--json").json["duplicates"] == 150


def test_json_lines_may_nest_understudies(cli, tmp_path):
    rows = ({"tick": tick, "predicted": "a", "actual": "b", "understudies": {"v2": "b"}} for tick in range(60))
    (log := tmp_path / "g.jsonl").write_text("\n".join(map(json.dumps, rows)))
    cli("ingest", log)
    assert cli("status", "--json").json["golems"][0]["death"]["understudy"] == "v2"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tick,score,understudy_v2\n1,0.5,0.5\n2,0.5,7", "line 3"),
        ("tick,predicted_a,actual_a,predicted_b,actual_b,understudy_v2\n1,x,x,x,x,x", "must end in a dimension"),
    ],
)
def test_a_bad_understudy_column_stores_nothing(cli, home, tmp_path, text, cause):
    (log := tmp_path / "g.csv").write_text(text)
    assert cause in cli("ingest", log, status=2).err
    assert not home.exists()
