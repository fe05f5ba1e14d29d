import asyncio
import ssl
import time

from bardo_contracts import subjects
from bardo_runtime.bus.connection import Connector, note_error
from tests.gateway.running import Gateway, account_in, at


async def send_unreadable(guarded, golem):
    client = await Connector(guarded.nats.url, guarded.token("agent", golem), guarded.ca).connect(note_error)
    partition = subjects.partition_of(golem, 4)
    await client.publish(subjects.subject(guarded.clade, "command", "intake", partition, "intake.report", golem), b"{")
    await client.flush()
    await client.close()


def test_it_fronts_a_guarded_fleet_over_tls_and_stops_with_a_stream_open(guarded, tmp_path):
    secrets, golem = guarded.secrets, "gateway/bot 1"
    own = {"BARDO_TOKEN_FILE": str(secrets / "owner.token"), "BARDO_TLS_CA": str(guarded.ca)} | account_in(secrets)
    arguments = [
        "--nats",
        guarded.nats.url,
        "--tls-cert",
        secrets / "gateway.crt",
        "--tls-key",
        secrets / "gateway.key",
    ]
    trusting = ssl.create_default_context(cafile=guarded.ca)
    with Gateway(tmp_path, guarded.keyring, guarded.clade, own, *arguments) as gateway:
        owner = gateway.holding(guarded.token("owner"), verify=trusting)
        owner.ok("GET", "/readyz")
        token = owner.ok("PUT", at(golem))["credential"]["token"]
        agent = gateway.holding(token, verify=trusting)
        assert agent.refusal("POST", at(golem, "/kill")) == (403, "forbidden")
        agent.ok("POST", at(golem, "/ticks"), {"tick": 1, "predicted": "a", "actual": "a"})

        asyncio.run(send_unreadable(guarded, golem))
        while not (parked := [one for one in owner.every("/v1/parked", limit=1) if one["golem"] == golem]):
            time.sleep(0.05)
        retry = f"/v1/parked/{parked[0]['id']}/retry"
        corrected = {"body": {"ticks": {"tick": [2], "predicted": {"outcome": ["a"]}, "actual": {"outcome": ["b"]}}}}
        assert [owner.ok("POST", retry, corrected)["changed"] for _ in range(2)] == [True, False]
        assert parked[0] not in owner.every("/v1/parked")

        with agent.events(type="testament-written") as frames:
            assert agent.ok("POST", at(golem, "/quit"))["accuracy"] == 0.5
            agent.ok("PUT", at(golem, "/last-words"), {"text": "By the bus"})
            assert next(frames)["event"] == "ready"
            assert next(frames)["data"]["data"]["testament"]["last_words"] == "By the bus"
            assert agent.ok("GET", at(golem, "/testament"))["last_words"] == "By the bus"
            gateway.process.terminate()
            assert [*frames] == []
        agent.close()
        owner.close()
        assert gateway.process.wait(8) == 0
    assert "Traceback" not in gateway.log()
    assert token not in gateway.log()
