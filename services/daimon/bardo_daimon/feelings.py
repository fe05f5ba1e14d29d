"""Turns scored ticks and studies into mood, one at a time, so that only siblings make it depend on timing."""

import hashlib
from collections.abc import Callable, Iterator
from functools import cache
from math import hypot
from zlib import crc32

from bardo_contracts.base import Event, LifeEvent
from bardo_contracts.daimon import Episode, Felt, Heart, Pad, Trigger, WentFlat
from bardo_contracts.fitness import TicksScored
from bardo_contracts.intake import StudyFields
from bardo_contracts.knowledge import Evidence
from bardo_contracts.playbook import one_line
from bardo_daimon import appraisal
from bardo_daimon.appraisal import APPRAISALS, NEUTRAL
from bardo_daimon.psyche import Psyche, Siblings, feeling
from bardo_runtime.service import History

STRETCH_TICKS = 50
_SETTLE_EVERY_TICKS = 10
_WANDER_ONE_IN = 200
_MEMORY_INTENSITY = 0.5
_FADING = 0.8
_FLAT_SENSITIVITY = 1.5
_STIRRING_AROUSAL = 0.3
_EPISODES = 8
_MOURNED_AT_ONCE = 3
_STIRRING: dict[Trigger, str] = {"heavy_loss": "a heavy loss", "regime_shift": "a change of regime"}


def tags(felt: Felt) -> list[str]:
    return [*felt.evidence, felt.golem] if felt.pleasures else felt.evidence


def of_ticks(
    psyche: Psyche, scored: TicksScored, siblings: Callable[[], Siblings], fading: float = _FADING
) -> Iterator[Event]:
    """`fading` is the share of an episode's charge that is left each time it has come to mind."""
    mind, siblings = _Mind(psyche, scored.golem), cache(siblings)
    for i, edge in enumerate(scored.edges(len(scored.tick))):
        mind.tick(list(mind.triggers(scored, i, edge)), fading)
        if mind.age % STRETCH_TICKS == 0:
            yield from mind.take_stock(siblings())
    yield mind.felt(scored, [])


def of_study(psyche: Psyche | None, study: StudyFields, history: History) -> Iterator[Event]:
    """However many verdicts come at once, each kind is felt once, by its share of them."""
    if not (psyche and psyche.attuned):
        return
    mind = _Mind(psyche, study.golem)
    pieces = {digest(study.golem, one): one.verdict for one in reversed(study.evidence)}
    for earlier in history(pieces) if pieces else ():
        for piece in earlier.evidence if isinstance(earlier, Felt) else ():
            pieces.pop(piece, None)
    verdicts = list(pieces.values())
    for verdict in sorted(set(verdicts)):
        mind.feel(verdict, APPRAISALS[verdict], verdicts.count(verdict) / len(verdicts))
    for lesson in study.lessons:
        if lesson.category == "episode" and mind.mood[1] >= _STIRRING_AROUSAL:
            mind.keep(one_line(lesson.content, 80), mind.mood)
    if pieces or mind.episodes != psyche.episodes:
        yield mind.felt(study, sorted(pieces))


def digest(golem: str, evidence: Evidence) -> str:
    """It starts with a tab, which no golem's id can."""
    return "\t" + hashlib.sha256(ascii((golem, evidence.entry, evidence.source)).encode()).hexdigest()[:16]


class _Mind:
    def __init__(self, psyche: Psyche, golem: str) -> None:
        self._psyche, self._attuned, heart = feeling(psyche, golem)
        self.age, self.mood, self.latest = heart.age, heart.mood, heart.latest
        self.regime, self.balance, self.mourned = heart.regime, heart.balance, heart.mourned
        self.emotions, self.pleasure_sum = heart.emotions, heart.pleasure_sum
        self.entropy_bits, self.flat = heart.entropy_bits, heart.flat
        self.highlights, self.remembered = dict(heart.highlights), heart.remembered
        self.episodes, self._pleasures = psyche.episodes, list[float]()

    def triggers(self, scored: TicksScored, i: int, edge: float) -> Iterator[tuple[Trigger, float]]:
        """A golem that does not trade profits by doing better than the naive forecaster."""
        if scored.regime and (regime := scored.regime[i]):
            if self.regime not in (None, regime):
                yield "regime_shift", 1.0
            self.regime = regime
        if scored.pnl and (pnl := scored.pnl[i]):
            heavy = self.balance is not None and -pnl > appraisal.HEAVY_LOSS_SHARE * self.balance
            yield "profit" if pnl > 0 else "heavy_loss" if heavy else "loss", 1.0
        elif not scored.pnl:
            if edge:
                yield "profit" if edge > 0 else "loss", abs(edge)
            if (scored.naive and scored.accuracy[i] < 1) or not scored.accuracy[i]:
                yield "miss", 1 - scored.accuracy[i]
        if scored.balance and scored.balance[i] is not None:
            self.balance = scored.balance[i]

    def tick(self, triggers: list[tuple[Trigger, float]], fading: float) -> None:
        self.age += 1
        felt = [self.feel(trigger, APPRAISALS[trigger], intensity) for trigger, intensity in triggers]
        self.latest = max(felt, key=lambda pad: hypot(*pad), default=NEUTRAL)
        self.emotions += str(appraisal.EMOTIONS.index(appraisal.emotion(self.latest)))
        roll = crc32(f"{self._attuned.whim} {self.age}".encode())
        if self.episodes and roll % _WANDER_ONE_IN == 0:
            episode = self.episodes[roll // _WANDER_ONE_IN % len(self.episodes)]
            self.remembered = episode.text
            self.feel("memory", appraisal.towards(episode.pad, self.mood, _MEMORY_INTENSITY), 1.0)
            faded = Episode(text=episode.text, pad=appraisal.scaled(episode.pad, fading))
            self.episodes = [faded if it is episode else it for it in self.episodes]
        if self.age % _SETTLE_EVERY_TICKS == 0:
            self.mood = appraisal.towards(self.mood, self._attuned.settings.personality())
        self.pleasure_sum += self.mood[0]

    def feel(self, trigger: Trigger, pad: Pad, intensity: float) -> Pad:
        pad = appraisal.scaled(pad, intensity * (_FLAT_SENSITIVITY if self.flat else 1))
        self.mood, self.highlights[trigger] = appraisal.towards(self.mood, pad), self.age
        if trigger in _STIRRING:
            self.keep(f"{_STIRRING[trigger]} at age {self.age:,}", pad)
        return pad

    def keep(self, text: str, pad: Pad) -> None:
        if all(episode.text != text for episode in self.episodes):
            self.episodes = [*self.episodes, Episode(text=text, pad=pad)][-_EPISODES:]

    def take_stock(self, siblings: Siblings) -> Iterator[WentFlat]:
        settings, was_flat = self._attuned.settings, self.flat
        self.entropy_bits = appraisal.entropy_bits(self.emotions)
        self.flat = self.entropy_bits < settings.entropy_bits
        self._pleasures.append(self.pleasure_sum / len(self.emotions))
        self.emotions, self.pleasure_sum = "", 0.0
        if self.flat and not was_flat:
            yield WentFlat(golem=self._attuned.golem, age=self.age, entropy_bits=self.entropy_bits)
        for _ in range(min(_MOURNED_AT_ONCE, siblings.dead - self.mourned)):
            self.feel("sibling_death", APPRAISALS["sibling_death"], 1.0)
        self.mourned = siblings.dead
        if siblings.mood:
            self.mood = appraisal.caught(self.mood, siblings.mood, settings.contagion)

    def felt(self, cause: LifeEvent, evidence: list[str]) -> Felt:
        return Felt(
            **cause.place(),
            heart=Heart(**{name: getattr(self, name) for name in Heart.__pydantic_fields__}),
            episodes=None if self.episodes == self._psyche.episodes else self.episodes,
            pleasures=self._pleasures,
            evidence=evidence,
        )
