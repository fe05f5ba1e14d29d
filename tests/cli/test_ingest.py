import gzip

import pytest

from tests.support.streams import fates, guesses, small_clade, write_log


@pytest.fixture
def ingest(cli, tmp_path):
    def run(*lines, options=(), status=0, name="log.csv"):
        (tmp_path / name).write_text("\n".join(lines))
        return cli("ingest", tmp_path / name, "--json", *options, status=status)

    return run


def golems(cli, *where):
    return {golem["id"]: golem for golem in cli("status", "--json", *where).json["golems"]}


def test_repeating_an_ingest_changes_nothing(cli, tmp_path):
    log = write_log(tmp_path / "log.csv", small_clade())
    first, events = cli("ingest", log, "--json").json, cli("events", "--json").out
    assert (first["accepted"], first["after_death"]) == (6_000, 2_000 - first["died"]["stale"]["tick"])
    again = cli("ingest", log, "--json").json
    assert [again[name] for name in ("accepted", "duplicates", "after_death", "born")] == [0, 6_000, 0, []]
    assert cli("events", "--json").out == events


def test_a_file_as_a_spreadsheet_saves_it_and_newest_first_gives_the_clean_result(cli, tmp_path):
    log = write_log(tmp_path / "log.csv", small_clade())
    cli("ingest", log)
    header, *rows = log.read_text().replace(",", ";").replace(";a", "; A").splitlines()
    saved = "\r\n".join(["Predictions, March", "", header.replace(" A", "a").title(), *reversed(rows), ";;;"])
    cli("ingest", "-", "--home", tmp_path / "other", stdin=gzip.compress(saved.encode("utf-16")))
    assert fates(golems(cli, "--home", tmp_path / "other").values()) == fates(golems(cli).values())


def test_outcomes_may_come_in_a_later_file(cli, ingest):
    first = ingest("golem,tick,predicted,actual", *(f"g,{tick},up," for tick in range(100))).json
    assert (first["accepted"], first["pending"]) == (100, 100)
    ingest("golem,tick,actual", *(f"g,{tick},up" for tick in range(5)))
    assert [golems(cli)["g"][name] for name in ("ticks", "pending", "accuracy")] == [5, 95, 1.0]


def test_a_backfill_is_counted_not_dropped(cli, ingest):
    def month(start):
        return ["timestamp,predicted,actual", *(f"{start + 60 * i},{p},{a}" for i, (p, a) in enumerate(pairs))]

    pairs = guesses(0, (1_500, 0.9))
    ingest(*month(1_709_251_200))
    january = ingest(*month(1_704_067_200)).json
    assert (january["accepted"], january["too_late"], golems(cli)["log"]["ticks"]) == (1_500, 1_500, 1_500)


@pytest.mark.parametrize("row", ["g,2,inf", "g,2,1e999", "g,2"])
def test_a_bad_row_is_named_and_nothing_is_stored_unless_it_may_be_skipped(home, ingest, row):
    lines = ["golem,tick,score", "g,1,0.5", row, "g,3,0.5"]
    refused = ingest(*lines, status=2)
    assert "line 3" in refused.err
    assert refused.json["error"]["message"] in refused.err
    assert not home.exists()
    skipping = ingest(*lines, options=["--skip-bad-rows"]).json
    assert (skipping["accepted"], skipping["skipped"]) == (2, 1)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (["new,1,a,a", "old,1,a,b"], [], "tick 1 was reported with actual 'a', and now with 'b'"),
        (["new,1,a,a", "old,2,a,a"], ["--set", "fitness.weights.x=2"], "not a dimension"),
        (["new,1,a,a"], ["--set", "senescence.treshold=0.3"], "the nearest is senescence.threshold"),
        (["new,1,a,a", "new,2,a," + "b" * 2_000_000], [], "limit"),
    ],
)
def test_a_refused_file_stores_nothing(cli, ingest, rows, options, cause):
    ingest("golem,tick,predicted,actual", "old,1,a,a")
    before = cli("events", "--json").out
    assert cause in ingest("golem,tick,predicted,actual", *rows, options=options, status=2).err
    assert cli("events", "--json").out == before


def test_odd_ids_are_golems_of_their_own_and_stay_text(cli, ingest, tmp_path):
    names = ["eu.west/bot 1", "*", ">", "../x", "交易员", "007", "7", "[bold]x[/bold]"]
    ingest("golem,tick,predicted,actual", *(f"{name},1,a,a" for name in names))
    assert sorted(golems(cli)) == sorted(names)
    assert "[bold]x[/bold]" in cli("status").out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["home", "log.csv"]


def test_a_new_version_is_a_new_golem_in_the_same_lineage(cli, ingest):
    ingest("golem,version,tick,score", "m,1.9,1,0.5", "m,1.10,2,0.5")
    ingest("golem,version,tick,score", "m,2,3,0.5")
    found = [(golem["id"], golem["lineage"], golem["generation"]) for golem in golems(cli).values()]
    assert found == [("m@1.9", "m", 0), ("m@1.10", "m", 1), ("m@2", "m", 2)]
    cli("audit", "verify")


def test_the_scale_is_inferred_announced_and_then_fixed(cli, ingest):
    assert "kind: numbers" in ingest("tick,y_pred,actual", "1,1.5,2", options=["--column", "predicted=y_pred"]).err
    later = ingest("tick,predicted,actual", "2,3,4", options=["--set", "senescence.threshold=0.2"])
    assert "only to golems born now" in later.err
    assert (golems(cli)["log"]["scale"], golems(cli)["log"]["ticks"]) == ("error", 2)


def test_a_balance_column_starts_the_economic_clock(cli, ingest):
    assert ingest("tick,pnl,balance", "1,5,100", "2,-99,1").json["died"]["log"]["cause"] == "economic"


def test_a_golem_whose_rows_stop_is_silent_by_the_files_own_time(cli, ingest):
    ingest("golem,timestamp,score", "quiet,2024-03-01,1", "busy,2024-03-01,1", "busy,2024-03-08,1")
    assert {name: golem["silent"] for name, golem in golems(cli).items()} == {"quiet": True, "busy": False}
    assert "quiet" in cli("status", "--fail-on", "silent", status=1).err
    cli("status", "--fail-on", "warning")
    cli("audit", "verify")


def test_check_foretells_deaths_suggests_settings_and_stores_nothing(cli, home, tmp_path):
    lopsided = [("a", "a")] * 95 + [("a", "b")] * 5
    log = write_log(
        tmp_path / "log.csv", {"stale": small_clade()["stale"], "rare": lopsided, "runs": sorted(guesses(0, (99, 1)))}
    )
    checked = cli("check", log, "--json").json
    assert list(checked["died"]) == ["stale"]
    assert [(one["set"], one["golems"]) for one in checked["suggestions"]] == [("fitness.horizon=N", ["runs"])]
    checked = cli("check", log, "--json", "--set", "fitness.judge=classic").json
    assert [(one["trait"], one["golems"]) for one in checked["suggestions"]] == [
        ("imbalance", ["rare"]),
        ("repeating", ["runs"]),
    ]
    (tmp_path / "slow.csv").write_text("timestamp,score\n2024-01-01,1\n2024-01-09,1\n")
    assert "senescence.preset=low-volume" in cli("check", tmp_path / "slow.csv").out
    assert not home.exists()


def test_a_new_version_keeps_its_predecessors_settings_and_leaves_an_ended_lineage_alone(cli, ingest):
    ingest("golem,version,tick,score", "m,1,1,0.5", options=["--set", "senescence.mode=advise"])
    ingest("golem,version,tick,score", "m,2,1,0.5")
    assert cli("settings", "show", "m@2", "--json").json["senescence"]["mode"] == "advise"
    cli("kill", "m@2")
    cli("succeed", "m@2", "--choice", "end")
    ingest("golem,version,tick,score", "m,3,1,0.5")
    assert golems(cli)["m@3"]["lineage"] == "m@3"


def test_a_backfill_within_the_limit_is_scored_whole(ingest):
    for start in (1_709_251_200, 1_704_067_200):
        month = ingest("timestamp,score", *(f"{start + 3_600 * hour},1" for hour in range(700))).json
        assert (month["accepted"], month["too_late"]) == (700, 0)


def test_silence_does_not_depend_on_the_order_of_files(cli, ingest):
    ingest("golem,timestamp,score", "busy,2024-03-08,1")
    ingest("golem,timestamp,score", "quiet,2024-03-01,1")
    assert golems(cli)["quiet"]["silent"]


def test_segments_and_weights_that_were_not_read_at_first_leave_a_file_all_duplicates(ingest):
    lines = ["tick,score,score_x,segment,weight,plan", "1,0.5,1,eu,2,pro", "2,,1,us,3,free"]
    assert "segment" not in ingest(*lines, options=["--set", "fitness.scale=score"]).json["reading"]
    again = ingest(*lines, options=["--segment", "plan"]).json
    assert (again["accepted"], again["duplicates"], again["reading"]["segment plan"]) == (0, 2, "column 'plan'")
