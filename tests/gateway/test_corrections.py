import asyncio

from tests.cli.test_correct import TRUTH, WRONG
from tests.gateway.running import at
from tests.gateway.test_mcp import call, complaint, over_http
from tests.support.streams import as_ticks


def test_an_agent_corrects_while_it_lives_and_only_the_owner_undoes_its_death(gateway, owner):
    agent, path = gateway.client("agent", "wronged"), at("wronged", "/corrections")
    owner.ok("PUT", at("wronged"), {"settings": {"senescence.preset": "low-volume"}})
    agent.ok("POST", at("wronged", "/ticks"), {"tick": 0, "predicted": "a", "actual": "b"})
    assert "/corrections" in agent.post(at("wronged", "/ticks"), json={"tick": 0, "actual": "a"}).text
    assert agent.twice("POST", path, {"withdraw": [0], "why": "a test"})["withdrawn"] == 1
    agent.ok("POST", at("wronged", "/reports"), as_ticks(WRONG).model_dump())
    assert agent.ok("GET", at("wronged"))["death"]
    truth = {"outcomes": {str(tick): actual for tick, (_, actual) in enumerate(TRUTH, 1)}, "why": "the label job"}
    assert agent.refusal("POST", path, truth) == (409, "dead")

    async def by_mcp():
        async with over_http(gateway, gateway.token("agent", "wronged")) as model:
            assert "the tool `correct`" in await complaint(model, "report", tick=1, actual="c")
            assert "dead" in await complaint(model, "correct", **truth)
            assert "may not" in await complaint(model, "reinstate", golem="wronged")
        async with over_http(gateway, gateway.token("owner", name="bo")) as boss:
            assert (await call(boss, "correct", golem="wronged", **truth))["replaced"] == 1_100

    asyncio.run(by_mcp())
    status = owner.ok("GET", at("wronged"))
    assert (status["standing"], status["restatement"]["by"]) == ("overturned", "bo")
    assert "/reinstate" in owner.get("/v1/pages/golem", params={"id": "wronged"}).text
    assert owner.twice("POST", at("wronged", "/reinstate"), {"why": "not its fault"})["death"] is None
    (event,) = owner.every("/v1/events", type="succession.reinstated", golem="wronged")
    assert event["data"]["by"] == "ada"
