"""Turns an evaluator's verdict into a score from 0 to 1, on the scale that the owner has stated for it."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bardo_contracts.errors import Refused
from bardo_contracts.values import MISSING, checked_id, label, pass_or_fail, quoted
from bardo_contracts.variables import EvaluationVariables

ANY_OTHER = "*"
_FORMS = "NAME=WORST..BEST, NAME=LABEL:SCORE,LABEL:SCORE or NAME=ignore"
_MORE_WORDS = {"relevant": 1.0, "partial": 0.5, "not_relevant": 0.0, "irrelevant": 0.0}
# Evaluators disagree on whether more of these is better, and a wrong guess would hide a decline.
_FAULT = re.compile(r"toxic|hallucinat|harm|bias|violen|hate|refus|jailbreak|leak|error|latency|cost|distance")


def spelled(name: str) -> str:
    """An evaluation's name, whatever its case and spacing."""
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())


class Verdict(NamedTuple):
    """What one evaluator said of one response."""

    name: str
    value: float | None
    label: str | None

    @classmethod
    def of(cls, name: object, value: object, word: object = None) -> "Verdict":
        """A value may be a number, a number in text, a boolean or a word. Names and words have no case."""
        if not isinstance(name, str):
            raise Refused("an evaluation has no name")
        name = checked_id(spelled(name), "evaluation's name")
        if not all(isinstance(it, str | int | float | None) for it in (value, word)):
            raise Refused(f"the score of {quoted(name)} is neither a number nor a label")
        number = _number(word if value is None else value)
        words = (label(it) for it in (word, value if number is None else None) if isinstance(it, str | int | float))
        return cls(name, number, next((it for it in words if it and it not in MISSING), None))

    def is_blank(self) -> bool:
        """Evaluators that could not decide give no score, or NaN."""
        return self.label is None and (self.value is None or math.isnan(self.value))


class Scale(NamedTuple):
    ends: tuple[float, float] | None = None
    """The worst value and the best. With neither ends nor labels, the evaluation is ignored."""
    labels: Mapping[str, float] = {}


@dataclass(frozen=True)
class Scales:
    stated: Mapping[str, Scale] = field(default_factory=dict)

    @classmethod
    def configured(cls) -> "Scales":
        return cls.parse(EvaluationVariables.read().secret("scales") or "")

    @classmethod
    def parse(cls, text: str) -> "Scales":
        stated: dict[str, Scale] = {}
        for entry in filter(None, map(str.strip, re.split(r"[;\n]", text))):
            name, _, scale = entry.rpartition("=")
            name, scale = spelled(name), scale.strip().casefold()
            try:
                if not name or name in stated:
                    raise ValueError("each evaluation is named once")
                stated[name] = _scale(scale)
            except ValueError as error:
                raise Refused(
                    f"BARDO_SCALES has {quoted(entry)}, but {error}; write {_FORMS}, with ; between"
                ) from None
        return cls(stated)

    def of(self, name: str) -> Scale | None:
        return self.stated.get(name, self.stated.get(ANY_OTHER))

    def ignores(self, name: str) -> bool:
        return self.of(spelled(name)) == Scale()

    def casts_doubt(self, refused: Verdict) -> bool:
        """Whether a refused verdict shows that the other values of its evaluation are misread too."""
        return refused.value is not None and self.of(refused.name) is None

    def score(self, verdict: Verdict) -> float:
        """Refuses a verdict that is outside what is known of its evaluation."""
        scale = self.of(verdict.name)
        return _unstated(verdict) if scale is None else _on(scale, verdict)


def assumption(names: list[str]) -> str:
    shown = ", ".join(map(quoted, names[:5])) + (" and others" if names[5:] else "")
    return (
        f"no scale is stated for {shown}, so 0 is taken as the worst score and 1 as the best; BARDO_SCALES states one"
    )


def _on(scale: Scale, verdict: Verdict) -> float:
    name, value, word = verdict
    if scale.ends and value is not None:
        worst, best = scale.ends
        if not min(scale.ends) <= value <= max(scale.ends):
            raise Refused(f"{quoted(name)} scored {value:g}, outside its scale of {worst:g}..{best:g} in BARDO_SCALES")
        return abs((value - worst) / (best - worst))
    for key in (word, None if value is None else label(value)):
        if key is not None and key in scale.labels:
            return scale.labels[key]
    if not scale.labels and (by_word := _by_word(word)) is not None:
        return by_word
    said = quoted(value if word is None else word)
    raise Refused(f"{quoted(name)} gave {said}, which its scale lacks; add it in BARDO_SCALES as LABEL:SCORE")


def _unstated(verdict: Verdict) -> float:
    name, value, word = verdict
    by_word = _by_word(word)
    if value is None:
        if by_word is not None:
            return by_word
        problem, example = f"gave the label {quoted(word)}", f"{name}={word}:1,OTHER:0"
        raise Refused(f"{quoted(name)} {problem}; give each label's score, as in BARDO_SCALES={quoted(example)}")
    if not 0 <= value <= 1:
        problem, example = f"scored {value:g}, which is not from 0 to 1", f"{name}=1..5"
    elif by_word == 1 - value:
        problem, example = f"scored {value:g} with the label {quoted(word)}", f"{name}=1..0"
    elif _FAULT.search(name):
        problem, example = "may be better when it is lower", f"{name}=1..0"
    else:
        return value
    raise Refused(f"{quoted(name)} {problem}; state its scale as WORST..BEST, as in BARDO_SCALES={quoted(example)}")


def _by_word(word: str | None) -> float | None:
    return None if word is None else _MORE_WORDS.get(word, pass_or_fail(word))


def _scale(text: str) -> Scale:
    if text == "ignore":
        return Scale()
    ends, labels = None, {}
    for part in text.split(","):
        word, colon, score = part.rpartition(":")
        if colon:
            if (number := _number(score)) is None or not 0 <= number <= 1:
                raise ValueError("a label's score is from 0 to 1")
            labels[label(word)] = number
            continue
        worst, _, best = map(_number, part.partition(".."))
        if ends or worst is None or best is None or worst == best or not math.isfinite(best - worst):
            raise ValueError("a scale has one range, of two different numbers")
        ends = worst, best
    return Scale(ends, labels)


def _number(value: object) -> float | None:
    try:
        return float(label(value)) if isinstance(value, str | int | float) else None
    except ValueError:
        return None
