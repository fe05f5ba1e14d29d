"""Erasure as every service does it: whole strings in stored events are swapped for random tokens."""

import hashlib
import re
import secrets
from typing import Annotated, Literal

from pydantic import Field

from bardo_contracts.base import Event, Model, Request
from bardo_contracts.values import Name, Note

TOKEN = re.compile(r"(?:erased-|e4a5ed)[0-9a-f]{10}")


def token() -> str:
    return f"erased-{secrets.token_hex(5)}"


def entry_token() -> str:
    """A token that has the form of a lesson's id."""
    return f"e4a5ed{secrets.token_hex(5)}"


def is_erased(text: str) -> bool:
    """Whether the text is a token, or holds one."""
    return TOKEN.search(text) is not None


def fingerprint(text: str) -> str:
    """Names a string while its erasure is under way. It has no salt, so it is never kept for longer."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


class Resealed(Model):
    """The last of the format 1 events, which all have new hashes now."""

    position: int
    hash: str
    seal: str


class Erased(Event):
    """Text was removed from earlier events of this log. Read them again, and replace your copies."""

    TYPE = "runtime.erased"

    erasure: str
    """The same in each log that the erasure reached. A large one takes several events."""
    by: str
    why: str
    scope: str
    """How the text was chosen, such as `lesson` or `subject`."""
    tokens: list[str] = []
    rewritten: dict[int, str] = {}
    """The position of each changed event, with the start of the hash of its new bytes."""
    resealed: Resealed | None = None
    gaps: str | None = None
    """After re-sealing a compacted log, the digest that takes the place of its checkpoint's."""


class Erasure(Model):
    id: Name
    by: Name
    why: Note
    scope: Name
    reseal: bool = False
    """Whether the format 1 events get new hashes, since text could be guessed from those that they have."""
    format_1: dict[str, int] = {}
    """For re-sealing, the position of the last such event in each log."""
    announce: bool = False
    """Whether this log records the erasure even if it holds none of the text."""
    parts: Annotated[int, Field(ge=1)] = 1


class Staged(Model):
    erasure: Erasure | None = None
    """The one that this log has been given, and has not cleaned up after."""
    rewritten: int | None = None
    """How many events it changed here. Null until it has been recorded."""


class Erase(Request[Staged]):
    """One step of an erasure. Each can be repeated, and `bardo erase` takes every log through them in order.

    `stage` stores a part of the swaps. `check` refuses them if the log would no longer load, and `discard` drops them.
    `rewrite` applies them, and `clean` removes what lingers of the old bytes. `ask` changes nothing.
    """

    TYPE = "runtime.erase"
    REPLY = Staged

    step: Literal["ask", "stage", "check", "discard", "rewrite", "clean"]
    erasure: Erasure | None = None
    part: Annotated[int, Field(ge=0)] = 0
    swaps: dict[str, str] = {}
    """Replacements, by the fingerprint of what they replace. Each holds a token."""
