"""What an agent in any language sees: plain NATS and JSON."""

import asyncio
import json
import socket
import subprocess
from contextlib import closing
from urllib.parse import urlsplit

import nats as nats_py
import pytest

import bardo
from bardo_contracts import subjects
from bardo_contracts.runtime import Head
from bardo_contracts.senescence import Died
from bardo_runtime.bus.connection import Connector
from bardo_runtime.bus.requester import NatsTransport
from tests.support.fleet import BARDO, Fleet
from tests.support.ports import unused_port
from tests.support.servers import wait_until
from tests.support.streams import as_ticks, guesses, send


@pytest.fixture(scope="module")
def shared(tmp_path_factory, nats, postgres):
    """For the tests that park nothing, and use golems of their own."""
    with Fleet(tmp_path_factory.mktemp("shared"), nats.url, postgres.url, program=None) as running:
        yield running
    assert "Traceback" not in running.errors()


def on_the_wire(fleet, work):
    async def run():
        client = await nats_py.connect(fleet.nats)
        try:
            return await work(client)
        finally:
            await client.drain()

    return asyncio.run(run())


def report_subject(fleet, golem, partition=None):
    place = subjects.partition_of(golem, 4) if partition is None else partition
    return subjects.subject(fleet.clade, "command", "intake", place, "report", golem)


def report(tick):
    return json.dumps(
        {"ticks": {"tick": [tick], "predicted": {"outcome": ["a"]}, "actual": {"outcome": ["a"]}}}
    ).encode()


def ask(fleet, subject, body):
    return json.loads(on_the_wire(fleet, lambda client: client.request(subject, body, timeout=20)).data)


def test_poison_is_parked_listed_and_retriable_and_its_neighbours_are_applied(cli, fleet, tmp_path):
    async def publish(client):
        for body in (report(1), b'{"x":', report(2)):
            await client.publish(report_subject(fleet, "g"), body)

    with fleet.connect() as clade:
        golem = clade.summon("g")
        on_the_wire(fleet, publish)
        wait_until(lambda: golem.status().ticks == 2, "the good messages")
        (parked,) = cli("parked", "list", *fleet.options, "--json").json["parked"]
        assert (parked["golem"], parked["body"]) == ("g", '{"x":')
        assert "Invalid JSON" in cli("parked", "retry", parked["id"], *fleet.options, status=2).err
        (tmp_path / "fixed.json").write_bytes(report(3))
        for changed in (True, False):
            retried = cli("parked", "retry", parked["id"], "--body", tmp_path / "fixed.json", *fleet.options, "--json")
            assert retried.json == {"changed": changed}
        assert golem.status().ticks == 3
    assert cli("parked", "list", *fleet.options, "--json").json["parked"] == []
    cli("audit", "verify", *fleet.options)


def test_a_refusal_that_nobody_hears_is_parked_until_it_can_succeed(cli, fleet):
    on_the_wire(fleet, lambda client: client.publish(report_subject(fleet, "early"), report(1)))
    (parked,) = wait_until(lambda: cli("parked", "list", *fleet.options, "--json").json["parked"], "parking")
    cli("summon", "early", *fleet.options)
    cli("parked", "retry", parked["id"], *fleet.options)
    assert cli("status", *fleet.options, "--json").json["golems"][0]["ticks"] == 1


def test_bad_requests_are_answered_with_their_cause(fleet):
    with fleet.connect() as clade:
        clade.summon("g")
    here, other = report_subject(fleet, "g"), (subjects.partition_of("g", 4) + 1) % 4
    assert ask(fleet, here, report(1))["result"]["accepted"] == 1
    assert ask(fleet, report_subject(fleet, "nobody"), report(1))["error"]["code"] == "unborn"
    assert "does not belong" in ask(fleet, report_subject(fleet, "g", other), report(2))["error"]["message"]
    with pytest.raises(nats_py.errors.NoRespondersError):
        ask(fleet, report_subject(fleet, "g", 99), report(2))
    assert ask(fleet, here, b" " * 1_010_000)["error"]["code"] == "too_large"
    assert "recursion limit" in ask(fleet, here, b'{"ticks":' + b"[" * 100_000)["error"]["message"]
    impostor = json.dumps(json.loads(report(2)) | {"golem": "other"}).encode()
    assert "golem: Extra inputs" in ask(fleet, here, impostor)["error"]["message"]


def test_garbage_among_the_events_is_parked_and_harms_nothing(cli, fleet):
    subject = subjects.subject(fleet.clade, "event", "intake", subjects.partition_of("g", 4), "ticks-admitted", "g")
    with fleet.connect() as clade:
        golem = clade.summon("g")
        golem.record(1, "a", "a")
        on_the_wire(fleet, lambda client: client.publish(subject, b'{"x":'))
        golem.record(2, "a", "a")
        assert golem.status().ticks == 2
    (parked,) = wait_until(lambda: cli("parked", "list", *fleet.options, "--json").json["parked"], "parking")
    cli("parked", "retry", parked["id"], "--dismiss", *fleet.options)
    cli("audit", "verify", *fleet.options)


def test_up_starts_its_own_server_on_an_embedded_home_and_stops_cleanly(cli, clade, home):
    clade.summon("g").report(as_ticks(guesses(0, (30, 0.9))))
    command = [*BARDO, "up", "--home", home, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as up:
        try:
            ready = up.stdout.readline()
            assert ready.startswith("ready")
            with bardo.connect(nats=ready.split()[-1]) as remote:
                assert send(remote.attach("g"), guesses(1, (30, 0.9)), first=31).ticks == 60
        finally:
            up.terminate()
        assert (up.wait(20), up.stderr.read()) == (0, "")
    assert clade.attach("g").status().ticks == 60


@pytest.mark.parametrize("server", ["nats", "database"])
def test_a_server_that_is_not_there_gives_status_3_and_no_password(cli, server):
    scheme = "nats" if server == "nats" else "postgresql"
    result = cli("status", f"--{server}", f"{scheme}://user:hunter2@127.0.0.1:{unused_port()}", status=3)
    assert "cannot reach" in result.err
    assert "hunter2" not in result.err


def test_a_bus_with_no_fleet_says_what_to_start(nats):
    with pytest.raises(bardo.Unavailable, match="bardo up"):
        bardo.connect(nats=nats.url, clade="nobody", timeout_s=0.2)


def test_bytes_that_are_not_text_and_bad_questions_leave_no_mark(cli, fleet):
    address = urlsplit(fleet.nats)
    question = subjects.subject(fleet.clade, "command", "intake", subjects.partition_of("g", 4), "list", "g")
    lines = [b'CONNECT {"verbose": false}', b"PUB %s \xff 2\r\n{}" % question.encode()]
    lines += [b"PUB %s 1\r\n{" % question.encode(), b"PING", b""]
    with fleet.connect(timeout_s=3) as clade, socket.create_connection((address.hostname, address.port)) as raw:
        golem = clade.summon("g")
        raw.sendall(b"\r\n".join(lines))
        assert b"PONG\r\n" in raw.makefile("rb")
        golem.record(1, "a", "a")
        assert golem.status().ticks == 1
    assert cli("parked", "list", *fleet.options, "--json").json["parked"] == []


@pytest.mark.parametrize(("version", "words"), [("2", "upgrade Bardo"), ("two", "Bardo-Version")])
def test_a_command_in_a_later_or_unreadable_version_is_refused(fleet, version, words):
    async def ask():
        async with await nats_py.connect(fleet.nats) as client:
            subject = subjects.subject(fleet.clade, "command", "succession", 0, "summon", "from-the-future")
            return json.loads((await client.request(subject, b"{}", 30, headers={"Bardo-Version": version})).data)

    assert words in asyncio.run(ask())["error"]["message"]


def test_a_wildcard_selects_deaths_from_jetstream_whatever_the_ids(shared):
    names = ["eu.west/bot 1", "*", ">", "../x", "交易员", "~"]
    with shared.connect() as clade:
        for name in names:
            clade.summon(name)
            clade.kill(name)

    async def deaths(client):
        subscription = await client.jetstream().subscribe(
            subjects.subject(shared.clade, "event", message_type=Died.TYPE)
        )
        return [await subscription.next_msg(20) for _ in names]

    messages = on_the_wire(shared, deaths)
    assert {subjects.address(message.subject).key for message in messages} == set(names)
    assert {json.loads(message.data)["event"]["data"]["golem"] for message in messages} == set(names)


def test_clades_on_the_same_servers_do_not_see_one_another(cli, shared):
    with shared.connect() as clade:
        send(clade.summon("g"), guesses(0, (50, 0.9)))
    other = cli("status", "--database", shared.database, "--clade", "another", "--json")
    assert other.json["golems"] == []
    offline = cli("status", "--database", shared.database, "--clade", shared.clade, "--json")
    assert {golem["id"]: golem["ticks"] for golem in offline.json["golems"]}["g"] == 50


def test_a_client_whose_connection_was_closed_for_good_connects_again(shared):
    with closing(NatsTransport(Connector(shared.nats), shared.clade, "intake.0")) as link:
        link._run(link._client.close())
        assert link.request("intake.0", Head()).partitions == 4


def test_reports_and_events_larger_than_a_nats_message_arrive_whole(cli, shared):
    names = [f"d{i}" for i in range(16)]
    cells = {name: ["a long label " + str(tick % 3) for tick in range(10_000)] for name in names}
    with shared.connect() as clade:
        golem = clade.summon("wide", dimensions=names)
        assert golem.report(bardo.Ticks(tick=list(range(10_000)), predicted=cells, actual=cells)).accepted == 10_000
        short = {name: [tick % 3 for tick in range(10_000)] for name in names}
        golem.report(bardo.Ticks(tick=list(range(10_000, 20_000)), predicted=short, actual=short))
        assert golem.status().ticks == 20_000
        assert max(len(record.stored) for record in clade.events()) > 2**20
    cli("audit", "verify", *shared.options)
