"""How a route says who may call it, and takes ids from its path."""

from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Depends, Path, Query, Request
from pydantic import AfterValidator

from bardo_contracts import base
from bardo_contracts.values import checked_id
from bardo_gateway.caller import Caller
from bardo_gateway.paging import Paging

Id = Annotated[
    str, Path(description="Any text, percent-encoded."), AfterValidator(lambda text: checked_id(unquote(text), "id"))
]
Paged = Annotated[Paging, Query()]


def may(message: type[base.Request[Any]]) -> Any:
    """The caller, if it may send `message` for the golem in the path. This is settled before the input is validated."""

    async def caller(request: Request) -> Caller:
        found: Caller = request.state.caller
        found.require(message, unquote(request.path_params.get("golem", "")))
        return found

    return Depends(caller)
