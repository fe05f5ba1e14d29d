"""Carries what the daimon makes of a golem to its lessons and its testament."""

from bardo.link import Link
from bardo_contracts.daimon import Mood, ReadArc, ReadMood
from bardo_contracts.knowledge import MAX_ANNOTATIONS, Lesson
from bardo_contracts.senescence import ListVitals
from bardo_contracts.succession import Birth
from bardo_contracts.thanatopsis import Testament


def read_mood(link: Link, golem: str) -> Mood:
    """A golem that is short of vitality is spared all but the first line of context."""
    link.settle(golem, through="daimon")
    phase = link.send(ListVitals(), golem).golems[golem].clock.phase
    return link.send(ReadMood(brief=phase not in ("thriving", "stable")), golem)


def tagged(lesson: Lesson, mood: Mood) -> Lesson:
    """A lesson that names its own emotion keeps it."""
    levels = {name: round(getattr(mood, name), 2) for name in ("pleasure", "arousal", "dominance")}
    annotations = {"emotion": mood.emotion} | levels | lesson.annotations
    if "emotion" in lesson.annotations or len(annotations) > MAX_ANNOTATIONS:
        return lesson
    return lesson.model_copy(update={"annotations": annotations})


def with_arc(link: Link, birth: Birth, testament: Testament) -> Testament:
    if not birth.settings.affect.enabled:
        return testament
    link.settle(birth.golem, through="daimon")
    arc = link.send(ReadArc(age=testament.death.age), birth.golem)
    thirds = {f"{name}_pleasure": level for name, level in arc if isinstance(level, float)}
    return testament.model_copy(update={"annotations": testament.annotations | {"arc": arc.narrative} | thirds})
