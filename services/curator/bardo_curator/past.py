"""Decisions on what senescence copied from intake, before it marked turning points.

They serve audits, and any such event that was still unread at an upgrade.
"""

from collections.abc import Iterator

from bardo_contracts.base import Event
from bardo_contracts.curator import GrimoireOpened, GrimoireRetuned
from bardo_contracts.fitness import ScoringReached
from bardo_contracts.senescence import ClocksRetuned, ClocksStarted, Studied
from bardo_curator import study
from bardo_curator.book import Book
from bardo_curator.revision import Revision
from bardo_runtime import Context, Service


class _CountingWithdrawn(Revision):
    """Withdrawn entries counted toward a Grimoire's limit then."""

    def count_with(self, name: str) -> int:
        return len(self.memories) + (name not in self.memories)


def _unmarked(context: Context[Book]) -> bool:
    return context.followed is not None and context.followed.header.cause.type != ScoringReached.TYPE


def register(service: Service[Book]) -> None:
    service.on(ClocksRetuned)(lambda context, it: [GrimoireRetuned(**dict(it))] if _unmarked(context) else [])

    @service.on(ClocksStarted)
    def open_book(context: Context[Book], started: ClocksStarted) -> Iterator[Event]:
        if _unmarked(context):
            yield GrimoireOpened(**started.place(), owner_of=started.origin, settings=started.settings)

    @service.on(Studied)
    def take_in(context: Context[Book], studied: Studied) -> Iterator[Event]:
        book = context.states[studied.golem]
        return study.study(book, studied, studied, context.event_id, context.history, _CountingWithdrawn)
