"""How the standard judge brings an understudy's lead on one tick into the range from -1 to 1."""

from dataclasses import dataclass, field

RARE_BELOW = 0.25
"""A class is rare beside another if it has less than this share of the other's outcomes."""
_MAX_CLASSES = 1_000
_MISS_RATE = 0.1
_FADING = 0.999
_CALIBRATION_TICKS = 100
_BLOCK_TICKS, _BLOCKS, _WILD_BLOCKS = 25, 40, 2


@dataclass(slots=True)
class Costs:
    """What a wrong label costs. With two classes, of which one is rare, both count equally in all."""

    outcomes: dict[str, int] = field(default_factory=dict)
    missing: float = 0.5
    """The golem's share of misses over about ten ticks."""

    def of(self, guess: str | None, outcome: str) -> float:
        """A false alarm for a rare class costs as little as the class is rare. Any other miss costs 1."""
        if guess == outcome:
            return 0.0
        # A label that is never an outcome is nonsense, unless a second class is still to come.
        known = guess in self.outcomes or len(self.outcomes) < 2
        # No rare class excuses a golem that is wrong most of the time.
        if not guess or not known or self.missing > 0.5:
            return 1.0
        ratio = (self.outcomes.get(guess, 0) + 1) / (self.outcomes.get(outcome, 0) + 1)
        return ratio if ratio < RARE_BELOW else 1.0

    def learn(self, guess: str | None, outcome: str) -> None:
        if outcome in self.outcomes or len(self.outcomes) < _MAX_CLASSES:
            self.outcomes[outcome] = self.outcomes.get(outcome, 0) + 1
        self.missing += _MISS_RATE * ((guess != outcome) - self.missing)


@dataclass(slots=True)
class Unit:
    """The lead that counts as 1, for one understudy in one dimension, so that a wild understudy hides no other."""

    size: float = 0.0
    seen: int = 0
    peaks: list[float] = field(default_factory=list)
    """The largest difference in each of the latest blocks of ticks."""

    def of_brier(self, lead: float, own: float, guess: float) -> float:
        """The unit allows for either outcome, so a forecast of 0 gains little while a rare event has yet to happen."""
        self.size = max(_FADING * self.size, abs(own**2 - guess**2), abs((1 - own) ** 2 - (1 - guess) ** 2))
        return lead / self.size if lead else 0.0

    def of_profit(self, lead: float) -> float:
        """The largest of late is the unit, since a single disaster is real money."""
        if lead:
            self.seen, self.size = self.seen + 1, max(abs(lead), _FADING * self.size)
        return lead / self.size if self.seen > _CALIBRATION_TICKS else 0.0

    def of_error(self, lead: float) -> float:
        """A wild value, or one burst of them, is cut off at 1. Those that keep coming set the unit."""
        if not lead:
            return 0.0
        if self.seen % _BLOCK_TICKS == 0:
            if self.seen >= _CALIBRATION_TICKS:
                self.size = sorted(self.peaks)[-1 - _WILD_BLOCKS]
            self.peaks = [*self.peaks[1 - _BLOCKS :], 0.0]
        self.seen, self.peaks[-1] = self.seen + 1, max(self.peaks[-1], abs(lead))
        return max(-1.0, min(1.0, lead / self.size)) if self.size else 0.0
