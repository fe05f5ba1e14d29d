"""Only what the owner's retention allowed can be missing, and erasure and compaction work in either order."""

import hashlib
import json
import shutil
from datetime import UTC, datetime

import pytest

import bardo
from bardo.place import Place
from bardo_audit.further import reach
from bardo_contracts.curator import LessonsKept
from bardo_contracts.senescence import Died
from bardo_operations.erasure.applying import apply
from tests.released.recordings import restore
from tests.runtime.test_erasing import WHO, holders, swaps_for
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


@pytest.mark.parametrize("order", ["erase compact", "compact erase"])
def test_erasure_and_compaction_of_a_format_1_history_pass_in_either_order(home, compact, verify, order):
    recording = restore("def9ba5", "whole", home)
    with recording.connect() as clade:
        before, text = fates_of(clade), clade.attach("steady").grimoire().memories[0].content
    for step in order.split():
        if step == "compact":
            compact()
            continue
        if order.startswith("compact"):
            assert "take new heads" in verify("--heads", recording.heads, status=1)["findings"][0]["problem"]
        with reach(Place.of(home, None, None, None)) as whole:
            assert apply(whole.transport, swaps_for(bardo.Clade(whole.link), text), logs=whole.logs, **WHO).resealed
    with recording.connect() as clade:
        assert fates_of(clade) == before
    assert holders(home, text) == ["facts.json"]
    assert verify()["checkpoints"]


def fates_of(clade):
    return [(golem.id, golem.ticks, golem.fitness, golem.stage) for golem in clade.status().golems]
