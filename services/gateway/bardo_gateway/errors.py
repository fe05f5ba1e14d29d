"""The one shape of every error, and the status that each cause gets."""

import json
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Response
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
    "unsupported": 415,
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


def described(error: Exception) -> tuple[int, str, str, Mapping[str, str] | None]:
    """Its status, code, message and headers."""
    match error:
        case Refused():
            challenge = {"WWW-Authenticate": 'Bearer realm="bardo"'} if error.code == "unauthorized" else {}
            return _STATUSES.get(error.code, 409), error.code, brief(str(error)), challenge
        case Busy():
            return 429, "busy", brief(str(error)), _AGAIN
        case Unavailable():
            return 503, "unavailable", brief(str(error)), _AGAIN
        case Damaged():
            return 500, "damaged", brief(str(error)), None
        case RequestValidationError():
            return 422, "invalid", brief(_first_fault(error)), None
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return error.status_code, code, brief(f"{error.detail}; /openapi.json lists the routes"), error.headers
    return 500, "internal", "the gateway failed; its log says why", None


def response_to(error: Exception) -> Response:
    status, code, message, headers = described(error)
    return Response(json.dumps({"error": {"code": code, "message": message}}), status, headers, "application/json")


def _first_fault(error: RequestValidationError) -> str:
    fault = error.errors()[0]
    where, *steps = map(str, fault["loc"])
    # Locations also name the members of a union, which mean nothing to a caller.
    named = [step for step in steps if step not in ("str", "int", "float", "bool") and "[" not in step]
    return f"{'.'.join(named) or where}: {fault['msg'].removeprefix('Value error, ')}"
