import pytest

from tests.support.streams import fates, small_clade, write_log


def test_the_story_of_a_death_cites_real_events_in_order(cli, lived):
    story = cli("audit", "death", "stale", "--json").json
    assert (story["reproduced"], story["tick"], story["steps"][-1]["event"]) == (True, lived["tick"], lived["event"])
    types = {event["id"]: event["type"] for event in cli("events", "--golem", "stale", "--json").json["events"]}
    cited = [types[step["event"]].partition(".")[2] for step in story["steps"]]
    assert cited == ["born", "ticks-scored", "decline-warned", "stage-changed", "stage-changed", "ticks-scored", "died"]
    last = small_clade()["stale"][lived["tick"] - 500 : lived["tick"]]
    assert f"its accuracy was {sum(p == a for p, a in last) / 500:.1%}" in story["steps"][-2]["text"]


def test_the_story_of_a_kill_names_the_owner_the_note_and_what_followed(cli):
    cli("summon", "g")
    cli("settings", "change", "g", "--set", "senescence.threshold=0.2")
    cli("kill", "g", "--note", "[bold]bad\x1b[0m")
    cli("succeed", "g")
    told = cli("audit", "death", "g").out
    for words in ("before its first tick", "threshold from 0.35 to 0.2", r"[bold]bad\x1b[0m", "continue with g-g1"):
        assert words in told


@pytest.mark.parametrize(("golem", "cause"), [("steady", "is alive"), ("nobody", "no golem 'nobody'")])
def test_only_a_death_has_a_story(cli, lived, golem, cause):
    assert cause in cli("audit", "death", golem, status=2).err


def test_a_plain_replay_gives_the_status(cli, lived):
    replayed = cli("replay", "--json").json
    assert replayed["differences"] == []
    assert fates(replayed["golems"]) == fates(cli("status", "--json").json["golems"])


@pytest.mark.parametrize(
    "change", ["senescence.threshold=0.1", "senescence.grace_ticks=100", "fitness.scale=raw", "senescence.mode=advise"]
)
def test_a_what_if_gives_what_those_settings_would_have_and_touches_no_log(cli, home, lived, tmp_path, change):
    before = cli("events", "--json").out
    replayed = cli("replay", "--set", change, "--json").json
    cli("ingest", tmp_path / "log.csv", "--set", change, "--home", tmp_path / "other")
    assert fates(replayed["golems"]) == fates(cli("status", "--json", "--home", tmp_path / "other").json["golems"])
    assert "stale" in [difference["golem"] for difference in replayed["differences"]]
    assert cli("events", "--json").out == before


def test_a_what_if_under_the_classic_judge_sets_objectives_aside(cli, tmp_path):
    log = tmp_path / "model.csv"
    log.write_text("tick,predicted,actual\n1,up,up\n2,up,down\n")
    cli("ingest", log, "--objective", "accuracy >= 0.8")
    (golem,) = cli("replay", "--set", "fitness.judge=classic", "--json").json["golems"]
    assert golem["judge"] == "classic"


def test_a_replay_until_an_event_gives_the_status_of_that_moment(cli, tmp_path):
    golems = small_clade()
    cli("ingest", write_log(tmp_path / "early.csv", {"stale": golems["stale"][:1_300]}))
    then, last = cli("status", "--json").json["golems"], cli("events", "--tail", 1, "--json").json["events"][0]
    cli("ingest", write_log(tmp_path / "all.csv", golems))
    for until in (last["position"], last["id"], last["time"]):
        replayed = cli("replay", "--until", until, "--json").json
        assert (fates(replayed["golems"]), replayed["differences"]) == (fates(then), [])
    assert cli("replay", "--until", 0, "--json").json["golems"] == []
    assert "no event" in cli("replay", "--until", 99_999, status=2).err
    assert "takes a time" in cli("replay", "--until", "yesterday", status=2).err


def test_a_replay_until_a_time_cuts_a_file_at_the_row(cli, tmp_path):
    rows = [f"{1_700_000_000 + 60 * i},{p},{a}" for i, (p, a) in enumerate(small_clade()["stale"])]
    (tmp_path / "g.csv").write_text("\n".join(["timestamp,predicted,actual", *rows]))
    cli("ingest", tmp_path / "g.csv")
    replayed = cli("replay", "--until", "2023-11-15T21:53:20+02:00", "--json").json
    assert [(golem["ticks"], golem["stage"]) for golem in replayed["golems"]] == [(1_301, "warning")]
    assert replayed["differences"] == []
    assert cli("replay", "--until", "2020-01-01", "--json").json["golems"] == []
