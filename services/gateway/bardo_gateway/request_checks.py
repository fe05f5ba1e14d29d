"""Reads a request's path and body, and refuses those that are malformed or over a limit."""

import asyncio
import math
from typing import Any
from urllib.parse import unquote_to_bytes

from pydantic_core import from_json
from starlette.requests import Request

from bardo_contracts.errors import Refused
from bardo_gateway.limits import MAX_BODY_BYTES, MAX_CONTAINERS, MAX_DEPTH, MAX_MEMBERS, MAX_TARGET_BYTES

_TOO_DEEP = f"the body is nested more than {MAX_DEPTH} deep"


def routable(raw_path: bytes, query: bytes) -> str:
    """The decoded path, except that a slash or a percent sign inside a segment stays escaped."""
    if len(raw_path) + len(query) > MAX_TARGET_BYTES:
        raise Refused(f"the URL is longer than the limit of {MAX_TARGET_BYTES:,} bytes", "too_long")
    try:
        unquote_to_bytes(query).decode()
        segments = [unquote_to_bytes(segment).decode() for segment in raw_path.split(b"/")]
    except UnicodeDecodeError:
        raise Refused("the URL is not percent-encoded UTF-8", "malformed") from None
    return "/".join(segment.replace("%", "%25").replace("/", "%2F") for segment in segments)


async def raw_body(request: Request, timeout_s: float, most_bytes: int) -> bytes:
    too_large = Refused(f"the body is larger than the limit of {most_bytes:,} bytes", "too_large")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(timeout_s):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most_bytes:
                    raise too_large
    except TimeoutError:
        raise Refused(f"the body did not arrive within {timeout_s:g} seconds", "timeout") from None
    return bytes(body)


async def json_body(request: Request, timeout_s: float) -> bytes:
    """An empty body is read as an empty object."""
    whole = (await raw_body(request, timeout_s, MAX_BODY_BYTES)).removeprefix(b"\xef\xbb\xbf") or b"{}"
    try:
        _check(from_json(whole, allow_inf_nan=False))
    except ValueError as error:
        reason = _TOO_DEEP if "recursion" in str(error) else f"the body is not JSON in UTF-8: {error}"
        raise Refused(reason, "malformed") from None
    return whole


def _check(document: Any) -> None:
    level, containers = [document], 0
    for _ in range(MAX_DEPTH + 1):
        if math.inf in level or -math.inf in level:
            raise Refused("the body holds a number that is too large", "malformed")
        nested = [value for value in level if type(value) in (list, dict)]
        if not nested:
            return
        containers += len(nested)
        if containers > MAX_CONTAINERS:
            raise Refused(f"the body holds more than {MAX_CONTAINERS:,} arrays and objects", "too_large")
        if max(map(len, nested)) > MAX_MEMBERS:
            raise Refused(f"an array or object has more than {MAX_MEMBERS:,} members", "too_large")
        level = [member for value in nested for member in (value.values() if type(value) is dict else value)]
    raise Refused(_TOO_DEEP, "malformed")
