"""The bodies of OTLP over HTTP: protobuf or JSON, plain or gzipped, and answered in the same form."""

import base64
import json
from typing import TypeVar

from fastapi import Response
from google.protobuf import json_format  # type: ignore[import-untyped]
from google.protobuf.message import DecodeError, Message  # type: ignore[import-untyped]
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsPartialSuccess
from pydantic_core import from_json
from starlette.datastructures import Headers

from bardo_contracts.errors import Refused
from bardo_gateway import errors
from bardo_gateway.otlp import sizing

M = TypeVar("M", bound=Message)

PATHS = ("/v1/logs", "/v1/traces")
_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
# Exporters repeat a request only after 429, 502, 503 or 504, and the protocol's status for bad data is 400.
_STATUSES = {408: 503, 409: 400, 422: 400}


class Wire:
    def __init__(self, headers: Headers) -> None:
        self._type = headers.get("content-type", "").partition(";")[0].strip().lower()
        self._encoding = headers.get("content-encoding", "").strip().lower()

    def decode(self, body: bytes, request: M) -> M:
        if self._type not in (_PROTOBUF, _JSON):
            raise Refused(f"the Content-Type of OTLP is {_PROTOBUF} or {_JSON}", "unsupported")
        body = self._unpacked(body)
        try:
            if self._type == _PROTOBUF:
                sizing.check_protobuf(body, request.DESCRIPTOR)
                request.ParseFromString(body)
            else:
                json_format.ParseDict(_document(body), request, ignore_unknown_fields=True)
        except (DecodeError, json_format.ParseError, ValueError, TypeError, OverflowError) as error:
            raise Refused(f"the body is not an {request.DESCRIPTOR.name} in {self._type}: {error}") from None
        return request

    def hex_id(self, field: bytes, digits: int) -> str:
        """A trace's or span's id. It is empty if there is none, which all zeros also mean."""
        # OTLP's JSON has ids in hex, which protobuf has taken for base64. Encoding them again restores the text.
        text = base64.b64encode(field).decode().lower() if self._type == _JSON else field.hex()
        if text and (len(text) != digits or text.strip("0123456789abcdef")):
            raise Refused("a trace id is 32 hex digits, and a span id is 16")
        return text if text.strip("0") else ""

    def reply(self, message: Message) -> Response:
        if self._type == _PROTOBUF:
            return Response(message.SerializeToString(), media_type=_PROTOBUF)
        return Response(json_format.MessageToJson(message, indent=None), media_type=_JSON)

    def failure(self, error: Exception) -> Response:
        """The body is a `google.rpc.Status`, whose only field in use is its message."""
        status, _, message, headers = errors.described(error)
        status = _STATUSES.get(status, status)
        if self._type == _PROTOBUF:
            # This type has its text in the same field as a Status, and so saves a dependency.
            body = ExportLogsPartialSuccess(error_message=message).SerializeToString()
            return Response(body, status, headers, _PROTOBUF)
        return Response(json.dumps({"message": message}), status, headers, _JSON)

    def _unpacked(self, body: bytes) -> bytes:
        if self._encoding in ("", "identity", "none"):
            return body
        if self._encoding != "gzip":
            raise Refused("the only Content-Encoding that the gateway unpacks is gzip", "unsupported")
        return sizing.gunzipped(body)


def _document(body: bytes) -> dict[str, object]:
    sizing.check_json(body)
    document = from_json(body.removeprefix(b"\xef\xbb\xbf"))
    if not isinstance(document, dict):
        raise ValueError("it is not an object")
    return document
