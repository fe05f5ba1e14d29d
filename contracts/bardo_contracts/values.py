"""One spelling for each id and label, so that equal things compare equal."""

import re
import unicodedata
from decimal import Decimal
from typing import Annotated, TypeAlias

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


def label(value: str | float) -> str:
    """Ignores case, outer spaces and the spelling of numbers. True is 1 and false is 0."""
    text = unicodedata.normalize("NFC", str(value).strip().casefold())
    if len(text) > MAX_LABEL_CHARS:
        raise Refused(f"the label {quoted(text)} has {len(text):,} characters; the limit is {MAX_LABEL_CHARS:,}")
    if _SURROGATE.search(text):
        raise Refused(f"the label {quoted(text)} is not valid Unicode")
    if len(text) <= 100 and _NUMBER.fullmatch(text):
        number = Decimal(text)
        digits = f"{number:f}" if number else "0"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return {"true": "1", "false": "0"}.get(text, text)
