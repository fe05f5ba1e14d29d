"""Finds the held lessons that a new one may bear on, at a cost that does not grow with the Grimoire."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from bardo_contracts.knowledge import Lesson, Memory
from bardo_curator.book import Book
from bardo_curator.index import Key, index_of
from bardo_models.ranking import rarity
from bardo_models.terms import wanted

_LATEST_USES = 512
_MOST_TRIED = 256


def _in_use(memory: Memory) -> bool:
    return memory.status not in ("superseded", "retracted")


def related(book: Book, lesson: Lesson, most: int = 8, among: Callable[[Memory], bool] = _in_use) -> list[Memory]:
    """The lessons that share most of its words, closest first, and never the lesson itself. Any thread may ask.

    Rare words count most, and so does being for the same subject. Of a common word, only the latest uses are read.
    It uses no model, so that learning never waits for one.
    """
    keys: list[tuple[Key, ...]] = [*wanted(lesson.content), *((("subject", key),) for key in lesson.only_for())]
    with index_of(book) as index:
        index.add_new(book)
        rows, weights, total = list[int](), list[float](), len(index.memories)
        for forms in keys:
            uses = [index.postings[form] for form in forms if form in index.postings]
            latest = {row for some in uses for row in some[-_LATEST_USES:]}
            rows += latest
            weights += [rarity(sum(map(len, uses)), total, forms)] * len(latest)
        found, places = np.unique(np.array(rows, int), return_inverse=True)
        # A long lesson shares words with everything.
        closeness = np.bincount(places, weights) / np.sqrt(np.maximum(index["terms"][found], max(1, len(keys))))
        closest = found[np.argsort(closeness, kind="stable")][::-1][:_MOST_TRIED].tolist()
        names = [index.memories[row].id for row in closest]
    itself = lesson.id if isinstance(lesson, Memory) else lesson.identity()
    held = (book.memories[name] for name in names if name != itself and name in book.memories)
    return list(islice(filter(among, held), most))
