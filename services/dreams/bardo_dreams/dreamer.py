"""What is kept of one golem, and its fold."""

from typing import Any

from pydantic import Field

from bardo_contracts.base import Event, Model
from bardo_contracts.dreams import (
    Bequeathed,
    Directed,
    DreamerBorn,
    DreamsRestated,
    DreamsRewound,
    DreamsSwitched,
    HeirNamed,
    Hypothesis,
    Legacy,
    LessonsSeen,
    Mind,
    Pattern,
    Question,
    Slept,
    Stretch,
    Taught,
    TicksNoted,
)
from bardo_contracts.runtime import Header
from bardo_contracts.senescence import Stage
from bardo_dreams import stretches

FOLDED = (DreamerBorn, DreamsSwitched, HeirNamed, Bequeathed, LessonsSeen, Directed, TicksNoted, Slept, Taught)
FOLDED_IN_CORRECTIONS = (DreamsRewound, DreamsRestated)
STANDING = ("open", "confirmed")
_MOST_IDS = 64
_SHORTEST_DAY_TICKS, _LONGEST_DAY_TICKS = 50, 1_000
_HASTE_IN_WARNING = 4


class Dreamer(Model):
    """An heir can be heard of before its predecessor's birth, which is in another log."""

    born: DreamerBorn | None = None
    enabled: bool = False
    mind: Mind = Field(default_factory=Mind)
    rewound: bool = False
    questions: list[Question] = []
    legacy: Legacy | None = None
    heirs: list[str] = []
    standing: dict[str, int] = {}
    """The confirmed lessons that were sent to its Grimoire, each with the age of its latest confirmation."""
    held: list[str] = []
    """The latest lessons from dreams that are known to have reached its Grimoire."""
    withdrawn: list[str] = []


def evolve(dreamer: Dreamer | None, event: Event, header: Header | None = None) -> Dreamer:
    dreamer = dreamer or Dreamer()
    changes: dict[str, Any] = {}
    match event:
        case DreamerBorn(enabled=enabled):
            changes = {"born": event, "enabled": enabled}
        case DreamsSwitched(enabled=enabled):
            changes = {"enabled": enabled}
        case HeirNamed(heir=heir):
            changes = {"heirs": [*dreamer.heirs, heir]}
        case Bequeathed(legacy=legacy, questions=questions):
            changes = {"legacy": legacy, "questions": questions}
        case LessonsSeen(held=held, questions=questions):
            changes = {"held": _latest(dreamer.held, held), "questions": dreamer.questions + questions}
        case Directed(age=age, stage=stage):
            waiting = dreamer.mind.turns if dreamer.enabled and age > dreamer.mind.age else []
            changes = {"mind": dreamer.mind.model_copy(update={"turns": [*waiting, (age, stage)]})}
        case TicksNoted(stretch=stretch, age=age, turn=turn):
            changes = {"mind": noted(dreamer.mind, stretch, age, turn)}
        case Slept(mind=mind):
            changes = {"mind": mind}
        case Taught(standing=standing, retracted=retracted):
            withdrawn = [name for name in _latest(dreamer.withdrawn, retracted) if name not in standing]
            changes = {"standing": standing, "withdrawn": withdrawn}
        case DreamsRewound(mind=mind):
            changes = {"mind": mind, "rewound": True}
        case DreamsRestated():
            changes = {"rewound": False}
    return dreamer.model_copy(update=changes)


def _latest(earlier: list[str], later: list[str]) -> list[str]:
    return [*(name for name in earlier if name not in later), *later][-_MOST_IDS:]


def noted(mind: Mind, stretch: Stretch, age: int, turn: tuple[int, Stage]) -> Mind:
    awake = len(stretch.losses) + mind.awake * (stretch.measure == mind.recent.measure)
    changes = {"recent": stretches.joined(mind.recent, stretch), "awake": awake, "age": age, "turns": [turn]}
    return mind.model_copy(update=changes)


def ticks_to_dream(mind: Mind, stage: Stage) -> int:
    """The young dream often, and so do those in warning. The cost for each tick falls as a life goes on."""
    day = min(_LONGEST_DAY_TICKS, (mind.age - mind.awake) // 10) // (_HASTE_IN_WARNING if stage == "warning" else 1)
    return max(1, max(_SHORTEST_DAY_TICKS, day) - mind.awake)


def same(one: Pattern, other: Pattern) -> bool:
    return (one.direction, one.where, one.measure) == (other.direction, other.where, other.measure)


def with_questions(hypothesis: Hypothesis, questions: list[Question]) -> Hypothesis:
    """An inherited hypothesis as it stands after any corrections to the life that it came from."""
    if hypothesis.question is None or not (asked := (question := questions[hypothesis.question]).hypothesis):
        return hypothesis
    if not question.withdrawn:
        return hypothesis.model_copy(update={"found": asked.found})
    status = "withdrawn" if hypothesis.status == "open" else hypothesis.status
    return hypothesis.model_copy(update={"found": None, "status": status})


def hypotheses(dreamer: Dreamer) -> list[Hypothesis]:
    """With the inherited ones that its next dream will take up."""
    own = [with_questions(it, dreamer.questions) for it in dreamer.mind.hypotheses]
    waiting = (it for i, it in enumerate(dreamer.questions) if i not in dreamer.mind.taken and not it.withdrawn)
    return [*own, *(it.hypothesis for it in waiting if it.hypothesis)]
