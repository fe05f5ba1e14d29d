"""Settles what the new golems of a log are trying to do, before they are born."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from bardo_contracts.errors import Refused
from bardo_contracts.objectives import MEASURABLE, Objective
from bardo_contracts.settings import FitnessSettings, Settings
from bardo_contracts.succession import Birth, Registration
from bardo_contracts.tasks import SETTLED_AFTER, Task, are_probabilities, happened, inferred, number
from bardo_contracts.values import quoted
from bardo_files.chunks import listed
from bardo_files.kinds import fractions_as_labels
from bardo_files.predictions import PredictionLog, Sample
from bardo_succession.births import judge_for

_SAMPLE = 1_000


class Purpose(NamedTuple):
    task: Task | None
    """None if the log has too few outcomes to tell, so that the judge infers it when they have come."""
    positive: str | None = None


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
            purposes[golem.id] = _declared(birth)
            if wanted not in (None, birth.task or birth.kind):
                notes.setdefault("--kind applies only to golems born now", []).append(golem.id)
            continue
        kept, before = latest[golem.lineage] if golem.version and golem.lineage in latest else (None, Purpose(None))
        chosen = kept.changed(settings) if kept else defaults
        if not golem.dimensions or wanted in ("labels", "numbers") or (not wanted and judge_for(chosen) == "classic"):
            purpose = Purpose(golem.kind)
        else:
            sample = log.sample(golem, _SAMPLE)
            try:
                if wanted or _look_like_probabilities(sample, before):
                    purpose = _of_probabilities(sample, chosen.fitness.positive, insist=bool(wanted))
                else:
                    purpose = Purpose(_task(sample, golem.kind, before.task, chosen.fitness))
            except Refused as error:
                raise Refused(f"golem {quoted(golem.id)}: {error}") from None
            if purpose.task == "probabilities":
                log.notes = [note for note in log.notes if not note.startswith(fractions_as_labels(golem.id))]
            if note := _note(sample, purpose):
                notes.setdefault(note, []).append(golem.id)
            numeric = purpose.task in ("numbers", "probabilities") and not purpose.positive
            log.golems[place] = replace(golem, kind="numbers" if numeric else "labels")
        purposes[golem.id] = purpose
        latest[golem.lineage] = chosen, purpose
    log.reading["kind"] = ", ".join(sorted({purposes[golem.id].task or golem.kind for golem in log.golems}))
    log.notes += [f"{listed(golems, 3)}: {note}" for note, golems in notes.items()]
    return purposes


def _declared(birth: Birth) -> Purpose:
    return Purpose(birth.task or (None if birth.kind == "labels" else birth.kind), birth.settings.fitness.positive)


def _numbers(cells: list[str]) -> list[float]:
    """All of them as numbers, or else none."""
    numbers = (
        [found for cell in cells if (found := number(cell)) is not None]
        if cells and number(cells[0]) is not None
        else []
    )
    return numbers if len(numbers) == len(cells) else []


def _outcomes(sample: Sample) -> set[str]:
    return {actual for pairs in sample.pairs for _, actual in pairs}


def _look_like_probabilities(sample: Sample, before: Purpose) -> bool:
    if not are_probabilities(_numbers(sample.guesses)):
        return False
    outcomes = _outcomes(sample)
    worded = all(number(outcome) is None for outcome in outcomes)
    return bool(before.positive) or worded or all(happened(outcome) is not None for outcome in outcomes)


def _of_probabilities(sample: Sample, positive: str | None, *, insist: bool) -> Purpose:
    for guess in sample.guesses:
        if (chance := number(guess)) is None or not 0 <= chance <= 1:
            raise Refused(f"the prediction {quoted(guess)} is not a probability from 0 to 1; write 80% or 0.8, not 80")
    outcomes = _outcomes(sample)
    if positive or not (outcomes or insist):
        return Purpose("probabilities" if positive else None, positive)
    if any(happened(outcome) is None for outcome in outcomes):
        raise Refused(
            f"it predicts probabilities, and its outcomes are {listed(sorted(outcomes), 5)}. Name the one that they "
            "are the probability of with --set fitness.positive=LABEL, or pass another --kind"
        )
    return Purpose("probabilities", "yes" if outcomes & {"yes", "no"} else None if sample.numeric else "1")


def _task(sample: Sample, read_as: Task, before: Task | None, settings: FitnessSettings) -> Task | None:
    """Labels or numbers. Whole numbers may be either, and then what the owner measures decides before the values."""
    if sample.fractions or not sample.numeric:
        return read_as
    stated = {MEASURABLE[Objective.parse(text).measure].tasks[0] for text in settings.objectives or ()}
    for hint in (*sorted(stated), before):
        if hint in ("labels", "numbers"):
            return hint
    if _are_amounts(sample):
        return "numbers"
    enough = any(len(pairs) >= SETTLED_AFTER for pairs in sample.pairs)
    return "labels" if enough else "numbers" if read_as == "numbers" else None


def _are_amounts(sample: Sample) -> bool:
    return bool(_numbers(sample.guesses)) and {inferred(pairs) for pairs in sample.pairs} == {"numbers"}


def _note(sample: Sample, purpose: Purpose) -> str | None:
    if purpose.task == "probabilities":
        event, outcomes = purpose.positive or "1", _outcomes(sample)
        if len(outcomes) > 1 and not any(happened(outcome, purpose.positive) for outcome in outcomes):
            return f"none of the first outcomes is {quoted(event)}; they are {listed(sorted(outcomes), 5)}"
        return f"predictions are taken as the probability of {quoted(event)}; --kind sets another kind"
    if sample.fractions:
        return None
    if not sample.numeric:
        stray = "the values look like amounts, but are compared as labels because some, such as n/a, are not numbers"
        numeric = [[pair for pair in pairs if _numbers([*pair])] for pairs in sample.pairs]
        amounts = {inferred(pairs) for pairs in numeric} == {"numbers"}
        return f"{stray}; --kind numbers names those rows" if amounts and purpose.task == "labels" else None
    if purpose.task == "numbers":
        return "whole numbers are taken as amounts; if they are ids of classes, pass --kind labels"
    if purpose.task == "labels" and len(_outcomes(sample)) > 2:
        return "whole numbers are taken as classes; if they are amounts, pass --kind numbers"
    return None
