from itertools import islice

import bardo
from tests.gateway.running import at


def test_pages_hold_the_history_once_and_in_order(gateway, owner):
    owner.ok("PUT", at("paged"))
    owner.ok("POST", at("paged", "/kill"))
    owner.ok("PUT", at("paged", "/last-words"))
    with bardo.connect(gateway.home) as clade:
        expected = [record.id for record in clade.events(golem="paged")]
    assert [event["id"] for event in owner.every("/v1/events", golem="paged", limit=3)] == expected


def test_a_stream_resumes_after_any_frame_and_loses_nothing(gateway, owner):
    with owner.events() as frames:
        start = last = next(frames)["id"]
    owner.ok("PUT", at("streamed"))
    for tick in range(3):
        owner.ok("POST", at("streamed", "/ticks"), {"tick": tick, "predicted": "a", "actual": "a"})
    page, heard = owner.ok("GET", "/v1/events", cursor=start), []
    while len(heard) < len(page["items"]):
        with owner.events(last) as frames:
            for frame in islice(frames, 1, 1 + min(2, len(page["items"]) - len(heard))):
                last = frame["id"]
                heard.append(frame["data"])
    assert heard == page["items"]
    with owner.events(cursor=page["resume"], type="died") as frames, bardo.connect(gateway.home) as elsewhere:
        elsewhere.kill("streamed")
        _, death = islice(frames, 2)
    assert (death["event"], death["data"]["golem"]) == ("senescence.died", "streamed")
    owner.ok("PUT", at("streamed", "/last-words"))


def test_an_agent_hears_only_its_own_golem(gateway, owner):
    agent = gateway.client("agent", "mine")
    with agent.events(type="born") as frames:
        for golem in ("theirs", "mine"):
            owner.ok("PUT", at(golem))
        assert [*islice(frames, 2)][1]["data"]["golem"] == "mine"
    assert {event["golem"] for event in agent.every("/v1/events")} == {"mine"}
    for path in ("/v1/events", "/v1/events/stream"):
        assert (
            agent.refusal("GET", path, golem="theirs") == agent.refusal("GET", path, golem="no") == (403, "forbidden")
        )
