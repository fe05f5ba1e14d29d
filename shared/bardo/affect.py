"""Carries what the daimon makes of a golem to its lessons."""

from bardo.link import Link
from bardo_contracts.daimon import Mood, ReadMood
from bardo_contracts.knowledge import MAX_ANNOTATIONS, Lesson
from bardo_contracts.senescence import ListVitals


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
