"""Puts a finding into words from its parts, and into a lesson that later dreams can read back."""

from contextlib import suppress

from pydantic import ValidationError

from bardo_contracts.dreams import DOMAIN, Condition, Contrast, Feature, Hypothesis, Pattern
from bardo_contracts.knowledge import Claim, Entry, Lesson, Origin

_CONFIDENCE = 0.7
# A user's value stands in quotes, which is how an erasure knows even a very short one for a quotation.
_PHRASES: dict[Feature, str] = {
    "segment": "with {column} '{value}'",
    "regime": "in regime '{value}'",
    "predicted": "with {column}prediction '{value}'",
    "confidence": "with confidence {value}",
    "days": "on {value}",
    "day": "on a {value}",
    "hours": "from {value} UTC",
    "hour": "from {value} UTC",
}


def place(where: list[Condition]) -> str:
    def phrase(it: Condition) -> str:
        column = f"{it.column} " if it.column and it.on == "predicted" else it.column
        return _PHRASES[it.on].format(column=column, value=it.value)

    first, *rest = map(phrase, sorted(where, key=lambda it: [*_PHRASES].index(it.on)))
    return " ".join([first, *(f"and {it[5:]}" if it[:5] == first[:5] == "with " else it for it in rest)])


def sentence(pattern: Pattern, contrast: Contrast | None) -> str:
    """Such as: Wrong on 71% of 84 ticks with topic 'refund' on weekends, against 12% of the rest."""
    wrong, ticks = pattern.direction == "wrong", f"ticks {place(pattern.where)}"
    if contrast is None:
        return f"May do {'worse' if wrong else 'better'} on {ticks} than on the rest."
    ticks, losses = f"{contrast.ticks:,} {ticks}", (contrast.loss, contrast.other_loss)
    if pattern.measure == "score":
        own, other = (1 - loss for loss in losses)
        only = "only " if wrong and own < other else ""
        return f"Scored {only}{own:.2f} on {ticks}, against {other:.2f} on the rest."
    own, other = (loss if wrong else 1 - loss for loss in losses)
    verbs = ("Made no profit", "Made a profit") if pattern.measure == "wins" else ("Wrong", "Right")
    if pattern.limit is not None:
        verbs = (f"Off by more than {pattern.limit:g}", f"Off by at most {pattern.limit:g}")
    return f"{verbs[not wrong]} on {own:.0%} of {ticks}, against {other:.0%} of the rest."


def lesson(hypothesis: Hypothesis, origin: Origin, usual_outcome: str | None) -> Entry:
    """Its id comes from its claim, which holds no figure, so it is the same lesson in every life."""
    notes: dict[str, str | float] = {"direction": hypothesis.direction, "measure": hypothesis.measure}
    notes |= {"emotion": hypothesis.emotion, "arousal": hypothesis.arousal}
    notes |= {} if hypothesis.limit is None else {"limit": hypothesis.limit}
    notes |= {} if usual_outcome is None else {"usual_outcome": usual_outcome}
    for number, condition in enumerate(hypothesis.where, 1):
        notes |= {f"{name}_{number}": part for name, part in condition if part}
    hint = "" if usual_outcome is None else f" The outcome there was mostly '{usual_outcome}'."
    said = Lesson(
        content=sentence(hypothesis, hypothesis.since) + hint,
        category="warning" if hypothesis.direction == "wrong" else "insight",
        domain=DOMAIN,
        confidence=_CONFIDENCE,
        claim=Claim(subject=f"How {origin.lineage} does {place(hypothesis.where)}"[:1_000], value=hypothesis.direction),
        annotations=notes,
        scope="lineage",
    )
    return Entry(**dict(said), id=said.identity(), origin=origin)


def hypothesis_in(entry: Entry) -> Hypothesis | None:
    """What a lesson says, if a dream wrote it."""
    notes, parts = entry.annotations, Condition.model_fields
    where = [{name: notes[f"{name}_{n}"] for name in parts if f"{name}_{n}" in notes} for n in (1, 2)]
    if entry.domain == DOMAIN and where[0] and all(it["on"] in _PHRASES for it in where if "on" in it):
        with suppress(ValidationError):
            fields = {name: notes[name] for name in ("direction", "measure", "limit", "emotion") if name in notes}
            feeling = dict.fromkeys(("arousal", "charge"), notes.get("arousal", 0.0))
            about = {"where": [*filter(None, where)], "lesson": entry, "inherited_from": entry.origin.golem}
            return Hypothesis.model_validate(fields | feeling | about)
    return None
