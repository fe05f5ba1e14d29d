"""Finds the stored events that carry some tags.

A plain tag is a row in the store. A `Bundle` of thousands of values would need as many rows, so it has one row, for
its scope, and its values are looked up by their hashes in memory. Saved hashes only spare reading the events again.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import chain
from typing import TYPE_CHECKING

from bardo_runtime.record import Record
from bardo_runtime.service import Bundle, Tag
from bardo_runtime.store import Note, Store
from bardo_runtime.store.base import HASHES

if TYPE_CHECKING:
    from bardo_runtime.hashed import HashedValues

_TAGS_AT_ONCE = 10_000
_VALUES_IN_MEMORY = 4_000_000
"""Past this many, at 8 bytes each, the scopes that were asked about least lately are unloaded."""


class Index:
    def __init__(
        self, store: Store, tagger: Callable[[Record], Iterable[Tag]], at_hand: Callable[[int], Record | None]
    ) -> None:
        """`at_hand` gives the event at a position if it need not be read back."""
        self._store, self._tagger, self._at_hand = store, tagger, at_hand
        self._scopes: dict[str, HashedValues] = {}
        self._unsaved: dict[str, Note] = {}

    def find(self, tags: Collection[Tag]) -> list[int]:
        """In order. Two values may share a hash, so it may hold more."""
        plain, found = [tag for tag in tags if isinstance(tag, str)], set[int]()
        for start in range(0, len(plain), _TAGS_AT_ONCE):
            found.update(self._store.tagged(plain[start : start + _TAGS_AT_ONCE]))
        wanted = defaultdict[str, list[Collection[str]]](list)
        for bundle in (tag for tag in tags if isinstance(tag, Bundle)):
            wanted[bundle.scope].append(bundle.values)
        for scope, values in wanted.items():
            if (hashed := self._loaded(scope)) and (hits := hashed.find(chain(*values))):
                # Some may have been dropped since their hashes were loaded.
                found |= hits.intersection(self._store.tagged([scope], after=min(hits) - 1))
        return sorted(found)

    def save(self) -> None:
        if self._unsaved:
            self._store.put_notes(self._unsaved)
            self._unsaved = {}

    def _loaded(self, scope: str) -> "HashedValues | None":
        known = self._scopes.pop(scope, None)
        for position in self._store.tagged([scope], after=known.through if known else 0):
            # Only now, since NumPy is slow to import and most logs have no bundles.
            from bardo_runtime.hashed import HashedValues, hashes_of

            name = f"{HASHES}{position}/{scope}"
            if (hashes := self._store.note(name)) is None:
                record = self._at_hand(position) or self._store.get(position)
                bundles = (tag for tag in self._tagger(record) if isinstance(tag, Bundle) and tag.scope == scope)
                hashes = hashes_of(tuple(chain.from_iterable(bundle.values for bundle in bundles)))
                self._unsaved[name] = Note(position, hashes)
            known = known or HashedValues()
            known.add(position, hashes)
        if known:
            while sum(it.count for it in self._scopes.values()) > max(0, _VALUES_IN_MEMORY - known.count):
                del self._scopes[next(iter(self._scopes))]
            self._scopes[scope] = known
        if len(self._unsaved) >= 32:
            self.save()
        return known
