"""Checks that whatever is missing from a log's events was erased on the record, and that nothing else changed."""

from contextlib import suppress
from typing import NoReturn

from bardo_audit.findings import Finding, Found
from bardo_contracts.erasure import Erased, Resealed
from bardo_runtime import Record


class ErasureCheck:
    """Give it one log's events in order, and then call `end`. It raises `Found`."""

    def __init__(self) -> None:
        self._last: Record | None = None
        self._unaccounted: dict[int, str] = {}
        self._log = ""
        self._handed_over: Resealed | None = None

    def see(self, record: Record) -> None:
        last, self._last, self._log = self._last, record, record.log
        if last and last.position == record.position - 1:
            if record.header.previous != last.hash:
                self._handed_over = Resealed(position=last.position, hash=last.hash, seal=_seal(last))
            elif last.header.redaction and _seal(last) != (record.header.previous_seal or "none"):
                self._found(last.position, "more in it differs than the text that was erased")
        if record.header.redaction:
            self._unaccounted[record.position] = record.own_hash
        if isinstance(event := record.type == Erased.TYPE and record.event, Erased):
            # A later erasure from the same event gives it yet another hash, so only the last account of it fits.
            for position, start in event.rewritten.items():
                if self._unaccounted.get(position, "")[: len(start)] == start != "":
                    del self._unaccounted[position]
            if event.resealed == self._handed_over:
                self._handed_over = None

    def end(self) -> None:
        if self._unaccounted:
            self._found(min(self._unaccounted), "text is missing from it, and no erasure accounts for how it is now")
        if self._handed_over:
            self._found(self._handed_over.position, "the link to it is missing, and no erasure re-sealed it so")

    def _found(self, position: int, problem: str) -> NoReturn:
        place = f"{self._log}:{position}"
        raise Found(Finding(kind="changed", at=place, problem=f"event {place} was changed: {problem}"))


def _seal(record: Record) -> str:
    with suppress(ValueError):
        return record.seal_digest() or ""
    return ""
