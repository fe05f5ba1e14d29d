"""Lets a command that runs until it is stopped finish the step that it is in."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_CHECK_EVERY_S = 0.1


@contextmanager
def until_stopped() -> Iterator[Callable[[float], bool]]:
    """Yields a pause that gives False once Ctrl-C or SIGTERM has come. A second signal has its usual effect."""
    before, stopped = {number: signal.getsignal(number) for number in _SIGNALS}, False

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def stop(*signalled: object) -> None:
        nonlocal stopped
        stopped = True
        restore()

    def pause(seconds: float) -> bool:
        end = time.monotonic() + seconds
        while not stopped and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, _CHECK_EVERY_S))
        return not stopped

    for number in _SIGNALS:
        signal.signal(number, stop)
    try:
        yield pause
    finally:
        restore()
