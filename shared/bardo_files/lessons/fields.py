"""Turns one lesson's fields, as people spell them in any format, into the `Arrival` that the Library takes."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple, get_args

from pydantic import ValidationError

from bardo_contracts.errors import Refused, explain
from bardo_contracts.knowledge import Category, Lesson
from bardo_contracts.library import LibraryEntry
from bardo_contracts.library_requests import Arrival
from bardo_contracts.values import is_missing, quoted
from bardo_files.header import key
from bardo_files.numbers import readings

_OF_ARRIVAL = ("origin", "validations", "created_at", "learned_at", "disputed_by")
KNOWN = frozenset({*Lesson.model_fields, *_OF_ARRIVAL})
_LISTS = ("tags", "rests_on", "subject_keys", "disputed_by")
DATES = ("created_at", "learned_at")
NESTED = frozenset({"claim", "link", "hindsight", "annotations", "origin"})
# An export also has an entry's status and record. They are ignored without a note, since the Library sets them anew.
_STANDING = frozenset(LibraryEntry.model_fields) - KNOWN

_CATEGORIES: dict[str, str] = {name: name for name in get_args(Category)} | {
    "causal": "causal_edge",
    "causal_link": "causal_edge",
    "retrospective_insight": "retrospective",
    "strategy_fragment": "strategy",
    "death_reflection": "reflection",
    "open_hypothesis": "hypothesis",
    "hypotheses": "hypothesis",
    "strategies": "strategy",
    "playbook_snapshot": "playbook",
}


class Row(NamedTuple):
    file: str
    line: int
    fields: Iterable[tuple[str, Any]]
    lines: Mapping[str, int] = {}
    """Where each field stands, if not on the row's first line."""


def field_name(name: str) -> str:
    """`Causal link`, `causal-link` and `CausalLink` are `causal_link`."""
    return key(re.sub(r"(?<=[a-z])(?=[A-Z])|-", " ", name))


def arrival(row: Row, unknown: dict[str, None]) -> Arrival:
    """Adds the names of fields that it does not know to `unknown`."""

    def refusal(name: str, problem: object) -> Refused:
        return Refused(f"{row.file}, line {row.lines.get(name, row.line)}, field {quoted(name)}: {problem}")

    fields: dict[str, Any] = {}
    for given, value in row.fields:
        name = given if given in KNOWN else field_name(given)
        if name not in KNOWN:
            if name not in _STANDING:
                unknown[given] = None
        elif value is not None and not (isinstance(value, str) and not value.strip()):
            try:
                value = _converted(name, value)
                json.dumps(value, ensure_ascii=False, default=str).encode()
            except UnicodeError:
                raise refusal(name, "the text is not valid Unicode") from None
            except (ValueError, TypeError, RecursionError) as error:
                raise refusal(name, error) from None
            if name in fields and fields[name] != value:
                raise refusal(name, "it is given twice")
            if value is not None:
                fields[name] = value
    if "content" not in fields:
        raise refusal("content", "it is missing or blank; it holds the lesson's text")
    if fields.get("scope") == "private":
        raise refusal("scope", "a private lesson stays with its golem, so the Library takes none")
    about = {name: fields.pop(name) for name in _OF_ARRIVAL if name in fields}
    try:
        return Arrival(lesson=Lesson(**fields), **about)
    except ValidationError as error:
        place = error.errors()[0]["loc"]
        name = str(place[0]) if place else "content"
        raise refusal(name, explain(error).removeprefix(name).lstrip(".: ")) from None


def _converted(name: str, value: Any) -> Any:
    if name == "content":
        return value
    if name in DATES:
        return _moment(value)
    if isinstance(value, bool):
        raise ValueError(f"it cannot be {str(value).lower()}")
    if not isinstance(value, str):
        return str(value) if name in ("domain", "regime", "source") and isinstance(value, int) else value
    text = value.strip()
    if name == "category":
        return _category(text)
    if name == "scope":
        return text.casefold()
    if name == "confidence":
        return _confidence(text)
    if name in NESTED or (name in _LISTS and text.startswith("[")):
        try:
            return json.loads(text)
        except ValueError:
            raise ValueError(f"{quoted(text)} is not a JSON {'object' if name in NESTED else 'list'}") from None
    if name in _LISTS:
        return [part.strip() for part in re.split("[,;]", text) if part.strip()]
    return text


def _category(text: str) -> str:
    name = field_name(text)
    if found := _CATEGORIES.get(name) or _CATEGORIES.get(name.removesuffix("s")):
        return found
    raise ValueError(f"{quoted(text)} is not one of {', '.join(get_args(Category))}")


def _confidence(text: str) -> float | None:
    # NaN is refused, since it comes from a failed calculation that the default confidence would hide.
    if is_missing(text) and text.lower() != "nan":
        return None
    # Only one reading of `1.000` or `0,850` is a share, so the decimal mark needs no option.
    for plain in readings(text).values():
        if 0 <= float(plain) <= 1:
            return float(plain)
    raise ValueError(f"{quoted(text)} is not a number from 0 to 1, such as 0.8 or 80%")


def _moment(value: Any) -> datetime | None:
    text = str(value).strip()
    if is_missing(text):
        return None
    try:
        if re.fullmatch(r"[0-9]{9,10}(\.[0-9]+)?|[0-9]{12,13}", text):
            return datetime.fromtimestamp(float(text) / (1_000 if float(text) > 1e11 else 1), UTC)
        moment = datetime.fromisoformat(text.upper().removesuffix(" UTC").replace("/", "-"))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{quoted(value)} is not a date such as 2024-03-01 or 2024-03-01T10:00:00Z") from None
