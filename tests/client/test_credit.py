"""Outcomes count for the lessons that were recalled for them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Barrier

import pytest

import bardo
from bardo import Ticks, Unavailable

TOPICS = ("refunds", "outages", "invoices")


def taught(clade, **birth):
    golem = clade.summon("g", **birth)
    golem.study([bardo.Lesson(content=topic, category="heuristic") for topic in TOPICS])
    return golem


def citations(golem):
    return {memory.content: memory.citations for memory in golem.grimoire().memories if memory.citations}


def test_a_recall_goes_to_the_next_prediction_alone_and_counts_when_its_outcome_comes(clade):
    golem = taught(clade)
    golem.predict(1, "a")
    golem.recall("refunds")
    golem.outcome(1, "a")
    golem.recall("outages")
    golem.predict(2, "a")
    golem.record(3, "a", "a")
    assert citations(golem) == {}
    golem.outcome(2, "a")
    assert citations(golem) == {"refunds": 1, "outages": 1}


def test_a_recall_for_a_tick_is_on_the_record_for_any_handle_and_any_order(any_clade):
    taught(any_clade)
    any_clade.attach("g").recall("refunds", tick="t-1")
    any_clade.attach("g").outcome("t-2", "a")
    for query, tick in (("outages", "t-2"), ("invoices", "t-2"), ("invoices", "t-2")):
        any_clade.attach("g").recall(query, tick=tick)
    golem = any_clade.attach("g")
    golem.predict("t-1", "a")
    golem.recall("invoices", tick="t-1")  # Too late to have shaped the prediction.
    golem.report(Ticks(tick=["t-2", "t-1"], predicted={"outcome": ["a", None]}, actual={"outcome": [None, "b"]}))
    assert (citations(golem), golem.status().pending) == (dict.fromkeys(TOPICS, 1), 0)


def test_what_is_cited_wins_whenever_it_is_said_and_the_record_audits(home, cli):
    with bardo.connect(home) as clade:
        golem = taught(clade)
        cited = [bardo.Lesson(content="invoices").identity()]
        golem.recall("refunds")
        golem.predict(1, "a")
        golem.outcome(1, "a", cited=cited)
        golem.recall("outages", tick=2)
        golem.record(2, "a", "a", cited=[])
        golem.outcome(3, "a")
        golem.recall("refunds", tick=3)
        golem.recall("outages", tick=3)
        golem.predict(3, "a")
        golem.correct({3: "b"}, why="misread")
        assert citations(golem) == dict.fromkeys(TOPICS, 1)
    assert cli("audit", "verify", "--json").json["ok"]


def test_a_resent_report_is_a_duplicate_and_takes_no_later_recall(clade):
    golem = taught(clade)
    for _ in range(2):  # The second time, the agent has restarted and does its work again.
        golem.recall("refunds")
        receipt = golem.predict(1, "a")
    golem.recall("outages")
    assert receipt.duplicates == golem.predict(1, "a").duplicates == 1
    golem.record(2, "a", "a")
    assert citations(golem) == {"outages": 1}


@pytest.mark.parametrize("stored", [True, False])
def test_a_retry_after_a_lost_request_or_reply_credits_once(clade, monkeypatch, stored):
    golem = taught(clade)
    golem.recall("refunds")
    send = golem._report

    def lost(ticks):
        if stored:
            send(ticks)
        raise Unavailable("no answer")

    with monkeypatch.context() as patch:
        patch.setattr(golem, "_report", lost)
        with pytest.raises(Unavailable):
            golem.record(1, "a", "a")
    golem.record(1, "a", "a")
    golem.record(2, "a", "a")
    assert citations(golem) == {"refunds": 1}


def gains(golem):
    return [(memory.citations, memory.gain > 0) for memory in golem.grimoire().memories]


def test_threads_that_share_a_handle_keep_their_own_recalls(clade):
    golem, recalled = taught(clade, kind="score"), Barrier(len(TOPICS))
    golem.report(Ticks(tick=[f"earlier {i}" for i in range(20)], score=[0.5] * 20))

    def work(topic):
        golem.recall(topic)
        recalled.wait()
        golem.score(topic, topic == "outages")

    with ThreadPoolExecutor(len(TOPICS)) as threads:
        list(threads.map(work, TOPICS))
    assert gains(golem) == [(1, False), (1, True), (1, False)]


def test_asyncio_tasks_that_share_a_handle_keep_their_own_recalls(home):
    with bardo.connect(home) as clade:
        taught(clade, kind="score").report(Ticks(tick=[f"earlier {i}" for i in range(20)], score=[0.5] * 20))

    async def work(golem, topic, recalled):
        await golem.recall(topic)
        await recalled.wait()
        await golem.score(topic, topic == "outages")

    async def main():
        async with await bardo.connect_async(home) as clade:
            golem, recalled = await clade.attach("g"), asyncio.Barrier(len(TOPICS))
            await asyncio.gather(*(work(golem, topic, recalled) for topic in TOPICS))

    asyncio.run(main())
    with bardo.connect(home) as clade:
        assert gains(clade.attach("g")) == [(1, False), (1, True), (1, False)]


@pytest.mark.parametrize(
    ("levels", "verdicts"),
    [
        ((0.7, 0.3), ["validated", "contradicted"]),
        ((0.95,), ["validated"]),
        ((0.05,), ["contradicted"]),
        ((0.4,), [None]),
    ],
)
def test_a_golem_that_reports_scores_gets_verdicts_on_its_lessons(clade, levels, verdicts):
    golem, random = taught(clade, kind="score"), Random(1)
    ids = [memory.id for memory in golem.grimoire().memories]
    used = [tick % len(levels) for tick in range(60)]
    scores = [levels[i] + random.uniform(-0.05, 0.05) for i in used]
    golem.report(Ticks(tick=list(range(60)), score=scores, recalled=[[ids[i]] for i in used]))
    assert [memory.verdict() for memory in golem.grimoire().memories][: len(levels)] == verdicts
