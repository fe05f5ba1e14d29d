"""Limits what each holder of a token may use. Only the event loop calls these, so they need no locks."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import SlidingWindowCounterRateLimiter

from bardo_contracts.errors import Busy


class Slots:
    """Bounds how many of something are in use at once: `total` in all, and `each` for one holder."""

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
    """Allows each holder `burst` requests in the time that they would take at `per_s`."""

    def __init__(self, per_s: float, burst: int) -> None:
        self._limit = RateLimitItemPerSecond(burst, multiples=math.ceil(burst / per_s))
        self._refusal = f"the limit is {per_s:g} requests a second, in bursts of {burst:,}"
        # The library's moving window never forgets a holder: with 10,000 tokens it took 3 ms of CPU a request.
        self._limiter = SlidingWindowCounterRateLimiter(MemoryStorage())

    def spend(self, holder: str) -> None:
        if not self._limiter.hit(self._limit, holder):
            raise Busy(self._refusal)
