"""One spelling for each id and label, so that equal things compare equal."""

import json
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated, Any, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, StrictInt

from bardo_contracts.errors import Refused
from bardo_contracts.limits import MAX_ID_CHARS, MAX_LABEL_CHARS, MAX_NOTE_CHARS, MAX_WHOLE_TICK

TickId: TypeAlias = StrictInt | str
Cell: TypeAlias = str | float | int | bool | None
Note = Annotated[str, Field(max_length=MAX_NOTE_CHARS)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_ID_CHARS)]

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,18})(\.0+)?")
# A leading zero marks a code such as 007, which is not the number 7.
_NUMBER = re.compile(r"[+-]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]{1,2})?")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# Full-width and half-width forms, and no-break spaces. NFKC on the whole text would also turn 10² into 102.
_OTHER_WIDTHS = re.compile(r"[\uff00-\uffef\u3000\xa0\u202f]+")
_EMPTY_OR_WHOLE_LINE = re.compile(rf"\n(?:{_WHOLE.pattern})?\n")
# A quarter of the cost, and it finds whatever the exact pattern does.
_LINE_OF_DIGITS = re.compile(r"\n[-.0-9]*+\n")
_PRINTABLE_ASCII = bytes(range(32, 127))
_ITEM = r""""(?:[^"\\]|\\.)*+"|'[^'\\]*+'|[^\s,:'"\[\]{}][^,:'"\[\]{}]*+"""
_LIST = re.compile(rf"[\[{{]\s*+(?:(?:{_ITEM})\s*+,?\s*+)*+[\]}}]")
_SPACED_NUMBERS = re.compile(r"\[\s*+-?[0-9][0-9.]*+(?:\s++-?[0-9][0-9.]*+)++\s*+\]")
_WORD_IN_BRACKETS = re.compile(r"""[\[{][^\W\d][^,'"]*.""")

# The letters y, n, t and f are left out, because they also name classes beside the digits 1 and 0.
_TRUTH = {"yes": "1", "no": "0"}
_NULLS = ("null", "\\n", "(null)", "<null>", "none", "nil", "<nil>", "undefined", "missing")
_NOT_AVAILABLE = ("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "-", "--", "\u2013", "\u2014", "?")
MISSING = frozenset(_NULLS + _NOT_AVAILABLE)
"""The words for "missing", as `label` spells them."""
_PASSES = ("1", "pass", "passed", "passing", "success", "succeeded", "successful", "correct", "ok", "✓", "✔", "✅")
_FAILS = ("0", "fail", "failed", "failing", "failure", "unsuccessful", "incorrect", "wrong", "✗", "✘", "❌")
_VERDICTS = dict.fromkeys(_PASSES, 1.0) | dict.fromkeys(_FAILS, 0.0)


def quoted(value: object) -> str:
    """A user's value, short and inert enough for an error message."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def checked_id(text: str, what: str = "golem id") -> str:
    if not text.strip():
        raise Refused(f"the {what} is empty")
    if len(text) > MAX_ID_CHARS:
        raise Refused(f"the {what} {quoted(text)} has {len(text):,} characters; the limit is {MAX_ID_CHARS}")
    if _CONTROL.search(text):
        raise Refused(f"the {what} {quoted(text)} holds a control character")
    return text


def subject_key(text: str) -> str:
    """The key of a person, given bare or as it is stored."""
    try:
        return checked_id(re.sub(rf"^({SUBJECT_PREFIX}\s*)+", "", text.strip()), "subject")
    except Refused as error:
        raise ValueError(str(error)) from None


SUBJECT_PREFIX = "subject:"
SubjectKey = Annotated[
    str,
    BeforeValidator(lambda key: str(key) if type(key) is int else key),
    AfterValidator(subject_key),
    PlainSerializer(lambda key: SUBJECT_PREFIX + key, str, when_used="json"),
]
"""Names a person. Erasure goes by whole strings, so JSON has a prefix that tells the key `1` from the label `1`."""


def tick_id(value: int | str) -> int | str:
    """`12`, `"12"` and `"12.0"` are the whole number 12. Any other id, `"007"` included, stays text."""
    if isinstance(value, str):
        value = checked_id(value.strip(), "tick")
        whole = _WHOLE.fullmatch(value)
        if not whole:
            return value
        value = int(whole[1])
    return value if abs(value) <= MAX_WHOLE_TICK else checked_id(str(value), "tick")


def tick_ids(values: list[Any]) -> list[Any]:
    """`tick_id` of each. Ids that are spelled so already are checked all at once, and the same list comes back."""
    if type(values[0]) is str:
        settled = _are_settled_texts(values)
    else:
        settled = set(map(type, values)) == {int} and max(max(values), -min(values)) <= MAX_WHOLE_TICK
    return values if settled else list(map(tick_id, values))


def _are_settled_texts(values: list[Any]) -> bool:
    try:
        lines = "\n".join(["", *values, ""])
    except TypeError:
        return False
    if lines.isascii():
        printable = len(lines.encode().translate(None, _PRINTABLE_ASCII)) == len(values) + 1
    else:
        printable = "".join(values).isprintable()
    padded = " " in lines and (" \n" in lines or "\n " in lines)
    numbered = _LINE_OF_DIGITS.search(lines) and _EMPTY_OR_WHOLE_LINE.search(lines)
    return printable and not (padded or numbered) and max(map(len, values)) <= MAX_ID_CHARS


def label(value: str | float) -> str:
    """A prediction or an outcome: a `tag`, in which yes is 1, no is 0, and a list such as `['b', 'a']` is a set."""
    text = _one_width(str(value)).strip()
    if text.startswith(("[", "{")) and len(text) <= MAX_LABEL_CHARS and (items := _items(text)) is not None:
        return label_set(items)
    text = tag(text)
    return _TRUTH.get(text, text)


def label_set(items: Iterable[str | float | None]) -> str:
    """One label for several, whatever their order and repeats. A set of one is that label, and an empty one is `[]`.

    A list of only 0 and 1 marks classes by their places, as in one-hot encoding, and so is kept as it is.
    """
    labels = [label(item) for item in items if item is not None]
    if not {*labels} <= {"0", "1"}:
        labels = sorted({*labels} - {""})
    return labels[0] if len(labels) == 1 else _within_limit(json.dumps(labels, ensure_ascii=False))


def tag(value: str | float) -> str:
    """A regime or a segment: a `plain_label` in letters of one width. Here `NO` is Norway, and stays a word."""
    text = str(value)
    # Case folding can give a text that composes and folds further, so it is done twice.
    return plain_label(text if text.isascii() else plain_label(_one_width(text)))


def plain_label(value: str | float) -> str:
    """Ignores case, outer spaces and the spelling of numbers. True is 1 and false is 0.

    Traces are spelled so, as all labels were in format 1. Audits recompute with it, so it must not change.
    """
    text = _within_limit(unicodedata.normalize("NFC", str(value).strip().casefold()))
    if _SURROGATE.search(text):
        raise Refused(f"the label {quoted(text)} is not valid Unicode")
    if len(text) <= 100 and _NUMBER.fullmatch(text):
        number = Decimal(text)
        digits = f"{number:f}" if number else "0"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return {"true": "1", "false": "0"}.get(text, text)


def is_missing(text: str) -> bool:
    """Whether a cell is blank, or a word for "missing" such as NULL, N/A or NaN."""
    word = _one_width(text).strip().casefold()
    return not word or word in MISSING


def pass_or_fail(text: str) -> float | None:
    """The score that a word such as PASS, failed, true or no stands for. None for any other text."""
    word = plain_label(_one_width(text)) if len(text) <= 100 and not _SURROGATE.search(text) else ""
    return _VERDICTS.get(_TRUTH.get(word, word))


def _one_width(text: str) -> str:
    if text.isascii():
        return text
    return _OTHER_WIDTHS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)


def _within_limit(text: str) -> str:
    if len(text) > MAX_LABEL_CHARS:
        raise Refused(f"the label {quoted(text)} has {len(text):,} characters; the limit is {MAX_LABEL_CHARS:,}")
    return text


def _items(text: str) -> list[str] | None:
    """Those of a flat list as JSON, Python, NumPy, Spark or PostgreSQL writes it. A token such as [UNK] is no list."""
    if not _LIST.fullmatch(text) or text[0] + text[-1] not in ("[]", "{}") or _WORD_IN_BRACKETS.fullmatch(text):
        return None
    if _SPACED_NUMBERS.fullmatch(text):
        return text[1:-1].split()
    try:
        return [
            json.loads(item) if item[0] == '"' else item.strip("'") for item in re.findall(_ITEM, text[1:-1].strip())
        ]
    except ValueError:
        return None
