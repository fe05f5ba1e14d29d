"""A single thread for blocking database work, so that a service's event loop stays free."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


class WorkThread:
    def __init__(self, name: str) -> None:
        self._executor = ThreadPoolExecutor(1, thread_name_prefix=f"bardo-{name}")
        self._began: float | None = None

    async def run(self, work: Callable[..., T], *args: Any) -> T:
        def timed() -> T:
            self._began = time.monotonic()
            try:
                return work(*args)
            finally:
                self._began = None

        return await asyncio.get_running_loop().run_in_executor(self._executor, timed)

    def busy_s(self) -> float:
        """For how long it has been at its present piece of work."""
        return time.monotonic() - began if (began := self._began) else 0

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
