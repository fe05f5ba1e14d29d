"""Compares two statements by their words alone.

They contradict if they are about the same thing, and differ in one value or in a denial. A difference in what they
are about, such as the region in "EU limit 10" and "US limit 20", makes them two facts.
"""

import re
from difflib import SequenceMatcher
from enum import Enum, auto
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from bardo_models.contradictions import lexicon
from bardo_models.contradictions.statement import MAX_CHARS, Statement, Token, read

_MEASURED = {"number", "day", "clock"}
_HTTP_ERROR = re.compile(r"4[0-2]\d|5[01]\d")


class Relation(Enum):
    CONTRADICTS = auto()
    APART = auto()
    """They say the same, or speak of different things."""
    UNCLEAR = auto()
    """They share a topic and are worded differently, so only a model could tell."""


class _Difference(NamedTuple):
    """A place where the two differ. Either side may be empty."""

    old: list[Token]
    new: list[Token]
    last: bool

    def in_place(self) -> bool:
        """Whether one side stands where the other stood, and the sentence around them is as it was."""
        (old, *_), (new, *_) = self.old, self.new
        return abs(len(self.old) - len(self.new)) <= 1 and (old.before == new.before or old.after == new.after)

    def kinds(self) -> set[str]:
        return {token.kind for token in (*self.old, *self.new)}


def mostly_alike(old_text: str, new_text: str) -> bool:
    """A quick test. The words alone find no contradiction unless most of the shorter's plain words are shared."""
    old, new = (read(text).texts("word") for text in (old_text, new_text))
    return 2 * len(old & new) >= min(len(old), len(new)) - 1


def relation(old_text: str, new_text: str) -> Relation:
    old, new = read(old_text), read(new_text)
    if old.texts().isdisjoint(new.texts()):
        return Relation.APART
    if max(len(old_text), len(new_text)) > MAX_CHARS:
        return Relation.UNCLEAR
    if old.denied != new.denied and not (old.conditional or new.conditional):
        denial, claim = (old, new) if old.denied else (new, old)
        # What is denied in general is denied in each case.
        if denial.texts() == claim.texts() or (denial.texts() < claim.texts() and len(denial.tokens) > 1):
            return Relation.CONTRADICTS
    differences = _differences(old, new)
    swaps = [it for it in differences if it.old and it.new]
    if old.conditional != new.conditional or old.hedged or new.hedged:
        if len(differences) > 1 or not swaps:
            return Relation.APART
    elif not swaps:
        only_adds = not (any(it.old for it in differences) and any(it.new for it in differences))
        return Relation.APART if only_adds and (old.denied == new.denied or new.conditional) else Relation.UNCLEAR
    same_shape = len(swaps) == len(differences) and all(it.in_place() for it in swaps)
    if any(_names_another(it, new) for it in swaps if same_shape or it.old[-1].after == it.new[-1].after != ""):
        return Relation.APART
    if new.changed:
        # "Staging has moved to Dublin" need not repeat how it is hosted.
        differences = [it._replace(old=_values(it.old)) if _values(it.new) == it.new else it for it in differences]
        differences = [it for it in differences if it.new]
    if len(differences) == 1 and differences[0].old and old.denied == new.denied:
        (swap,) = differences
        return Relation.APART if new.denied and "number" not in swap.kinds() else _by_value(swap, old, new)
    if _says_something_else(differences, old, new):
        return Relation.APART
    if len(differences) > 1 and same_shape:
        # A value changes together with what it is of: "opens at 9", "closes at 5".
        return Relation.UNCLEAR if all(it.kinds() <= _MEASURED for it in swaps) else Relation.APART
    return Relation.UNCLEAR


def _says_something_else(differences: list[_Difference], old: Statement, new: Statement) -> bool:
    """The same subject goes on with another verb and another value: "lasts 10 hours", "charges in 2 hours"."""
    start = sum(takewhile(bool, map(eq, old.words, new.words)))
    going_on = [it.words[start : start + 1] for it in (old, new)]
    plain = all(word.isalpha() and word not in lexicon.NUMBERS for words in going_on for word in words)
    return start >= 2 and plain and not new.changed and old.denied == new.denied and bool(differences)


def _values(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if token.kind != "word"] or tokens


def _differences(old: Statement, new: Statement) -> list[_Difference]:
    """Words that only moved are no difference. A run is parted into its subject, its other words and its figures."""
    before, after = ([token.text for token in it.tokens] for it in (old, new))
    found, old_words, new_words = [], old.texts("word", "name"), new.texts("word", "name")
    for operation, a, b, c, d in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        gone = [token for token in old.tokens[a:b] if token.text not in new_words]
        added = [token for token in new.tokens[c:d] if token.text not in old_words]
        last = b == len(old.tokens) and d == len(new.tokens)
        parted = all(side and side[0].in_subject and not side[-1].in_subject for side in (gone, added))
        places = {(token.kind in _MEASURED, parted and token.in_subject): None for token in (*gone, *added)}
        for measured, subject in places if operation != "equal" else ():
            olds, news = (
                [it for it in side if (it.kind in _MEASURED, parted and it.in_subject) == (measured, subject)]
                for side in (gone, added)
            )
            found.append(_Difference(olds, news, last and not subject))
    return found


def _names_another(swap: _Difference, new: Statement) -> bool:
    """Whether the swapped words say which thing is meant, and not what is true of it."""
    first, last = swap.new[0], swap.new[-1]
    if first.kind == "number":
        # In "retry on 429", the number is the error that the advice is for.
        if first.before == "on" and all(_HTTP_ERROR.fullmatch(it.text) for it in (*swap.old, *swap.new)):
            return True
        labelled = first.before not in lexicon.BEFORE_AMOUNTS and first.before.isalpha()
        return labelled and (last.after in lexicon.AFTER_LABELS or (first.in_subject and not last.after))
    if first.kind in _MEASURED:
        return first.in_subject and not swap.last
    return (first.in_subject and not swap.last and not _holds_a_role(swap, new)) or first.before == "for"


def _holds_a_role(swap: _Difference, new: Statement) -> bool:
    """As in "Ana leads the team" and "Ana is the lead", where the subject is the value."""
    rest = new.words[len(swap.new) :]
    rest = [word for word in rest if word not in lexicon.CHANGES]
    sole = rest[:2] in (["is", "the"], ["is", "our"]) or (bool(rest) and rest[0] in lexicon.EXCLUSIVE)
    return sole and new.tokens[0] == swap.new[0] and not swap.new[0].before and new.capitalised


def _by_value(swap: _Difference, old: Statement, new: Statement) -> Relation:
    """Only one place differs."""
    words = {*old.words, *new.words}
    if not lexicon.OPEN_ENDED.isdisjoint(words) and ("number" not in swap.kinds() or words & lexicon.ADDING):
        return Relation.APART
    if "can" in words and swap.kinds().isdisjoint(_MEASURED):
        return Relation.APART
    if swap.kinds() <= _MEASURED:
        values = [{token.text for token in side} for side in (swap.old, swap.new)]
        if {token.kind for token in swap.old} != {token.kind for token in swap.new} or values[0] & values[1]:
            return Relation.UNCLEAR
        if swap.kinds() == {"number"} and len(swap.old) != len(swap.new):
            return Relation.UNCLEAR
        if swap.old[0].before == swap.new[0].before != "" and _refines(swap, new):
            return Relation.APART
        # In "closes at 6 on Fridays", the day is a condition.
        recurring = swap.kinds() == {"day"} and new.texts("number", "clock") and words & lexicon.RECURRING
        return Relation.UNCLEAR if recurring else Relation.CONTRADICTS
    one_of_many = "have" in words and not words.isdisjoint(("a", "an"))
    if one_of_many or _abbreviates(swap.old, swap.new) or _abbreviates(swap.new, swap.old):
        return Relation.APART
    if _is_another_precaution(swap, old, new):
        return Relation.APART
    named = all(any(token.kind == "name" for token in side) for side in (swap.old, swap.new))
    # "Our database is X" names the only one, but "check our cache" does not.
    ours = any(it.words[:1] == ["our"] for it in (old, new))
    chosen = swap.last and (new.changed or ours or not lexicon.CHOICES.isdisjoint(words))
    if _holds_a_role(swap, new) or ((named or chosen) and _is_a_value(swap)):
        # Two orders that share only their verb, such as "restart Redis" and "restart Kafka", may both stand.
        only_a_verb = swap.new[0].in_subject and swap.new[0].before == new.words[0] and not chosen
        return Relation.UNCLEAR if only_a_verb else Relation.CONTRADICTS
    # A second requirement adds to the first, and two names with two verbs are two facts.
    return Relation.APART if "must" in words or named else Relation.UNCLEAR


def _is_another_precaution(swap: _Difference, old: Statement, new: Statement) -> bool:
    """As in "distrust Redis" and "distrust Kafka": one can obey both."""
    commands = all(it.tokens[0].text in lexicon.PRECAUTIONS for it in (old, new))
    return commands and swap.new[0].in_subject and not new.changed


def _abbreviates(short: list[Token], long: list[Token]) -> bool:
    return len(short) == 1 < len(long) and short[0].text == "".join(token.text[0] for token in long)


def _refines(swap: _Difference, new: Statement) -> bool:
    """As "Python 3.12" does "Python 3"."""
    shorter, longer = sorted((swap.old[0].text, swap.new[0].text), key=len)
    place = new.tokens.index(swap.new[0])
    return longer.startswith(f"{shorter}.") and place > 0 and new.tokens[place - 1].kind == "name"


def _is_a_value(swap: _Difference) -> bool:
    """And not a new verb with its object, as in "was born in Cairo" and "works in Munich"."""
    sides = (swap.old, swap.new)
    return all(len({token.kind for token in side}) == 1 or side[0].kind == "name" for side in sides)
