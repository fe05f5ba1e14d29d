"""The formulas of affect."""

from collections import Counter
from collections.abc import Sequence
from math import dist, hypot, log2
from statistics import fmean
from typing import get_args

from bardo_contracts.daimon import Arc, Emotion, Narrative, Pad, Trigger

NEUTRAL: Pad = (0.0, 0.0, 0.0)
EMOTIONS: tuple[Emotion, ...] = get_args(Emotion)
APPRAISALS: dict[Trigger, Pad] = {
    "profit": (0.6, 0.3, 0.5),
    "loss": (-0.5, 0.2, -0.3),
    "heavy_loss": (-0.5, 0.7, -0.3),
    "miss": (-0.1, 0.6, -0.2),
    "regime_shift": (-0.2, 0.7, -0.3),
    "sibling_death": (-0.4, 0.3, -0.2),
    "validated": (0.3, -0.1, 0.3),
    "contradicted": (-0.3, 0.2, 0.1),
}
RATE = 0.05
HEAVY_LOSS_SHARE = 0.05
_CALM_WITHIN = 0.05
_CAUGHT_SHARE = 0.3


def scaled(pad: Pad, factor: float) -> Pad:
    pleasure, arousal, dominance = (max(-1.0, min(1.0, factor * level)) for level in pad)
    return pleasure, arousal, dominance


def towards(mood: Pad, target: Pad, rate: float = RATE) -> Pad:
    pleasure, arousal, dominance = (own + rate * (other - own) for own, other in zip(mood, target, strict=True))
    return pleasure, arousal, dominance


def emotion(pad: Pad) -> Emotion:
    """One for each corner of the cube."""
    if hypot(*pad) < _CALM_WITHIN:
        return "calm"
    return EMOTIONS[1 + 4 * (pad[0] < 0) + 2 * (pad[1] < 0) + (pad[2] < 0)]


def entropy_bits(emotions: str) -> float:
    return sum(count * log2(len(emotions) / count) for _, count in sorted(Counter(emotions).items())) / len(emotions)


def caught(mood: Pad, siblings: Pad, most: float) -> Pad:
    """A move towards the siblings' mean, by at most `most`. It cannot pass the mean, so it cannot feed a panic."""
    distance = dist(mood, siblings)
    return towards(mood, siblings, min(_CAUGHT_SHARE, most / distance)) if distance else mood


def exploration(mood: Pad, base: float) -> float:
    return min(2.0, max(0.1, base - 0.3 * mood[0] + 0.2 * mood[1]))


def arc(pleasures: Sequence[float]) -> Arc:
    if len(pleasures) < 3:
        return Arc(narrative="stable")
    count = len(pleasures)
    early, middle, late = (fmean(pleasures[count * part // 3 : count * (part + 1) // 3]) for part in range(3))
    shapes: dict[Narrative, bool] = {
        "redemptive": middle < early - 0.2 and late > middle + 0.15,
        "contaminating": middle > early + 0.2 and late < middle - 0.15,
        "progressive": late - early > 0.2,
        "tragic": late - early < -0.3,
        "stable": True,
    }
    return Arc(narrative=next(name for name, fits in shapes.items() if fits), early=early, middle=middle, late=late)
