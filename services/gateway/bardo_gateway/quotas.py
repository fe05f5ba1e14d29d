"""Shares the gateway among its callers. Only the event loop calls these, so they need no locks."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from bardo_contracts.errors import Busy

_MOST_HOLDERS = 50_000


class Slots:
    def __init__(self, what: str, total: int, each: int) -> None:
        self._what, self._total, self._each = what, total, each
        self._taken = Counter[str]()

    @contextmanager
    def take(self, holder: str) -> Iterator[None]:
        """With no tokens in use the holder is empty, and may have them all."""
        if self._taken.total() >= self._total:
            raise Busy(f"the gateway has {self._total} {self._what}, which is its limit")
        if holder and self._taken[holder] >= self._each:
            raise Busy(f"this token has {self._each} {self._what}, which is its limit")
        self._taken[holder] += 1
        try:
            yield
        finally:
            self._taken[holder] -= 1
            if not self._taken[holder]:
                del self._taken[holder]


class Rates:
    """A leaky bucket for each holder, kept as the time at which it will be empty."""

    def __init__(self, per_s: float, burst: int) -> None:
        self._per_s, self._burst = per_s, burst
        self._empty_at: dict[str, float] = {}

    def spend(self, holder: str) -> None:
        now = time.monotonic()
        empty_at = max(self._empty_at.get(holder, now), now)
        if (empty_at - now) * self._per_s > self._burst - 1:
            raise Busy(f"the limit is {self._per_s:g} requests a second, in bursts of {self._burst:,}")
        if len(self._empty_at) >= _MOST_HOLDERS:
            self._empty_at = {one: at for one, at in self._empty_at.items() if at > now}
        self._empty_at[holder] = empty_at + 1 / self._per_s
