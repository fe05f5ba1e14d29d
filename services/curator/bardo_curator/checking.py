"""Compares new lessons with those held. It asks the index and perhaps a model, so it runs outside decisions."""

from datetime import datetime
from itertools import islice
from time import monotonic

from bardo_contracts.curator import RecordChecks
from bardo_contracts.disputes import MOST_COMPARED, Check, comparable
from bardo_curator.book import Book
from bardo_curator.memories import IN_USE
from bardo_curator.related import related
from bardo_models.contradictions import chosen_model, contradicted

_MOST_AT_ONCE = 500
_LONGEST_S = 3
"""A slow model's answers are recorded as they come, so that a client that waits for them sees progress."""


def check(book: Book) -> RecordChecks:
    checks, waiting, deadline = [], set(book.unchecked), monotonic() + _LONGEST_S
    model = chosen_model()
    for name, stated in islice(book.unchecked.items(), _MOST_AT_ONCE):
        waiting.remove(name)
        checks.append(_check(book, name, stated, waiting, model))
        if monotonic() > deadline:
            break
    return RecordChecks(checks=checks)


def _check(book: Book, name: str, stated: datetime, waiting: set[str], model: str) -> Check:
    """The lessons that are still `waiting` came later, and will each be compared with this one in their turn."""
    lesson, olds = book.memories.get(name), []
    if lesson and lesson.status in IN_USE:
        olds = related(book, lesson, MOST_COMPARED, lambda it: it.id not in waiting and comparable(lesson, stated, it))
    if not (lesson and olds):
        return Check(entry=name, stated=stated)
    finding = contradicted(lesson.content, [old.content for old in olds], model)
    return Check(entry=name, stated=stated, contradicts=[olds[index].id for index in finding.indexes], by=finding.by)
