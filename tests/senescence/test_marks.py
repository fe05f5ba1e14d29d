"""Intake's turning points are stored once, and reach later services through marks."""

import asyncio
import json

import nats
import pytest

import bardo
from bardo_contracts.base import Model
from bardo_contracts.errors import Damaged
from bardo_contracts.fitness import EndReached, ScoringReached, StudyScored, TicksScored
from bardo_contracts.intake import StudyAdmitted
from bardo_contracts.senescence import ClocksReached, Studied
from bardo_runtime import Service
from bardo_runtime.marks import Fetcher
from tests.support.streams import guesses, send

LESSON = "Refunds take a week"


def live(clade):
    golem = clade.summon("g", equip=False)
    send(golem, guesses(0, (12, 0.9)))
    golem.learn(LESSON)
    clade.kill("g", "enough")
    return golem


def test_a_lesson_is_stored_by_intake_and_the_curator_and_by_no_service_between(any_clade):
    live(any_clade)
    holders = {record.log.partition(".")[0] for record in any_clade.events() if LESSON.encode() in record.stored}
    assert holders & {"intake", "fitness", "senescence", "curator"} == {"intake", "curator"}


def test_a_lesson_after_the_death_is_marked_by_fitness_alone(clade):
    golem = live(clade)
    golem.learn("Too late")
    marks = [record.log[0] for record in clade.events(ScoringReached, ClocksReached) if b"study" in record.data]
    assert marks == ["f", "s", "f"]
    assert [memory.content for memory in golem.grimoire().memories] == [LESSON]


def test_the_types_that_format_1_stored_are_still_given_to_whoever_asks_for_them(any_clade):
    live(any_clade)
    scored, studied, ended = (record.event for record in any_clade.events(StudyScored, Studied, EndReached))
    assert [scored.lessons[0].content, studied.lessons[0].content] == [LESSON, LESSON]
    assert (studied.age, studied.stage, ended.note, ended.figures.ticks) == (12, "healthy", "enough", 12)


def test_a_service_gets_joined_and_marked_events_in_order_with_the_scores(home):
    heard, old, new = [], Service("old", Model), Service("new", Model)
    old.on(TicksScored)(lambda context, scored: heard.append("ticks"))
    old.on(StudyScored)(lambda context, study: heard.append(study.lessons[0].content))
    new.on(StudyAdmitted, after=ClocksReached)(lambda context, study: heard.append(context.mark(ClocksReached).age))
    with bardo.connect(home, services=[old, new]) as clade:
        live(clade)
    assert heard == ["ticks", LESSON, 12]


def test_a_plain_subscriber_to_a_subject_of_format_1_still_hears_of_study(fleet):
    async def listen():
        async with await nats.connect(fleet.nats) as client:
            subscription = await client.subscribe(f"bardo.{fleet.clade}.event.senescence.*.studied.*")
            await client.flush()
            with fleet.connect() as clade:
                await asyncio.to_thread(live, clade)
            return json.loads((await subscription.next_msg(30)).data)["event"]

    event = asyncio.run(listen())
    assert (event["type"], event["data"]["lessons"][0]["content"]) == (Studied.TYPE, LESSON)


def test_an_input_that_is_not_the_one_marked_is_refused(clade):
    live(clade)
    marked, fetch = next(clade.events(ScoringReached)).event.input, Fetcher(clade._link.transport.request)
    assert fetch(marked).event.birth.golem == "g"
    with pytest.raises(Damaged, match="has changed since it was marked"):
        fetch(marked.model_copy(update={"hash": "0" * 64}))
