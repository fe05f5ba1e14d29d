"""A compacted clade goes on as if it had kept everything, and says what is gone."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

import bardo
from bardo import Ticks, Trace
from bardo_contracts.base import GolemEvent, Model
from bardo_contracts.corrections import Correct
from bardo_contracts.fitness import TicksScored
from bardo_contracts.intake import TicksAdmitted
from bardo_contracts.traces import TracesAdmitted
from bardo_runtime import Service
from bardo_runtime.compacting import Compaction
from bardo_runtime.store.compression import packed
from tests.support.citing import desk
from tests.support.streams import fates, guesses, send, write_log

STALE = guesses(2, (500, 0.9), (1_500, 0.4))


def now():
    return datetime.now(UTC)


def kept_ticks(clade, golem):
    return [tick for record in clade.events(TicksAdmitted, golem=golem) for tick in record.event.ticks.tick]


def forget_snapshots(home):
    for path in home.glob("*.db"):
        with closing(sqlite3.connect(path)) as database, database:
            for (table,) in database.execute("SELECT name FROM sqlite_master WHERE name GLOB '[nt]*s_?'").fetchall():
                database.execute(f"DELETE FROM {table}")


def test_the_age_is_on_record_and_nothing_younger_goes(cli, clade):
    send(clade.summon("g"), STALE[:10])
    assert "Everything is kept" in cli("compact").out
    assert cli("retention", "set", "--days", 30, "--by", "Ana", "--json").json["changed"]
    assert not cli("retention", "set", "--days", 30, "--json").json["changed"]
    assert "After 30 days, ticks and traces are dropped, as Ana chose" in cli("retention", "show").out
    assert cli("compact", "--json").json["dropped"] == 0
    assert "days" in cli("retention", "set", "--days", -1, status=2).err
    checks = {check["name"]: check for check in cli("doctor", "--json").json["checks"]}
    assert checks["store.growth"]["bytes"] == sum(len(packed(record.stored)) for record in clade.events())
    assert checks["store.size"]["bytes"] > checks["store.growth"]["bytes"]
    assert "kept for 30 days" in checks["store.retention"]["detail"]
    assert cli("retention", "off", "--json").json["retention"]["days"] is None


def test_a_compaction_acts_once_in_each_tenth_of_the_age(cli, clade, monkeypatch):
    def before(days_later):
        clock = SimpleNamespace(now=lambda zone: start + timedelta(days=days_later))
        monkeypatch.setattr("bardo_operations.retention.datetime", clock)
        return datetime.fromisoformat(cli("compact", "--json").json["before"])

    send(clade.summon("g"), STALE[:10])
    cli("retention", "set", "--days", 30)
    start = now()
    assert (before(29), kept_ticks(clade, "g")) == (start - timedelta(days=1), list(range(1, 11)))
    assert (before(30), kept_ticks(clade, "g")) == (start, [])
    assert before(32.9) == start


def test_a_golem_meets_the_same_fate_and_its_old_log_is_not_scored_twice(cli, home, tmp_path, compact, verify):
    whole, log = tmp_path / "whole", write_log(tmp_path / "log.csv", {"g": STALE})
    cli("ingest", log, "--home", whole)
    cli("ingest", write_log(tmp_path / "start.csv", {"g": STALE[:450]}), "--batch-size", 150)
    heads = tmp_path / "heads.json"
    heads.write_text(cli("audit", "heads").out)
    assert compact()["dropped"]
    forget_snapshots(home)
    again = cli("ingest", log, "--json").json
    assert (again["accepted"], again["duplicates"], again["expired"]) == (1_550, 450, 450)
    expected = fates(cli("status", "--json", "--home", whole).json["golems"])
    assert expected["g"]["death"]
    assert fates(cli("status", "--json").json["golems"]) == expected
    assert fates(cli("replay", "--json").json["golems"]) == expected
    assert cli("replay", "--set", "senescence.threshold=0", "--json").json["differences"]
    assert "retention has dropped" in cli("replay", "--until", 1, status=2).err
    measures = cli("measures", "g", "--json").json
    assert (measures["dropped"], measures["ticks"]) == (450, expected["g"]["ticks"] - 450)
    cli("report", "--out", tmp_path / "report.html")
    assert "dropped the 450 ticks" in (tmp_path / "report.html").read_text()
    assert "retention has dropped" in cli("events", "--tail", 1).err
    assert cli("audit", "death", "g", "--json").json["reproduced"]
    audit = verify("--heads", heads)
    assert {log.split(".")[0] for log in audit["checkpoints"]} == {"intake", "fitness", "senescence", "dreams"}
    assert 0 < audit["recomputed"] < audit["events"]

    compact()
    story = cli("audit", "death", "g", "--json").json
    assert (story["reproduced"], story["from_checkpoint"]) == (False, True)
    assert story["tick"] == expected["g"]["death"]["tick"]
    export, copy = tmp_path / "history.jsonl", tmp_path / "copy"
    written = cli("export", export, "--json").json["events"]
    assert written == verify("--export", export, "--heads", heads)["events"] == len(export.read_text().splitlines()) - 2
    cli("import", export, "--home", copy)
    assert fates(cli("status", "--json", "--home", copy).json["golems"]) == expected


def test_a_recent_tick_can_be_corrected_and_a_dropped_one_cannot(cli, clade, compact, verify, monkeypatch):
    def correct(*ticks):
        actual = [truth[tick][1] for tick in ticks]
        return clade._link.send(Correct(ticks=Ticks(tick=ticks, actual={"outcome": actual}), why="relabelled"), "g")

    def report(start, stop):
        send(golem, wrong[start:stop], size=128, first=start)

    monkeypatch.setattr("bardo_intake.replay.WAYPOINT_TICKS", 256)
    golem, truth = clade.summon("g"), guesses(0, (1_024, 0.9))
    wrong = [(one, "z" if tick in (50, 300, 700, 800, 1_000) else other) for tick, (one, other) in enumerate(truth)]
    report(0, 640)
    correct(50)
    cut = now()
    report(640, 896)
    correct(300, 700)
    compact(before=cut)
    assert kept_ticks(clade, "g") == list(range(256, 896))
    with pytest.raises(bardo.Refused, match="tick 255 is too old to correct: retention has dropped"):
        correct(255)
    assert correct(800).replaced == 1
    assert fates(cli("replay", "--json").json["golems"]) == fates([golem.status()])
    compact()
    report(896, 1_024)
    assert correct(1_000).restated == 128
    clean = send(clade.summon("clean"), truth, first=0)
    assert (golem.status().accuracy, golem.status().fitness) == pytest.approx((clean.accuracy, clean.fitness))
    verify()


def test_late_outcomes_and_ticks_with_no_order_keep_what_they_need(clade, compact, verify, monkeypatch):
    monkeypatch.setattr("bardo_intake.retention.WAYPOINT_TICKS", 0)
    late, named, traced = clade.summon("late"), clade.summon("named"), clade.summon("traced")
    late.predict(1, "a")
    for tick in (1_000, 10**9):
        late.predict(tick, "a")
    undated = Ticks(tick=["undated"], predicted={"outcome": ["a"]}, actual={"outcome": ["a"]})
    named.report(undated)
    named.record("dated", "a", "a", time=100)
    traces = [Trace(id=name, task="route", time=100, decision="x") for name in ("gone", "awaited", "repeated")]
    for trace in traces:
        traced.traces([trace])
    cut = now()
    late.outcome(1_000, "a")
    late.record(2_000, "a", "a")
    traced.traces([traces[2], Trace(id="new", task="route", time=200, decision="x")], {"awaited": "x"})
    compact(before=cut)
    assert (kept_ticks(clade, "late"), kept_ticks(clade, "named")) == ([1_000, 10**9, 1_000, 2_000], ["undated"])
    assert [it.id for record in clade.events(TracesAdmitted) for it in record.event.traces] == [
        "awaited",
        "repeated",
        "new",
    ]
    assert late.status().pending == 1
    assert (late.outcome(1, "a").expired, late.record(2_001, "a", "a").accepted) == (1, 1)
    assert (named.record("dated", "a", "a", time=100).expired, named.report(undated).duplicates) == (1, 1)
    assert traced.traces([traces[0], traces[0].model_copy(update={"id": "other", "task": "sort"})]).expired == 1
    assert (late.status().ticks, named.status().ticks) == (3, 2)
    verify()


def test_rules_and_sandboxes_go_on_from_the_checkpoint(cli, clade, compact, verify):
    worked = desk(clade).work()
    cli("rules", "evolve", "desk")
    listed, grimoire = cli("rules", "list", "--all", "--json").json, worked.confidences()
    compact()
    assert (cli("rules", "list", "--all", "--json").json, worked.confidences()) == (listed, grimoire)
    story = cli("audit", "rule", clade.rules.list().adjustments[0].id, "--json").json
    assert (story["from_checkpoint"], story["sandboxes"]) == (True, [])
    worked.work(20, 2)
    log = cli("rules", "sandbox", "replay", "desk", "--json").json["log"]
    assert log["outcome"]["traces"] == 6
    assert "retention has dropped" in log["operations"][-1]
    verify()


@pytest.mark.parametrize("logs_done", [pytest.param(0, marks=pytest.mark.long), 2])
def test_a_compaction_that_is_cut_short_is_completed(cli, clade, tmp_path, compact, verify, monkeypatch, logs_done):
    class Killed(BaseException):
        pass

    def commit(self):
        if len(done) == logs_done:
            raise Killed
        done.append(self)
        return real(self)

    status, folder, done, real = (
        send(clade.summon("g", settings={"affect.enabled": True}), STALE[:300], size=100),
        tmp_path / "old",
        [],
        Compaction.commit,
    )
    clade._link.settle(through="daimon")
    bulky = {record.stored for record in clade.events() if record.event.BULKY}
    with monkeypatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        patch.setattr(Compaction, "commit", commit)
        compact(archive=folder)
    verify()
    assert fates(cli("replay", "--json").json["golems"]) == fates([status])
    compact(archive=folder)
    assert not bulky & {record.stored for record in clade.events()}
    files = sorted(folder.iterdir())
    assert bulky <= {line for file in files for line in gzip.decompress(file.read_bytes()).splitlines()}
    assert sorted(cli("retention", "show", "--json").json["archives"]) == list(map(str, files))
    assert clade.attach("g").status() == status
    verify("--archive", folder)
    files[0].unlink()
    files[1].write_bytes(gzip.compress(b"{}"))
    assert sorted(it["kind"] for it in verify("--archive", folder, status=1)["findings"]) == ["changed", "removed"]


class Counted(GolemEvent):
    TYPE = "counter.counted"
    ticks: int


def counter(name="counter"):
    service = Service(name, Model)
    service.on(TicksScored)(lambda context, scored: [Counted(golem=scored.golem, ticks=len(scored.tick))])
    return service


COUNTER = counter()


def test_nothing_goes_that_a_service_has_not_read(home, compact, verify):
    with bardo.connect(home, services=[COUNTER]) as clade:
        send(clade.summon("g"), STALE[:10])
    with bardo.connect(home) as clade:
        send(clade.attach("g"), STALE[10:30], first=11)
        compact()
        assert [len(record.event.tick) for record in clade.events(TicksScored)] == [20]
        verify("--service", f"{__name__}:COUNTER")
        compact(("--service", f"{__name__}:COUNTER"))
        assert not list(clade.events(TicksScored))
        send(clade.attach("g"), STALE[30:35], first=31)
    with bardo.connect(home, services=[counter("newcomer")]):
        pass
    with closing(sqlite3.connect(home / "newcomer.db")) as new, closing(sqlite3.connect(home / "counter.db")) as old:
        sql = "SELECT state FROM events_0 WHERE topic = 'counter.counted'"
        counts = [[json.loads(state)["event"]["data"]["ticks"] for (state,) in it.execute(sql)] for it in (old, new)]
    assert counts == [[10, 20], [5]]
    verify("--service", f"{__name__}:COUNTER")


def test_a_running_fleet_on_postgresql_is_compacted(fleet, compact, verify):
    with fleet.connect() as clade:
        golem = clade.summon("g")
        send(golem, STALE[:200], size=100)
        assert compact(*fleet.options)["dropped"]
        assert golem.report(Ticks(tick=[200], predicted={"outcome": ["a"]}, actual={"outcome": ["a"]})).expired == 1
        assert send(golem, STALE[200:300], first=201).ticks == 300
        assert kept_ticks(clade, "g") == list(range(201, 301))
    verify(*fleet.options)
