"""The states of a snapshot, each read from the store when it is first touched."""

from collections.abc import Callable, Iterator, MutableMapping

from pydantic import ValidationError

from bardo_contracts.base import Model
from bardo_contracts.errors import Unavailable
from bardo_runtime.store import Note, Store
from bardo_runtime.store.base import SNAPSHOT

STATE = SNAPSHOT + "state/"
"""A state's note is named by this and its key."""


class SavedStates(MutableMapping[str, Model]):
    """Only the keys are read at the start. Iterating reads all the states.

    Every event that is folded touches its key, so an unread state is still the one that was saved, unless another
    writer has saved a later one or emptied the snapshot since. Then `stale` is set and the read fails as a passing
    fault, and the journal must load again.
    """

    def __init__(self, store: Store, model: type[Model], committed: Callable[[], int]) -> None:
        """`committed` gives the position up to which the log has been folded."""
        self._store, self._model, self._committed = store, model, committed
        self._unread = store.note_names(STATE)
        self._positions: dict[str, int] = {}
        self.in_memory: dict[str, Model] = {}
        self.stale = False

    def saved_at(self, key: str) -> int:
        """The position up to which the key's events are in its saved state. It may be ahead of the fold."""
        if key in self._unread:
            self._take(key, self._store.note_at(STATE + key))
        return self._positions.get(key, 0)

    def read_all(self) -> dict[str, Model]:
        notes = self._store.notes(STATE) if self._unread else {}
        for key in list(self._unread):
            self._take(key, notes.pop(key, None))
        return self.in_memory

    def __getitem__(self, key: str) -> Model:
        if key in self._unread and self.saved_at(key) > self._committed():
            raise self._overtaken()
        return self.in_memory[key]

    def __iter__(self) -> Iterator[str]:
        if self._unread:
            self.read_all()
            if max(self._positions.values()) > self._committed():
                raise self._overtaken()
        return iter(self.in_memory)

    def __setitem__(self, key: str, state: Model) -> None:
        self._unread.discard(key)
        self.in_memory[key] = state

    def __delitem__(self, key: str) -> None:
        del self.in_memory[key]

    def __contains__(self, key: object) -> bool:
        return key in self.in_memory or key in self._unread

    def __len__(self) -> int:
        return len(self.in_memory) + len(self._unread)

    def _take(self, key: str, note: Note | None) -> None:
        if note is None:
            raise self._overtaken()
        try:
            self[key], self._positions[key] = self._model.model_validate_json(note.body), note.position
        except ValidationError:
            self._store.drop_notes(SNAPSHOT)
            raise self._overtaken() from None

    def _overtaken(self) -> Unavailable:
        self.stale = True
        return Unavailable(f"the snapshot of {self._store.log} must be read again; try again")
