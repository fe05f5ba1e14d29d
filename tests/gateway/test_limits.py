"""A gateway with no account and small limits, in front of services that can be made to fail."""

import socket
from contextlib import closing
from itertools import islice

import pytest

import bardo
from bardo.clade import open_link
from bardo.link import Link
from bardo.place import Place
from bardo_contracts.runtime import ReadLog
from bardo_gateway.quotas import Rates, Slots
from tests.gateway.running import at, in_thread
from tests.support.servers import wait_until

# Pytest resets the filter that the gateway sets.
pytestmark = pytest.mark.filterwarnings("ignore:The 'alias' attribute")


class Faulty:
    def __init__(self, transport):
        self.partitions, self._transport, self.fault = transport.partitions, transport, lambda log, request: None

    def request(self, log, request, key=""):
        if error := self.fault(log, request):
            raise error
        return self._transport.request(log, request, key)


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    with closing(open_link(Place.of(tmp_path_factory.mktemp("open"), None, None, None))) as link:
        yield Faulty(link.transport)


@pytest.fixture(scope="module")
def api(services):
    with in_thread(Link(services), requests=2, streams=2, heartbeat_s=0.1, body_s=200) as client:
        yield client


def test_without_an_account_it_needs_no_token_and_refuses_web_pages(api):
    born = api.ok("PUT", at("open"))
    assert (born["birth"]["by"], born["credential"]) == ("owner", None)
    assert api.refusal("POST", "/v1/tokens", {"role": "reader"}) == (409, "no_key")
    for headers in (
        {"Host": "example.test"},
        {"Host": "127.0.0.1.test"},
        {"Origin": "null"},
        {"Origin": "http://a.test"},
    ):
        assert {api.post(path, headers=headers).status_code for path in (at("open", "/kill"), "/mcp")} == {403}
    assert api.get("/v1/me", headers={"Host": "localhost:1", "Origin": "http://localhost:1"}).status_code == 200


@pytest.mark.parametrize(("error", "status"), [(bardo.Busy("full"), 429), (bardo.Unavailable("away"), 503)])
def test_a_passing_fault_says_when_to_try_again(api, services, monkeypatch, error, status):
    monkeypatch.setattr(services, "fault", lambda log, request: error)
    response = api.get("/v1/golems")
    assert (response.status_code, response.headers["Retry-After"]) == (status, "1")
    assert (api.get("/healthz").status_code, api.get("/readyz").status_code) == (200, 503)


def test_a_stream_outlasts_a_fault_and_loses_nothing(api, services, monkeypatch):
    def fault(log, request):
        return isinstance(request, ReadLog) and request.after and log.startswith("succession") and bardo.Unavailable()

    monkeypatch.setattr("bardo_gateway.history._READ_AHEAD", 1)
    api.ok("PUT", at("first"))
    api.ok("PUT", at("second"))
    expected = [event["id"] for event in api.every("/v1/events", type="born")]
    services.fault = fault
    with api.events(cursor="start", type="born") as frames:
        assert [*islice(frames, 2)][1][""] == "heartbeat"
        services.fault = lambda log, request: None
        assert [*islice((frame["data"]["id"] for frame in frames if "data" in frame), len(expected))] == expected


def half_a_request(api):
    slow = socket.create_connection((api.base_url.host, api.base_url.port))
    slow.sendall(b"PUT /v1/golems/slow HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\n{")
    return slow


def test_requests_in_flight_are_bounded(api):
    with half_a_request(api) as one, half_a_request(api) as two:
        assert api.get("/healthz").status_code == 200
        assert api.refusal("GET", "/v1/me") == (429, "busy")
        for slow in (one, two):
            slow.sendall(b"}")
            assert slow.recv(12) == b"HTTP/1.1 200"
    api.ok("GET", "/v1/me")


def test_a_slow_body_is_given_up_and_makes_room(services):
    with in_thread(Link(services), requests=1, body_s=0.05) as api, half_a_request(api) as slow:
        assert slow.recv(12) == b"HTTP/1.1 408"
        wait_until(lambda: api.get("/v1/me").status_code == 200, "room for a request")


def test_open_streams_are_bounded_and_a_closed_one_makes_room(api):
    with api.events(), api.events():
        assert api.refusal("GET", "/v1/events/stream") == (429, "busy")
        api.ok("GET", "/v1/me")

    def opens():
        with api.stream("GET", "/v1/events/stream") as response:
            return response.status_code == 200 and "event: ready" in response.iter_lines()

    wait_until(opens, "room for a stream")


def test_one_token_cannot_use_up_anothers_share():
    rates, slots = Rates(per_s=0.01, burst=3), Slots("requests", total=3, each=1)
    for holder in "aaab":
        rates.spend(holder)
    with pytest.raises(bardo.Busy):
        rates.spend("a")
    with slots.take("a"), slots.take("b"), pytest.raises(bardo.Busy), slots.take("a"):
        pass


def test_a_caller_over_its_rate_is_told_when_to_try_again(services):
    with in_thread(Link(services), rate_per_s=0.001, burst=2) as api:
        *allowed, refused = (api.get("/v1/me") for _ in range(3))
        assert [response.status_code for response in allowed] == [200, 200]
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
        assert api.get("/healthz").status_code == 200


def test_a_stream_says_how_soon_to_reconnect_and_its_heartbeat_carries_the_cursor(services):
    with in_thread(Link(services), heartbeat_s=0) as api, api.events(type="died") as frames:
        ready, heartbeat = islice(frames, 2)
    assert (ready["event"], ready["retry"], ready["data"]) == ("ready", "1000", {})
    assert heartbeat == {"": "heartbeat", "id": ready["id"]}
