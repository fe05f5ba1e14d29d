"""Says which waypoints retention must keep. Every service that saves its state at them applies this one rule."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from bardo_contracts.base import Event
from bardo_contracts.corrections import (
    CitationsRewound,
    ClocksRewound,
    ClocksSaved,
    LifeRewound,
    Saved,
    ScoringRewound,
    ScoringSaved,
    TalliesSaved,
    WaypointPassed,
)
from bardo_contracts.dreams import DreamsRewound, DreamsSaved
from bardo_runtime import Record
from bardo_runtime.service import Tag

_SAVES = (WaypointPassed, ScoringSaved, ClocksSaved, TalliesSaved, DreamsSaved)
_REWINDS = (LifeRewound, ScoringRewound, ClocksRewound, CitationsRewound, DreamsRewound)
_TYPES = {model.TYPE for model in (*_SAVES, *_REWINDS)}


class WaypointSieve:
    """It keeps a golem's last old waypoint, for corrections to come, and those that newer ones have gone back to."""

    def __init__(self) -> None:
        self.tags: set[Tag] = set()
        self.last: dict[str, int] = {}
        self.rewound: dict[str, int] = {}
        """These two give a waypoint's `seq` by golem."""
        self._old: dict[int, tuple[str, int]] = {}

    def see(self, record: Record, *, old: bool) -> None:
        golem = record.key
        match record.event if record.type in _TYPES else None:
            case WaypointPassed(waypoint=waypoint) | Saved(waypoint=waypoint) if old:
                self._old[record.position] = golem, waypoint.seq
                self.last[golem] = max(waypoint.seq, self.last.get(golem, 0))
            case (
                LifeRewound(to=to)
                | ScoringRewound(to=to)
                | ClocksRewound(to=to)
                | CitationsRewound(waypoint=to)
                | DreamsRewound(to=to)
            ):
                if not old:
                    self.rewound[golem] = min(to.seq, self.rewound.get(golem, to.seq))

    def close(self, read: Collection[int], states: Mapping[str, Any]) -> tuple[set[int], Sequence[Event]]:
        earliest = {golem: min(seq, self.rewound.get(golem, seq)) for golem, seq in self.last.items()}
        return {*read, *(position for position, (golem, seq) in self._old.items() if seq >= earliest[golem])}, ()
