"""Holds what was recalled with no tick, until the same caller's next prediction takes it to the record."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from bardo_contracts.intake import Receipt
from bardo_contracts.limits import MAX_CITED

CALLER: ContextVar[object | None] = ContextVar("caller", default=None)
"""Set by whatever runs calls on worker threads, to say on whose behalf it does."""


@dataclass
class _Waiting:
    entries: list[str]
    sent: bool = False
    """They went with a repeat, or got no reply. A further recall is then for other work, and replaces them."""
    unanswered: object = None
    """The tick that they were sent with, if that report may have been stored without a reply."""


class Recalls:
    """Each thread and each asyncio task has its own, so that concurrent work is not given another's credit."""

    def __init__(self) -> None:
        self._waiting: WeakKeyDictionary[object, _Waiting] = WeakKeyDictionary()

    def keep(self, entries: Sequence[str]) -> None:
        """If there are more than a tick may cite, the latest recall's best come first."""
        waiting = self._waiting.get(_caller())
        earlier = waiting.entries if waiting and not waiting.sent else []
        self._waiting[_caller()] = _Waiting([*dict.fromkeys([*entries, *earlier])][:MAX_CITED])

    def spend(self, tick: object, send: Callable[[list[str]], Receipt]) -> Receipt:
        """Sends a prediction with what is waiting. A repeat of an earlier prediction does not use that up."""
        waiting = self._waiting.get(_caller())
        if waiting is None or waiting.unanswered not in (None, tick):
            self.drop()
            return send([])
        retried = waiting.unanswered is not None
        waiting.sent, waiting.unanswered = True, tick
        receipt = send(waiting.entries)
        waiting.unanswered = None
        if receipt.accepted or retried:
            self.drop()
        return receipt

    def drop(self) -> None:
        self._waiting.pop(_caller(), None)


def _caller() -> object:
    try:
        task = asyncio.current_task()
    except RuntimeError:
        task = None
    return CALLER.get() or task or threading.current_thread()
