"""Parses the lists and pairs that an owner types, in an option or in a form."""

from collections.abc import Iterable

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted


def names(text: str | None) -> list[str]:
    """Splits `a, b` at its commas."""
    return [name.strip() for name in (text or "").split(",") if name.strip()]


def pairs(texts: Iterable[str] | None, option: str, example: str) -> dict[str, str]:
    """Splits each `name=value`. The `option` and the `example` are for the refusal."""
    found = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not (equals and name.strip()):
            raise Refused(f"{option} takes a pair such as {example}, not {quoted(text)}")
        found[name.strip()] = value.strip()
    return found
