import json
import subprocess

import pytest

from tests.support.fleet import BARDO
from tests.support.streams import guesses, write_log

STATUS_KEYS = (
    "id lineage generation ticks accuracy naive_accuracy fitness stage phase reason pending last_seen declined_at death"
)


@pytest.mark.parametrize("command", ["status", "lineage", "events", "replay", "audit verify", "parked list"])
def test_a_home_that_does_not_exist_reads_as_empty_and_is_not_created(cli, home, command):
    assert isinstance(cli(*command.split(), "--json").json, dict)
    cli(*command.split())
    assert not home.exists()


def test_a_golems_life_by_command(cli):
    assert cli("summon", "g", "--kind", "pnl", "--funding", 100, "--json").json["scale"] == "profit"
    assert cli("status", "--json").json["golems"][0].keys() >= set(STATUS_KEYS.split())
    assert "is alive" in cli("succeed", "g", status=2).err
    assert cli("kill", "g", "--json").json["death"]["cause"] == "owner"
    assert "awaits the owner" in cli("lineage").out
    assert cli("succeed", "g", "--as", "h", "--json").json["successor"] == "h"
    (lineage,) = cli("lineage", "h", "--json").json["lineages"]
    assert (lineage["id"], [golem["id"] for golem in lineage["golems"]]) == ("g", ["g", "h"])
    assert [event["golem"] for event in cli("events", "--type", "born", "--json").json["events"]] == ["g", "h"]
    assert "the nearest is senescence.died" in cli("events", "--type", "senescence.dead", status=2).err


def test_gates_fail_at_their_stage_or_worse_until_the_owner_has_answered(cli, tmp_path):
    def failing():
        found = {
            gate: cli("status", "--fail-on", gate, status=None).status for gate in ("warning", "senescent", "silent")
        }
        assert set(found.values()) <= {0, 1}
        return [gate for gate, status in found.items() if status]

    pairs = guesses(0, (1_000, 0.9), (1_000, 0.3))
    for ticks, gates in ((1_000, []), (1_300, ["warning"]), (2_000, ["warning", "senescent"])):
        cli("ingest", write_log(tmp_path / "log.csv", {"g": pairs[:ticks]}))
        assert failing() == gates
    cli("succeed", "g", "--choice", "end")
    assert failing() == []


def test_printed_settings_can_be_saved_as_windows_does_and_read_back(cli, tmp_path):
    printed = cli("settings", "show", "--set", "senescence.threshold=0.25", "--set", "fitness.weights.é=2").out
    (tmp_path / "golem.toml").write_bytes(printed.replace("\n", "\r\n").encode("utf-16"))
    cli("summon", "g", "--dimensions", "é,b", "--config", tmp_path / "golem.toml", "--set", "senescence.grace_ticks=9")
    found = cli("settings", "show", "g", "--json").json
    assert (found["senescence"]["threshold"], found["senescence"]["grace_ticks"]) == (0.25, 9)
    assert found["fitness"]["weights"] == {"é": 2}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("ingest missing.csv", "missing.csv"),
        ("summon g --config missing.toml", "missing.toml"),
        ("summon g --set senescence.threshold", "takes a pair"),
        ("summon g --set senescence.threshold=high", "senescence.threshold"),
        ("kill nobody", "no golem 'nobody'"),
        ("status --clade ../x", "clade name"),
        ("status --nats http://127.0.0.1:1", "not a URL"),
        ("serve fitness", "--nats"),
        ("run x.csv", "--target"),
        ("settings change --all", "give a change"),
    ],
)
def test_bad_usage_gives_status_2_and_the_cause(cli, arguments, cause):
    assert cause in cli(*arguments.split(), status=2).err


def test_a_store_that_is_not_a_database_is_reported_without_a_traceback(cli, home):
    cli("summon", "g")
    (home / "fitness.db").write_bytes(b"not a database" * 1_000)
    assert "fitness" in cli("status", status=1).err


def test_following_the_log_prints_what_another_process_records(cli, home):
    cli("summon", "g")
    command = [*BARDO, "events", "--follow", "--json", "--type", "born", "--home", home]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as follower:
        try:
            assert json.loads(follower.stdout.readline())["golem"] == "g"
            cli("summon", "h")
            assert json.loads(follower.stdout.readline())["golem"] == "h"
        finally:
            follower.kill()


def test_a_gate_on_a_home_that_does_not_exist_does_not_pass(cli):
    assert "no clade" in cli("status", "--fail-on", "warning", status=2).err


def test_printed_settings_serve_a_replay_and_yield_to_a_preset(cli, tmp_path):
    (tmp_path / "golem.toml").write_text(cli("settings", "show").out)
    config = ["--config", tmp_path / "golem.toml"]
    born = cli("summon", "g", *config, "--set", "senescence.preset=low-volume", "--json").json
    assert born["settings"]["senescence"]["grace_ticks"] == 150
    cli("replay", *config)
    assert "cannot differ" in cli("replay", "--set", "intake.lateness_ticks=200", status=2).err
