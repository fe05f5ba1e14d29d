"""A Grimoire's entries, with the lookups that decisions need, in a form that can be changed without being copied.

The runtime keeps the state from before a transaction, and other threads read it. So a change gives a new collection,
which shares with the old one all that it did not touch.
"""

from collections.abc import Iterable, Iterator, Mapping, ValuesView
from copy import copy
from itertools import chain
from typing import Any, Self, TypeAlias

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema
from rpds import HashTrieMap, HashTrieSet

from bardo_contracts.knowledge import Memory
from bardo_contracts.settings import KnowledgeSettings
from bardo_curator.demurrage import fades_at

IN_USE = ("active", "archived")
WITHDRAWN = ("superseded", "retracted")

_PAGE = 128
_Label: TypeAlias = tuple[str, ...] | int
"""What a group of entries has in common. A number is the age at which they fade."""
_Groups: TypeAlias = "HashTrieMap[Any, HashTrieSet[int]]"
_NOBODY: "HashTrieSet[int]" = HashTrieSet()


class Memories(Mapping[str, Memory]):
    """By id, in the order in which they came. None is ever taken out."""

    def __init__(self, memories: Iterable[Memory] = (), settings: KnowledgeSettings | None = None) -> None:
        """Without `settings`, it only holds them, and its lookups find nothing."""
        held = tuple(memories)
        self._settings = settings
        self._pages = tuple(held[start : start + _PAGE] for start in range(0, len(held), _PAGE))
        self._rows = HashTrieMap({memory.id: row for row, memory in enumerate(held)})
        groups: dict[_Label, list[int]] = {}
        for row, memory in enumerate(held):
            for label in self._labels(memory):
                groups.setdefault(label, []).append(row)
        self._groups: _Groups = HashTrieMap({it: HashTrieSet(groups[it]) for it in groups if type(it) is tuple})
        self._fading: _Groups = HashTrieMap({it: HashTrieSet(groups[it]) for it in groups if type(it) is int})
        self._first_fading: int | None = min(self._fading, default=None)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: GetCoreSchemaHandler) -> CoreSchema:
        """It is stored as an object. A checkpoint may hold a lesson that was erased since, which is left out."""
        stored = handler.generate_schema(dict[str, Memory])
        as_dict = core_schema.plain_serializer_function_ser_schema(
            lambda memories: {memory.id: memory for memory in memories.values()}, return_schema=stored
        )
        return core_schema.no_info_after_validator_function(
            lambda held: cls(memory for memory in held.values() if not memory.erased), stored, serialization=as_dict
        )

    def __getitem__(self, name: str) -> Memory:
        return self._at(self._rows[name])

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[str]:
        return (memory.id for memory in self.values())

    def __reversed__(self) -> Iterator[str]:
        return (memory.id for page in reversed(self._pages) for memory in reversed(page))

    def values(self) -> ValuesView[Memory]:
        return _Values(self)

    def put(self, memories: Iterable[Memory]) -> Self:
        """A collection in which these are added, or stand in place of the ones with their ids."""
        changed = copy(self)
        for memory in memories:
            changed._put(memory)
        return changed

    def withdrawn(self) -> int:
        return len(self._groups.get(("withdrawn",), _NOBODY))

    def in_plain_words(self) -> int:
        """How many that are in use have no claim."""
        return len(self._groups.get(("plain",), _NOBODY))

    def claiming(self, subject: tuple[str, ...]) -> list[Memory]:
        """Those in use whose claim is about this."""
        return self._group(("claims", *subject))

    def resting_on(self, name: str) -> list[Memory]:
        return self._group(("rests on", name))

    def disputed(self, by: str | None = None) -> list[Memory]:
        """Those that this entry disputes, or that any does."""
        return self._group(("disputed", by) if by else ("disputed",))

    def proven(self) -> list[Memory]:
        """Those that may be shared and have the validations for it, but have not been shared."""
        return self._group(("proven",))

    def faded(self, age: int) -> list[Memory]:
        """Those that are still marked active, although they are under the floor at this age."""
        if self._first_fading is None or age < self._first_fading:
            return []
        return self._in_order(row for at in self._fading if at <= age for row in self._fading[at])

    def in_order(self, names: Iterable[str]) -> list[Memory]:
        return self._in_order(self._rows[name] for name in names)

    def _at(self, row: int) -> Memory:
        return self._pages[row // _PAGE][row % _PAGE]

    def _in_order(self, rows: Iterable[int]) -> list[Memory]:
        return [self._at(row) for row in sorted(rows)]

    def _group(self, label: _Label) -> list[Memory]:
        return self._in_order(self._groups.get(label, _NOBODY))

    def _labels(self, memory: Memory) -> set[_Label]:
        if (settings := self._settings) is None:
            return set()
        labels: set[_Label] = {("rests on", base) for base in memory.rests_on}
        if memory.disputed_by:
            labels |= {("disputed",), *(("disputed", name) for name in memory.disputed_by)}
        if memory.status in WITHDRAWN:
            labels.add(("withdrawn",))
        elif memory.status in IN_USE:
            labels.add(("claims", *subject) if (subject := memory.subject()) else ("plain",))
        if memory.status == "active":
            if (age := fades_at(memory, settings)) is not None:
                labels.add(age)
            free = memory.unrestricted and not (memory.shared or memory.disputed_by)
            if free and memory.validations >= settings.share_validations:
                labels.add(("proven",))
        return labels

    def _put(self, memory: Memory) -> None:
        row = self._rows.get(memory.id, len(self))
        before, after = self._labels(self._at(row)) if row < len(self) else set(), self._labels(memory)
        number, place = divmod(row, _PAGE)
        page = self._pages[number] if number < len(self._pages) else ()
        self._pages = (*self._pages[:number], (*page[:place], memory, *page[place + 1 :]), *self._pages[number + 1 :])
        self._rows = self._rows.insert(memory.id, row)
        for label in before ^ after:
            if isinstance(label, tuple):
                self._groups = _toggled(self._groups, label, row)
                continue
            self._fading, first = _toggled(self._fading, label, row), self._first_fading
            ages = (first, label) if first is not None and first in self._fading else self._fading
            self._first_fading = min(ages, default=None)


class _Values(ValuesView[Memory]):
    """Reads the pages straight through, which is many times faster than looking up each id."""

    _mapping: Memories

    def __iter__(self) -> Iterator[Memory]:
        return chain.from_iterable(self._mapping._pages)


def _toggled(groups: _Groups, label: _Label, row: int) -> _Groups:
    rows = groups.get(label, _NOBODY)
    rows = rows.remove(row) if row in rows else rows.insert(row)
    return groups.insert(label, rows) if len(rows) else groups.remove(label)
