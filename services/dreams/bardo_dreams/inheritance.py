"""Hands a journal and its hypotheses to heirs, and picks out of a loadout what dreams can test."""

from collections import ChainMap
from collections.abc import Iterator, Mapping

from bardo_contracts.base import Event
from bardo_contracts.dreams import (
    DOMAIN,
    Bequeathed,
    DreamerBorn,
    HeirNamed,
    Hypothesis,
    Legacy,
    LessonsSeen,
    Pattern,
    Question,
)
from bardo_contracts.intake import StudyFields
from bardo_contracts.knowledge import Offer
from bardo_contracts.succession import Birth
from bardo_dreams import teaching, words
from bardo_dreams.dreamer import STANDING, Dreamer, evolve, hypotheses, same

_MOST_BEQUEATHED, _MOST_IN_WORDS, _MOST_QUESTIONS = 16, 16, 48
_LONGEST_QUESTION_CHARS = 500
_PASSED_ON = (*Pattern.model_fields, "prompted_by", "lesson", "emotion", "arousal", "charge")


def begin(states: Mapping[str, Dreamer], birth: Birth) -> Iterator[Event]:
    born = DreamerBorn(
        golem=birth.golem,
        origin=birth.origin(),
        kind=birth.kind,
        dimensions=[dimension.name for dimension in birth.dimensions],
        enabled=birth.settings.knowledge.dreams is not False,
        inheritance=birth.settings.library.inheritance,
        excluded=birth.equip.exclude if birth.equip else [],
    )
    yield born
    if birth.predecessor and birth.equip and born.enabled:
        yield HeirNamed(golem=birth.predecessor, heir=birth.golem)
        heir = evolve(states.get(birth.golem), born)
        yield from _bequest(states.get(birth.predecessor) or Dreamer(), birth.predecessor, heir, birth.golem)


def bequeath(states: Mapping[str, Dreamer], golem: str, now: Dreamer) -> Iterator[Event]:
    """Brings a golem's heirs, and theirs, up to date with it as it `now` is."""
    changed, waiting = {golem: now}, [golem]
    known = ChainMap(changed, states)  # type: ignore[arg-type]
    while waiting:
        giver = waiting.pop()
        for name in known[giver].heirs:
            for event in _bequest(known[giver], giver, known[name], name):
                yield event
                changed[name] = evolve(known[name], event)
            waiting += [name] if name in changed else []


def _bequest(giver: Dreamer, giver_name: str, heir: Dreamer, name: str) -> Iterator[Event]:
    assert heir.born
    standing = [it for it in hypotheses(giver) if it.status in STANDING]
    standing = [it for it in standing if not (it.lesson and (it.lesson.erased or it.lesson.id in heir.born.excluded))]
    # Lessons go first, and then what stirred it most when it was found.
    standing.sort(key=lambda it: (it.status != "confirmed", -it.arousal))
    left = [_as_question(it, giver_name) for it in standing]
    questions = [_updated(question, left, giver_name) for question in heir.questions]
    new = [it for it in left[:_MOST_BEQUEATHED] if not _asks(questions, it)]
    questions = [*questions, *(Question(hypothesis=it) for it in new)][:_MOST_QUESTIONS]
    stirring = max(standing, key=lambda it: it.charge, default=None)
    legacy = Legacy(
        golem=giver_name,
        journal=giver.mind.journal,
        emotion=stirring.emotion if stirring else "calm",
        charge=stirring.charge if stirring else 0.0,
        withdrawn=giver.withdrawn,
    )
    if (legacy, questions) == (heir.legacy, heir.questions) or not (
        heir.legacy or standing or legacy.journal or legacy.withdrawn
    ):
        return
    yield (bequeathed := Bequeathed(golem=name, legacy=legacy, questions=questions))
    # Dreams may run after a death, when the Grimoire is sealed. Those lessons are in no testament, so they go here.
    late = [it.lesson for it in standing if it.status == "confirmed" and it.lesson and it.lesson.id not in giver.held]
    offers = [
        Offer(
            entry=lesson.model_copy(update={"confidence": lesson.confidence * heir.born.inheritance}),
            channel="death_testament",
            provenance="predecessor",
        )
        for lesson in late
        if lesson.id not in heir.held
    ]
    yield from teaching.teach(evolve(heir, bequeathed), name, offers)


def _as_question(it: Hypothesis, giver: str) -> Hypothesis:
    """Its feeling stays with it, and its test starts again."""
    found = it.since if it.status == "confirmed" else it.found
    return Hypothesis(**{name: getattr(it, name) for name in _PASSED_ON}, found=found, inherited_from=giver)


def _updated(question: Question, left: list[Hypothesis], giver: str) -> Question:
    if not ((asked := question.hypothesis) and asked.inherited_from == giver):
        return question
    now = next((it for it in left if same(it, asked)), None)
    return Question(hypothesis=now or asked.model_copy(update={"found": None}), withdrawn=now is None)


def _asks(questions: list[Question], hypothesis: Hypothesis) -> bool:
    return any(it.hypothesis and same(it.hypothesis, hypothesis) for it in questions)


def see(dreamer: Dreamer, study: StudyFields) -> Iterator[Event]:
    """Notes the lessons from dreams that a living golem was given, and the inherited ones that dreams can test."""
    held = [lesson.identity() for lesson in study.lessons if study.dreamt and lesson.domain == DOMAIN]
    questions, disowned = list(dreamer.questions), dreamer.legacy.withdrawn if dreamer.legacy else []
    for entry in (offer.entry for offer in study.offers):
        if asked := words.hypothesis_in(entry):
            held.append(entry.id)
            questions += [] if _asks(questions, asked) or entry.id in disowned else [Question(hypothesis=asked)]
        elif entry.category in ("warning", "hypothesis") and entry.scope != "subject":
            in_words = [it.entry for it in questions if it.entry]
            room = len(in_words) < _MOST_IN_WORDS and len(entry.content) <= _LONGEST_QUESTION_CHARS
            questions += [Question(entry=entry.id, text=entry.content)] if room and entry.id not in in_words else []
    if (new := questions[len(dreamer.questions) : _MOST_QUESTIONS]) or held:
        yield (seen := LessonsSeen(golem=study.golem, held=held, questions=new))
        yield from teaching.teach(evolve(dreamer, seen), study.golem)
