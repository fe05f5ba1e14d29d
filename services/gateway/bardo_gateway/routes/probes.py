"""Liveness and readiness probes. They need no token, so they must reveal nothing and cost little."""

import asyncio
import time
from collections.abc import Callable

from anyio import to_thread
from fastapi import APIRouter

from bardo_contracts.errors import BardoError, Unavailable
from bardo_contracts.runtime import Head
from bardo_gateway.caller import Backend

_FRESH_S = 1.0


def router(backend: Backend, stopping: Callable[[], bool]) -> APIRouter:
    probes, asking = APIRouter(tags=["probes"]), asyncio.Lock()
    ready, fresh_until = False, 0.0

    @probes.get("/healthz")
    async def check_alive() -> dict[str, bool]:
        """Whether the process answers."""
        return {"ok": True}

    @probes.get("/readyz")
    async def check_ready() -> dict[str, bool]:
        """Whether it can check tokens and reach intake."""
        nonlocal ready, fresh_until
        async with asking:
            if time.monotonic() >= fresh_until:
                try:
                    if backend.tokens:
                        backend.tokens.account()
                    await to_thread.run_sync(backend.link.transport.request, "intake.0", Head())
                    ready = True
                except BardoError:
                    ready = False
                fresh_until = time.monotonic() + _FRESH_S
        if stopping() or not ready:
            raise Unavailable("the gateway is not ready")
        return {"ok": True}

    return probes
