"""What all MCP tools share: whom they act as, and the arguments that many of them take."""

from collections.abc import Callable
from typing import Annotated, Any

from mcp.server.mcpserver import Context
from pydantic import Field

from bardo import Golem, Refused
from bardo_contracts.base import Model, Request
from bardo_gateway.caller import Caller

Own = Annotated[str, Field(description="The golem's id. Leave it out to act as your own.")]
Subject = Annotated[str | int | None, Field(description="A key for the person it is about, so that it can be erased.")]
Result = dict[str, Any]


class Toolbox:
    def __init__(self, caller_of: Callable[[Context], Caller], golem: str = "") -> None:
        self._caller_of, self._default = caller_of, golem

    def _authorised(self, ctx: Context, request: type[Request[Any]], golem: str) -> tuple[Caller, str]:
        caller = self._caller_of(ctx)
        name = golem or self._default or (caller.grant and caller.grant.golem)
        if not name:
            raise Refused("say which golem: this connection has none of its own")
        caller.require(request, name)
        return caller, name

    def _golem(self, ctx: Context, request: type[Request[Any]], golem: str) -> Golem:
        caller, name = self._authorised(ctx, request, golem)
        return caller.golem(name)

    def _require_owner(self, act: str) -> None:
        if self._default:
            raise Refused(f"this connection acts as a golem, and only its owner can {act}", "forbidden")


def as_json(model: Model, fields: set[str] | None = None) -> Result:
    return model.model_dump(mode="json", include=fields, exclude_none=True)
