"""Lessons, ticks and traces can be tagged with a key for a person."""

import pytest

import bardo
from bardo_contracts.intake import TicksAdmitted
from bardo_contracts.traces import TracesAdmitted


def tagged_ticks(clade):
    return [key for it in clade.events(TicksAdmitted) for key in it.event.ticks.subject or ["untagged"]]


def traces(clade):
    return [trace for record in clade.events(TracesAdmitted) for trace in record.event.traces]


def test_the_client_tags_ticks_traces_and_lessons(clade):
    golem = clade.summon("desk")
    golem.predict(1, "a", subject="cust-1")
    golem.outcome(1, "a")
    golem.record(2, "a", "a", subject=7)
    golem.decide("route", {"subject": "refund"}, lambda _: "Billing", subject="cust-2")
    golem.learn("Prefers calls", subject="cust-1")
    golem.learn("Prefers calls", subject="cust-2")

    assert tagged_ticks(clade) == ["cust-1", "cust-1", "7"]
    assert [(it.subject, it.attributes) for it in traces(clade)] == [("cust-2", {"subject": "refund"})]
    assert [memory.subject_keys for memory in golem.grimoire().memories] == [["cust-1", "cust-2"]]
    with pytest.raises(bardo.Refused, match="subject is empty"):
        golem.record(3, "a", "a", subject=" ")


def test_a_column_is_a_subject_only_when_asked_for(cli, clade, tmp_path):
    log, decisions = tmp_path / "log.csv", tmp_path / "decisions.csv"
    log.write_text("tick,predicted,actual,subject,who\n1,a,a,Hello,007\n2,a,b,Help,\n")
    decisions.write_text("time,subject,who,team\n2024-03-01,refund,ann,Billing\n")
    cli("ingest", log, "--golem", "plain")
    cli("ingest", log, "--golem", "tagged", "--subject", "who")
    cli("rules", "learn", decisions, "--decision", "team", "--time", "time", "--subject", "who")

    assert tagged_ticks(clade) == ["untagged", "007", None]
    assert [(it.subject, it.attributes) for it in traces(clade)] == [("ann", {"subject": "refund"})]
    assert "whom" in cli("ingest", log, "--subject", "whom", status=2).err


def test_the_library_keeps_every_key_through_an_export(cli, clade, tmp_path):
    lessons, out, other = tmp_path / "lessons.jsonl", tmp_path / "out.csv", tmp_path / "other"
    lessons.write_text("".join(f'{{"content": "Pays late", "subject_keys": "{key}"}}\n' for key in ("ann", "bo")))
    cli("library", "import", lessons)
    cli("library", "export", "--out", out)
    cli("library", "import", out, "--home", other)

    with bardo.connect(other) as copy:
        assert [entry.subject_keys for entry in copy.library.list().entries] == [["ann", "bo"]]
    before = len(list(clade.events()))
    cli("library", "import", lessons)
    assert len(list(clade.events())) == before
