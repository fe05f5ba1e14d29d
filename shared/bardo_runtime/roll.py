"""The list of further services that one store keeps for a fleet. It is no part of the history."""

from bardo_contracts.base import Done
from bardo_contracts.runtime import Enrol
from bardo_runtime.store import Note, Store

_NOTE = "roll/"
_PARTITIONED = b"partitioned"


def read(store: Store) -> dict[str, bool]:
    return {name: note.body == _PARTITIONED for name, note in sorted(store.notes(_NOTE).items())}


def enter(store: Store, request: Enrol) -> Done:
    news = request.services.items() - read(store).items()
    store.put_notes({_NOTE + name: Note(0, _PARTITIONED * partitioned) for name, partitioned in news})
    return Done(changed=bool(news))
