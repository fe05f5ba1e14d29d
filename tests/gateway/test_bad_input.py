import json

import pytest

from tests.gateway.running import at

BODIES = {
    "oversized": (b'{"content": "' + b"x" * 1_000_000 + b'"}', 413),
    "long array": (b"[" + b"0," * 10_000 + b"0]", 413),
    "many objects": (json.dumps([[{}] * 9_000] * 3).encode(), 413),
    "deep": (b"[" * 33 + b"]" * 33, 400),
    "very deep": (b'{"a":' * 150_000, 400),
    "not JSON": (b"content=hello", 400),
    "cut short": (b'{"content": "a', 400),
    "NaN": (b'{"confidence": NaN}', 400),
    "infinite": (b'{"confidence": 1e999}', 400),
    "endless number": (b'{"confidence": ' + b"9" * 50_000 + b"}", 400),
    "bad UTF-8": (b'{"content": "\xff"}', 400),
    "UTF-16": ('{"content": "a"}'.encode("utf-16"), 400),
    "lone surrogate": (b'{"content": "\\ud800"}', 400),
    "lone surrogate in a key": (b'{"\\udc00": 1}', 400),
    "no object": (b"[1]", 422),
    "null": (b"null", 422),
    "long text": (b'{"content": "' + b"x" * 500_000 + b'"}', 422),
    "long key": (b'{"content": "a", "' + b"x" * 500_000 + b'": 1}', 422),
}


@pytest.fixture(scope="module", autouse=True)
def _picky(owner):
    owner.ok("PUT", at("picky"), {"equip": False})


@pytest.mark.parametrize("name", BODIES)
def test_a_bad_body_gets_a_short_refusal(owner, name):
    body, status = BODIES[name]
    for path in (at("picky", "/lessons"), *(["/mcp"] if status != 422 else [])):
        response = owner.post(path, content=body)
        assert (response.status_code, set(response.json()["error"])) == (status, {"code", "message"})
        assert len(response.content) < 1_000


def test_a_chunked_body_has_the_same_limit(owner):
    assert owner.post(at("picky", "/lessons"), content=(b" " * 100_000 for _ in range(11))).status_code == 413
    assert owner.post(at("picky", "/lessons"), content=iter([b'{"content"', b': "In parts"}'])).status_code == 200


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/v1/golems/%FF", None, 400),
        ("GET", "/v1/golems/%ED%A0%80", None, 400),
        ("GET", "/v1/golems/picky/recall?query=%FF", None, 400),
        ("GET", "/v1/golems/" + "x" * 40_000, None, 414),
        ("PUT", "/v1/golems/a%00b", None, 422),
        ("PUT", "/v1/golems/a%0A", None, 422),
        ("PUT", "/v1/golems/" + "x" * 201, None, 422),
        ("PUT", "/v1/golems/forged", {"by": "somebody else"}, 422),
        ("PUT", "/v1/golems/unset", {"settings": {"no.such": 1}}, 422),
        ("GET", "/v1/golems/nobody", None, 404),
        ("GET", "/v1/nothing", None, 404),
        ("DELETE", "/v1/golems/picky", None, 405),
        ("GET", "/v1/golems?limit=501", None, 422),
        ("GET", "/v1/golems?cursor=%C3%A9", None, 422),
        ("GET", "/v1/library/entries?cursor=YQ", None, 422),
        ("GET", "/v1/parked?cursor=YQ", None, 422),
        ("GET", "/v1/events?cursor=1.2", None, 422),
        ("GET", "/v1/events/stream?cursor=" + ".".join(["99999"] * 24), None, 422),
        ("GET", "/v1/events/stream?type=dead", None, 422),
        ("POST", "/v1/parked/intake.99:1/retry", None, 422),
        ("POST", "/v1/golems/picky/ticks", {"tick": 1}, 422),
        ("POST", "/v1/golems/picky/ticks", {"tick": 1, "actual": "a", "score": 1}, 422),
        ("POST", "/v1/golems/picky/ticks", {"tick": 1, "actual": {"elsewhere": "a"}}, 422),
        ("POST", "/v1/golems/picky/ticks", {"tick": 1, "actual": "a", "time": 10**400}, 422),
        ("POST", "/v1/golems/picky/reports", {"tick": [1, 2], "score": [1]}, 422),
        ("POST", "/v1/golems/picky/decide", {"id": "a", "task": "t", "time": "soon"}, 422),
        ("POST", "/v1/golems/picky/decide", {"id": "a", "task": "t", "time": 1e30}, 422),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_is_refused_in_the_one_shape(owner, method, path, body, status):
    response = owner.request(method, path, json=body)
    assert (response.status_code, set(response.json()["error"])) == (status, {"code", "message"}), response.text
