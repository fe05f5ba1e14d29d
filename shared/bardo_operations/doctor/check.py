"""What one check found."""

from typing import Literal

from bardo_contracts.base import Model

Status = Literal["ok", "warning", "failed", "unknown"]


class Check(Model):
    name: str
    status: Status
    """`unknown` means that it could not be checked from here."""
    detail: str
    advice: str | None = None
    """What to do, unless it is ok."""
    bytes: int | None = None


def judged(name: str, good: object, detail: str, advice: str, otherwise: Status = "failed") -> Check:
    return Check(name=name, status="ok" if good else otherwise, detail=detail, advice=None if good else advice)


def unknown(name: str, detail: str, advice: str) -> Check:
    return judged(name, False, detail, advice, "unknown")


def some(names: list[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
