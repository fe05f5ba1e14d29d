"""The errors that reach users. Each one's text names its cause."""

from pydantic import ValidationError


class BardoError(Exception):
    """Base of every error that Bardo raises on purpose."""


class Refused(BardoError):
    """The input or request is wrong, and repeating it will not help. Nothing was changed."""

    def __init__(self, message: str, code: str = "invalid") -> None:
        super().__init__(message)
        self.code = code


class Unavailable(BardoError):
    """A passing fault: a server did not answer. The same request may be repeated safely."""


class Busy(Unavailable):
    """A service has more queued than it will take. Slow down, and repeat the request."""


class NoAnswer(Unavailable):
    """A request was sent and not answered in time. The service may still be working on it."""


class Unwritable(Unavailable):
    """A store is full or read-only. Waiting will not help, but the request may be repeated once that is mended."""


class Damaged(BardoError):
    """A stored history is not what was written."""


def explain(error: ValidationError) -> str:
    """The first problem that pydantic found, in one line."""
    first = error.errors(include_url=False)[0]
    # Locations also name the members of a union, which mean nothing to a user.
    steps = [str(step) for step in first["loc"] if step not in ("str", "int") and "[" not in str(step)]
    message = first["msg"].removeprefix("Value error, ")
    return f"{'.'.join(steps)}: {message}" if steps else message
