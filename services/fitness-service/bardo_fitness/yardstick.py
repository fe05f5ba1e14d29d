"""Measures the difference between two answers in one dimension, from -1 to 1, on the golem's own scale."""

from dataclasses import dataclass, field
from typing import Any

_CALIBRATION_TICKS = 100
_FADING = 0.999
_MAX_CLASSES = 1_000
_COMMON_FROM = 10


@dataclass(slots=True)
class Yardstick:
    """What one dimension's differences are measured against. It depends on no understudy's success."""

    largest: float = 0.0
    seen: int = 0
    classes: dict[str, int] = field(default_factory=dict)

    def scaled(self, differences: dict[str, float]) -> dict[str, float]:
        """Amounts have no bound, so the largest of late is the unit: cutting it off would hide rare disasters."""
        if size := max(map(abs, differences.values()), default=0.0):
            self.seen, self.largest = self.seen + 1, max(size, _FADING * self.largest)
        ready = self.seen > _CALIBRATION_TICKS
        return {name: difference / self.largest if ready else 0.0 for name, difference in differences.items()}

    def rarity(self, label: str) -> float:
        """On the balanced scale, a class counts as much in all as the rarest one does."""
        if label in self.classes or len(self.classes) < _MAX_CLASSES:
            self.classes[label] = self.classes.get(label, 0) + 1
        if len(self.classes) < 2 or max(self.classes.values()) < _COMMON_FROM:
            return 0.0
        return min(self.classes.values()) / self.classes.get(label, max(self.classes.values()))

    def gaps(self, scale: str, own: Any, outcome: Any, theirs: dict[str, Any]) -> dict[str, float]:
        if scale in ("error", "r2"):
            if own in (None, ""):
                return {name: float(guess != "") for name, guess in theirs.items()}
            given = {name: guess for name, guess in theirs.items() if guess != ""}
            squares = {name: (own - outcome) ** 2 - (guess - outcome) ** 2 for name, guess in given.items()}
            return dict.fromkeys(theirs, -1.0) | self.scaled(squares)
        weight = self.rarity(outcome) if scale == "balanced" else 1.0
        return {name: weight * ((guess == outcome) - (own == outcome)) for name, guess in theirs.items()}
