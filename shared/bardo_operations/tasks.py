"""Settles what the new golems of a log are trying to do, before they are born."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from bardo_contracts.errors import Refused
from bardo_contracts.objectives import MEASURABLE, Objective
from bardo_contracts.settings import FitnessSettings, Settings
from bardo_contracts.succession import Birth, Registration
from bardo_contracts.tasks import SETTLED_AFTER, Task, are_probabilities, happened, inferred
from bardo_contracts.values import quoted
from bardo_files.chunks import listed
from bardo_files.numbers import PLAIN, as_share, is_number
from bardo_files.predictions import LoggedGolem, PredictionLog, Sample
from bardo_succession.births import judge_for

_SAMPLE = 1_000
_LEAST_TO_MEET = 20


class Purpose(NamedTuple):
    task: Task | None
    """None if the log has too few outcomes to tell, so that the judge infers it when they have come."""
    positive: str | None = None
    exactly: bool | None = None
    """True for numbers that the owner has named, which the judge must not take for probabilities."""


def settle(
    log: PredictionLog, known: Mapping[str, Registration], wanted: Task | None, settings: Mapping[str, Any]
) -> dict[str, Purpose]:
    """Each golem's purpose. It also corrects the kinds in the `log`, and says so in its reading and its notes."""
    by_age = sorted(known.values(), key=lambda it: it.birth.generation)
    latest = {it.birth.lineage: (it.settings, _declared(it.birth)) for it in by_age}
    purposes, notes = dict[str, Purpose](), dict[str, list[str]]()
    defaults = Settings().changed(settings)
    for place, golem in enumerate(log.golems):
        if golem.id in known:
            birth = known[golem.id].birth
            purposes[golem.id] = _declared(birth) if birth.judge == "standard" else Purpose(birth.kind)
            if birth.task == "probabilities":
                log.take_as_probabilities(golem)
            if wanted not in (None, birth.task or birth.kind):
                notes.setdefault("--kind applies only to golems born now", []).append(golem.id)
            continue
        kept, before = latest[golem.lineage] if golem.version and golem.lineage in latest else (None, Purpose(None))
        chosen = kept.changed(settings) if kept else defaults
        if not golem.dimensions or wanted in ("labels", "numbers") or (not wanted and judge_for(chosen) == "classic"):
            purpose = Purpose(golem.kind, exactly=wanted == "numbers" or None)
        else:
            sample = log.sample(golem, _SAMPLE)
            if wanted or _look_like_probabilities(sample, before):
                purpose = _of_probabilities(log, golem, sample, chosen.fitness.positive, insist=bool(wanted))
            else:
                purpose = Purpose(_task(sample, golem.kind, before.task, chosen.fitness))
            if note := _note(sample, purpose):
                notes.setdefault(note, []).append(golem.id)
            numeric = purpose.task in ("numbers", "probabilities") and not purpose.positive
            log.golems[place] = replace(golem, kind="numbers" if numeric else "labels")
        purposes[golem.id] = purpose
        latest[golem.lineage] = chosen, purpose
    for golem in log.golems if wanted != "labels" else ():
        of_chances = purposes[golem.id].task == "probabilities" or purposes[golem.id].positive
        if golem.kind == "labels" and not of_chances and (note := _labels_apart(log, golem)):
            notes.setdefault(note, []).append(golem.id)
    log.reading["kind"] = ", ".join(sorted({purposes[golem.id].task or golem.kind for golem in log.golems}))
    log.notes += [f"{listed(golems, 3)}: {note}" for note, golems in notes.items()]
    return purposes


def _labels_apart(log: PredictionLog, golem: LoggedGolem) -> str | None:
    """A golem that is often wrong still names the right classes. One that never does is spelling them otherwise.

    That is refused. With only one label on a side it may just be wrong, and gets a note.
    """
    for dimension in golem.dimensions if golem.rows >= _LEAST_TO_MEET else ():
        predicted = actual = set[str]()
        for predicted, actual in log.labels(golem, dimension):
            if not predicted.isdisjoint(actual) or len(predicted) > _SAMPLE:
                break
        if not predicted.isdisjoint(actual) or not (predicted and actual):
            continue
        # Whole numbers with too few outcomes to tell their kind may be amounts, which need not meet.
        if all(map(is_number, predicted | actual)) and min(len(predicted), len(actual)) > 5:
            continue
        if any(len(pairs) >= _LEAST_TO_MEET for pairs in log.sample(golem, _LEAST_TO_MEET).pairs):
            if min(len(predicted), len(actual)) == 1:
                return "no predicted label is ever an outcome; if they are only spelled otherwise, pass --label FROM=TO"
            raise Refused(
                f"golem {quoted(golem.id)} predicts {listed(sorted(predicted))}, but its outcomes are "
                f"{listed(sorted(actual))}, so every prediction would be wrong. Say which is which with "
                f"--label FROM=TO, as in --label {quoted(f'{min(predicted)}={min(actual)}')}, "
                "or pass --kind labels to score them as they are"
            )
    return None


def _declared(birth: Birth) -> Purpose:
    task = birth.task or (None if birth.kind == "labels" else birth.kind)
    return Purpose(task, birth.settings.fitness.positive, birth.task == "numbers" or None)


def _outcomes(sample: Sample) -> set[str]:
    return {actual for pairs in sample.pairs for _, actual in pairs}


def _look_like_probabilities(sample: Sample, before: Purpose) -> bool:
    """A few predictions that are none do not make the rest labels. They are bad values."""
    shares = {guess: float(share) for guess in set(sample.guesses) if (share := as_share(guess))}
    mostly = sum(map(shares.__contains__, sample.guesses)) > 0.9 * len(sample.guesses)
    if not (mostly and are_probabilities([*shares.values()])):
        return False
    outcomes = _outcomes(sample)
    worded = not any(map(is_number, outcomes))
    return bool(before.positive) or worded or all(happened(outcome) is not None for outcome in outcomes)


def _of_probabilities(
    log: PredictionLog, golem: LoggedGolem, sample: Sample, positive: str | None, *, insist: bool
) -> Purpose:
    try:
        log.take_as_probabilities(golem)
    except Refused:
        if golem.kind == "numbers" and not insist:
            return Purpose("numbers")
        raise
    outcomes = _outcomes(sample)
    if positive or not (outcomes or insist):
        return Purpose("probabilities" if positive else None, positive)
    if any(happened(outcome) is None for outcome in outcomes):
        raise Refused(
            f"golem {quoted(golem.id)} predicts probabilities, and its outcomes are {listed(sorted(outcomes), 5)}. "
            "Name the one that they are the probability of with --set fitness.positive=LABEL, or pass another --kind"
        )
    return Purpose("probabilities", None if sample.numeric else "1")


def _task(sample: Sample, read_as: Task, before: Task | None, settings: FitnessSettings) -> Task | None:
    """Labels or numbers. Whole numbers may be either, and then what the owner measures decides before the values."""
    if sample.fractions or not sample.numeric:
        return read_as
    stated = {MEASURABLE[Objective.parse(text).measure].tasks[0] for text in settings.objectives or ()}
    for hint in (*sorted(stated), before):
        if hint in ("labels", "numbers"):
            return hint
    if {inferred(pairs) for pairs in sample.pairs} == {"numbers"}:
        return "numbers"
    enough = any(len(pairs) >= SETTLED_AFTER for pairs in sample.pairs)
    return "labels" if enough else "numbers" if read_as == "numbers" else None


def _note(sample: Sample, purpose: Purpose) -> str | None:
    if purpose.task == "probabilities":
        event, outcomes = purpose.positive or "1", _outcomes(sample)
        if len(outcomes) > 1 and not any(happened(outcome, purpose.positive) for outcome in outcomes):
            return f"none of the first outcomes is {quoted(event)}; they are {listed(sorted(outcomes), 5)}"
        return f"predictions are taken as the probability of {quoted(event)}; --kind sets another kind"
    if sample.fractions or not any(map(PLAIN.fullmatch, set(sample.guesses))):
        return None
    if not sample.numeric:
        stray = "the values look like amounts, but are compared as labels because some are not numbers"
        numeric = [[pair for pair in pairs if all(map(PLAIN.fullmatch, pair))] for pairs in sample.pairs]
        amounts = {inferred(pairs) for pairs in numeric} == {"numbers"}
        return f"{stray}; --kind numbers names those rows" if amounts and purpose.task == "labels" else None
    if purpose.task == "numbers":
        return "whole numbers are taken as amounts; if they are ids of classes, pass --kind labels"
    if purpose.task == "labels" and len(_outcomes(sample)) > 2:
        return "whole numbers are taken as classes; if they are amounts, pass --kind numbers"
    return None
