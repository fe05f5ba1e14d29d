"""Repeats work that met a passing fault, with pauses that grow."""

from collections.abc import Callable
from typing import TypeVar

from bardo_contracts.errors import Unavailable, Unwritable

T = TypeVar("T")

PASSING_FAULTS = (Unavailable, ConnectionError, TimeoutError)


def retried(work: Callable[[], T], timeout_s: float) -> T:
    try:
        return work()
    except Unwritable:
        raise
    except PASSING_FAULTS:
        # Only now, since tenacity costs 15 ms to import and a report makes a dozen of these calls.
        from tenacity import (
            Retrying,
            retry_if_exception_type,
            retry_if_not_exception_type,
            stop_after_delay,
            wait_exponential,
        )

    again = Retrying(
        retry=retry_if_exception_type(PASSING_FAULTS) & retry_if_not_exception_type(Unwritable),
        wait=wait_exponential(multiplier=0.005, exp_base=1.3, max=1),
        stop=stop_after_delay(timeout_s),
        reraise=True,
    )
    try:
        return again(work)
    except (ConnectionError, TimeoutError) as error:
        raise Unavailable(str(error)) from error
