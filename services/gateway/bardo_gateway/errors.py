"""The one shape of every error, and the status that each cause gets."""

import json
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from bardo_contracts.base import Model
from bardo_contracts.errors import Busy, Damaged, Refused, Unavailable
from bardo_contracts.runtime import Problem

_MOST_CHARS = 500
_STATUSES = {
    "malformed": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "unborn": 404,
    "unknown": 404,
    "timeout": 408,
    "too_large": 413,
    "too_long": 414,
    "invalid": 422,
}
"""Any other refusal is about the state of things, such as `dead` or `exists`, and gets 409."""
_AGAIN = {"Retry-After": "1"}


class Failure(Model):
    error: Problem


def brief(message: str) -> str:
    """Cuts out a long message's middle, which may be a caller's very long key. The end says what is wrong."""
    half = _MOST_CHARS // 2
    return message if len(message) <= _MOST_CHARS else f"{message[:half]}...{message[-half:]}"


def response_to(error: Exception) -> Response:
    match error:
        case Refused():
            challenge = {"WWW-Authenticate": 'Bearer realm="bardo"'} if error.code == "unauthorized" else {}
            return _failure(_STATUSES.get(error.code, 409), error.code, str(error), challenge)
        case Busy():
            return _failure(429, "busy", str(error), _AGAIN)
        case Unavailable():
            return _failure(503, "unavailable", str(error), _AGAIN)
        case Damaged():
            return _failure(500, "damaged", str(error))
        case RequestValidationError():
            return _failure(422, "invalid", _first_fault(error))
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return _failure(error.status_code, code, f"{error.detail}; /openapi.json lists the routes", error.headers)
    return _failure(500, "internal", "the gateway failed; its log says why")


async def handle(request: Request, error: Exception) -> Response:
    return response_to(error)


def _first_fault(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    where, *steps = map(str, fault["loc"])
    # Locations also name the members of a union, which mean nothing to a caller.
    named = [step for step in steps if step not in ("str", "int", "float", "bool") and "[" not in step]
    return f"{'.'.join(named) or where}: {fault['msg'].removeprefix('Value error, ')}"


def _failure(status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> Response:
    body = json.dumps({"error": {"code": code, "message": brief(message)}})
    return Response(body, status, headers, "application/json")
