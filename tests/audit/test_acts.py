"""The owner's acts say who acted and when, and a what-if names what it could not apply."""

from datetime import UTC, datetime

import bardo
from tests.support.streams import guesses, send
from tests.support.traces import feed


def test_each_act_carries_the_name_of_who_acted_and_the_real_time(cli, home, monkeypatch):
    monkeypatch.setenv("LOGNAME", "ada")
    began = datetime.now(UTC)
    cli("summon", "g")
    with bardo.connect(home, by="cy") as clade:
        feed(clade.attach("g"), 0, 20)
        rule = clade.rules.list().rules[0].id
        (entry,) = clade.library.add(["Gas is cheap on Sundays"]).ids
    cli("rules", "rollback", rule, "--by", "bo")
    cli("library", "bundle", "create", "kit", entry, "--by", "di")
    cli("library", "delete", entry, "--by", "ed")
    cli("settings", "change", "g", "--set", "senescence.threshold=0.2", "--by", "flo")
    cli("kill", "g", "--by", "gus")
    cli("succeed", "g", "--choice", "end", "--by", "hal")

    (rollback,) = (step for step in cli("audit", "rule", rule, "--json").json["steps"] if step["by"] == "bo")
    assert datetime.fromisoformat(rollback["effective"]) < began < datetime.fromisoformat(rollback["at"])
    acts = [step for step in cli("audit", "death", "g", "--json").json["steps"] if step["by"]]
    assert [step["by"] for step in acts] == ["ada", "flo", "gus", "hal"]
    assert all(began < datetime.fromisoformat(step["at"]) and step["by"] in step["text"] for step in acts)
    assert [moment["owner"] for moment in cli("library", "show", entry, "--json").json["history"]] == ["cy", "ed"]
    assert cli("library", "bundle", "show", "kit", "--json").json["versions"][0]["by"] == "di"
    assert "by=ed" in cli("events").out
    assert "is empty" in cli("kill", "g", "--by", " ", status=2).err


def test_a_what_if_names_the_settings_that_it_cannot_apply(cli, clade, tmp_path):
    golem = clade.summon("g")
    send(golem, guesses(1, (30, 0.9)))
    feed(golem, 0, 1)
    both = ["--set", "rules.consistency=0.8", "--set", "senescence.threshold=0.3"]
    replayed = cli("replay", *both, "--json")
    assert list(replayed.json["not_applied"]) == ["rules.consistency"]
    assert "rules.consistency was not applied" in replayed.err
    # A whole file of the settings in force asks for no change.
    (file := tmp_path / "golem.toml").write_text(cli("settings", "show", "g").out)
    assert cli("replay", "--config", file, "--json").json["not_applied"] == {}

    file.write_text("[rules]\nconsistency = 0.8\nsample_rate = 0.5\n[senescence]\nthreshold = 0.3")
    found = cli("rules", "sandbox", "consolidate", "g", "--config", file, "--dry-run", "--json").json
    assert sorted(found["not_applied"]) == ["rules.sample_rate", "senescence.threshold"]
    (log := tmp_path / "new.csv").write_text("tick,predicted,actual\n1,a,a\n")
    assert list(cli("check", log, *both, "--json").json["not_applied"]) == ["rules.consistency"]


def test_a_what_if_says_that_it_cannot_roll_without_the_key(cli, clade, home):
    send(clade.summon("g"), guesses(1, (30, 0.9)))
    assert cli("replay", "--set", "stochastic.enabled=true", "--json").json["not_applied"] == {}
    (home / "clade.key").unlink()
    assert "stochastic.enabled" in cli("replay", "--set", "stochastic.enabled=true", "--json").json["not_applied"]
