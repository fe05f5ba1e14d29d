"""Erasure, and the record of it."""

from typing import Annotated

from fastapi import APIRouter, Request

from bardo.erasures import ErasureReport, PastErasure, Wish, past_erasures
from bardo_contracts.erasure import Erase
from bardo_contracts.runtime import ReadLog
from bardo_gateway.caller import Caller
from bardo_gateway.paging import Page
from bardo_gateway.routes.common import Paged, may

router = APIRouter(tags=["erasure"])


@router.post("/erasures")
def erase(caller: Annotated[Caller, may(Erase)], wish: Wish, request: Request) -> ErasureReport:
    """Shows what would be erased, and with `yes` removes it from every copy that Bardo controls."""
    # It loads every service's code, which a gateway otherwise does without.
    from bardo_operations.erasure import erasing

    report = erasing.erase(request.app.state.dashboard.place, wish, caller.link.by)
    caller.forget_births(*report.golems)
    return report


@router.get("/erasures")
def list_erasures(caller: Annotated[Caller, may(ReadLog)], paging: Paged) -> Page[PastErasure]:
    """Who erased, when and why, oldest first."""
    return paging.by_rank(past_erasures(caller.link)[paging.offset() :])
