"""Checks of the services, by asking each log's writer."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from bardo.services import CORE
from bardo_contracts.base import Request
from bardo_contracts.errors import BardoError
from bardo_contracts.runtime import Head, LogHead, Parked, ReadLog, Unparked
from bardo_operations.doctor.check import Check, judged, some, unknown
from bardo_runtime import Service
from bardo_runtime.topology import Topology
from bardo_runtime.worker import release

Ask = Callable[[str, Request[Any]], Awaitable[Any]]

_FAR_BEHIND_EVENTS = 10_000


async def on_fleet(ask: Ask, services: Sequence[Service[Any]], *, may_read: bool) -> list[Check]:
    heads = await _heads(ask, {f"{service.name}.0": Head() for service in services})
    topology = Topology.of(services, max((head.partitions for head in heads.values()), default=1))
    logs = {log: service for service in services for log in topology.logs(service.name)}
    heads |= await _heads(ask, {log: Head() for log in logs if not log.endswith(".0")})
    silent = [log for log in logs if log not in heads]
    core = any(logs[log].name in CORE for log in silent)
    detail = f"no answer from {some(silent)}" if silent else f"all {len(logs)} logs answer"
    advice = "Start each with `bardo serve NAME` or read its log, and check --clade."
    found = [judged("services.answer", not silent, detail, advice, "failed" if core else "warning")]
    if not heads:
        return found
    others = sorted(
        {f"{logs[log].name} {it.release or '(older)'}" for log, it in heads.items() if it.release != release()}
    )
    detail = f"this client is {release()}, unlike {some(others)}" if others else f"all are {release()}"
    found.append(judged("services.release", not others, detail, "Bring them all to one release.", "warning"))
    sources = {log: topology.sources(logs[log], int(log.partition(".")[2])) for log in heads}
    found.append(await _lag(ask, {log: {s: heads[s].position for s in sources[log] if s in heads} for log in heads}))
    if not may_read:
        return [*found, unknown("services.parked", "not checked: this token reads no logs", "Use a reader's token.")]
    return [*found, await parked(ask, list(heads))]


async def _heads(ask: Ask, requests: dict[str, Head]) -> dict[str, LogHead]:
    answers = await asyncio.gather(*(ask(*request) for request in requests.items()), return_exceptions=True)
    return {log: head for log, head in zip(requests, answers, strict=True) if isinstance(head, LogHead)}


async def _lag(ask: Ask, ends: dict[str, dict[str, int]]) -> Check:
    """Each writer gets a moment to reach where its sources ended, so that work in flight does not count."""
    heads = await _heads(ask, {log: Head(after=after) for log, after in ends.items()})
    lags = [(end - head.inputs.get(s, 0), log, s) for log, head in heads.items() for s, end in ends[log].items()]
    behind = sorted((lag for lag in lags if lag[0] > 0), reverse=True)
    notes = [f"{log} is {events:,} events behind {source}" for events, log, source in behind]
    notes += [f"{log} did not say" for log in ends if log not in heads]
    far = behind and behind[0][0] >= _FAR_BEHIND_EVENTS
    advice = "Run this again. If the lag grows, read that service's log, and give it more replicas or CPU."
    return judged("services.lag", not notes, some(notes, 3) or "none", advice, "failed" if far else "warning")


async def parked(ask: Ask, logs: list[str]) -> Check:
    async def count(log: str) -> int:
        waiting = after = 0
        while (page := await ask(log, ReadLog(after=after, types=[Parked.TYPE, Unparked.TYPE]))).entries:
            waiting += sum(1 if entry.type == Parked.TYPE else -1 for entry in page.entries)
            after = page.through
        return waiting

    try:
        counts = await asyncio.gather(*map(count, logs))
    except BardoError as error:
        return unknown("services.parked", f"not checked: {error}", "Run `bardo parked list`.")
    notes = [f"{number:,} in {log}" for log, number in zip(logs, counts, strict=True) if number]
    advice = "See why with `bardo parked list`, then retry or dismiss each with `bardo parked retry`."
    return judged("services.parked", not notes, some(notes) or "none", advice, "warning")
