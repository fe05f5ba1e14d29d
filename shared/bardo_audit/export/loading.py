"""Fills new stores from an export."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from bardo.services import CORE
from bardo_audit.export.reading import Export
from bardo_contracts.errors import Damaged
from bardo_runtime import Record, Service
from bardo_runtime.journal import Journal
from bardo_runtime.store import Database, Store
from bardo_runtime.store.base import PAGE_BYTES

Progress = Callable[[int, int], None]


def load(export: Export, database: Database, services: Sequence[Service[Any]], progress: Progress) -> None:
    """A service that is not among `services` builds its own index and snapshot when it first starts."""
    opening, known = export.opening, {service.name: service for service in services}
    stores: dict[str, Store] = {}
    journals: dict[str, Journal] = {}
    for name, partitioned in (opening.topology().partitioned | CORE).items():
        for partition, store in enumerate(database.open(name, partitioned=partitioned)):
            stores[store.log] = store
            if name in known:
                journals[store.log] = Journal(known[name], partition, opening.partitions, store)
                # On an empty log this marks the index as whole, which the appends below keep true.
                journals[store.log].sync()
    done = 0
    for batch in _batches(export.records()):
        log, tags = batch[0].log, []
        if journal := journals.get(log):
            tags = [(tag, record.position) for record in batch for tag in journal.machine.tags(record)]
        stores[log].append(batch, tags)
        progress(done := done + len(batch), opening.events)
    for log, end in opening.heads.items():
        for source, read in end.inputs.items():
            if read:
                stores[log].append([], read=(source, read))
    while journals:
        log, filled = journals.popitem()
        machine = filled.machine
        journal = Journal(machine.service, machine.partition, machine.partitions, stores[log])
        try:
            journal.sync()
        except (LookupError, TypeError, ValueError, AttributeError, AssertionError) as error:
            raise Damaged(f"event {log}:{journal.machine.position + 1} cannot be applied: {error!r}") from None
        journal.snapshot(now=True)


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch, size = list[Record](), 0
    for record in records:
        if batch and (record.log != batch[0].log or size > PAGE_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += len(record.stored)
    if batch:
        yield batch
