"""Only what the owner's retention allowed can be missing, and erasure and compaction work in either order."""

import hashlib
import json
import shutil
from datetime import UTC, datetime

import pytest

import bardo
from bardo_contracts.curator import LessonsKept
from bardo_contracts.senescence import Died
from tests.released.recordings import restore
from tests.runtime.test_erasing import holders
from tests.support.streams import guesses, send
from tests.support.tampering import unguarded


def live(home):
    with bardo.connect(home) as clade:
        golem = clade.summon("g", settings={"knowledge.last_words_s": 0})
        send(golem, guesses(0, (100, 0.9)), size=50)
        golem.learn("Retry on 429")
        send(golem, guesses(1, (100, 0.9)), size=50, first=101)
        clade.kill("g")
        return {record.type: record for record in clade.events()}


def change(home, record, old, new):
    """Changes an event and gives it the hash of its new bytes."""
    body = json.dumps(json.loads(record.stored)["event"], separators=(",", ":")).encode()
    assert old in body
    body = body.replace(old, new)
    stored = b'{"hash":"%s","event":%s}' % (hashlib.sha256(body).hexdigest().encode(), body)
    with unguarded(home, record.log) as (database, table):
        database.execute(f"UPDATE {table} SET state = ? WHERE originator_version = ?", (stored, record.position))


def remove(home, record):
    with unguarded(home, record.log) as (database, table):
        database.execute(f"DELETE FROM {table} WHERE originator_version = ?", (record.position,))


def test_a_change_or_removal_before_or_in_a_checkpoint_is_found(cli, home, tmp_path, compact, verify):
    live(home)
    compact()
    with bardo.connect(home) as clade:
        latest = {(record.log.split(".")[0], record.type.split(".")[1]): record for record in clade.events()}
    forgeries = {
        "a kept event changed": (change, latest["intake", "study-admitted"], b"429", b"500"),
        "a kept event removed": (remove, latest["intake", "study-admitted"]),
        "a state changed": (change, latest["senescence", "checkpoint-state"], b'\\"age\\":200', b'\\"age\\":201'),
        "a checkpoint changed": (change, latest["fitness", "checkpoint"], b'"dropped":', b'"dropped":1'),
        "a checkpoint removed": (remove, latest["fitness", "checkpoint"]),
    }
    for name, (forge, record, *edit) in forgeries.items():
        copy = shutil.copytree(home, tmp_path / name)
        forge(copy, record, *edit)
        assert verify("--home", copy, status=1)["findings"][0]["at"].startswith(record.log), name
    with bardo.connect(copy := tmp_path / "a kept event removed") as clade:
        send(clade.summon("h"), guesses(0, (5, 0.9)))
    assert "nothing was dropped" in compact("--home", copy, status=1)["error"]["message"]


@pytest.mark.parametrize(("lasting", "needs_heads"), [(Died, False), (LessonsKept, True)])
def test_a_lasting_event_cannot_be_dropped_as_if_bulky(
    cli, home, tmp_path, compact, verify, monkeypatch, lasting, needs_heads
):
    log, heads = live(home)[lasting.TYPE].log, tmp_path / "heads.json"
    heads.write_text(cli("audit", "heads").out)
    with monkeypatch.context() as patch:
        patch.setattr(lasting, "BULKY", True)
        compact()
    findings = verify(*["--heads", heads] * needs_heads, status=1)["findings"]
    assert (findings[0]["kind"], findings[0]["at"].partition(":")[0]) == ("removed", log)


def test_nothing_can_be_dropped_sooner_than_the_owner_chose(cli, home, verify, monkeypatch):
    live(home)
    cli("retention", "set", "--days", 30)
    monkeypatch.setattr("bardo_operations.retention._moment", lambda age, starts: datetime.now(UTC))
    cli("compact")
    assert "kept for 30 days" in verify(status=1)["findings"][0]["problem"]


def test_erasure_reaches_what_only_a_checkpoint_still_holds(cli, home, tmp_path, compact, verify):
    with bardo.connect(home) as clade:
        golem = clade.summon("g")
        send(golem, [(one, other.replace("a", "zq7-label")) for one, other in guesses(0, (60, 0.9))])
        for name in ("ana", "bo"):
            golem.trace("route", {"from": f"{name}@example.org", "queue": "refunds"}, "billing", subject=name)
    compact(archive=tmp_path / "old")
    assert holders(home, "ana@example.org") == ["rules.db"]
    report = cli("erase", "--subject", "ana", "--why", "asked to", "--yes", "--json").json
    cli("erase", "--matching", "zq7-label", "--why", "asked to", "--yes")
    assert str(tmp_path / "old") in report["out_of_reach"][0]
    assert holders(home, "ana@example.org") == holders(home, "zq7-label") == []
    assert holders(home, "bo@example.org") == holders(home, "refunds") == ["rules.db"]
    verify("--archive", tmp_path / "old")


@pytest.mark.parametrize("order", ["compact erase", pytest.param("erase compact", marks=pytest.mark.long)])
def test_a_format_1_history_is_erased_from_and_compacted_in_either_order(cli, home, compact, verify, order):
    def fates(clade):
        return [(golem.id, golem.ticks, golem.fitness, golem.stage) for golem in clade.status().golems]

    recording = restore("def9ba5", "whole", home)
    with recording.connect() as clade:
        before, lesson = fates(clade), clade.attach("steady").grimoire().memories[0]
    for step in order.split():
        if step == "compact":
            compact()
            assert "take new heads" in str(verify("--heads", recording.heads, status=1)["findings"])
        else:
            assert cli("erase", "--lesson", lesson.id, "--why", "asked to", "--yes", "--json").json["resealed"]
    with recording.connect() as clade:
        assert fates(clade) == before
    assert holders(home, lesson.content) == ["facts.json"]
    assert verify()["checkpoints"]
