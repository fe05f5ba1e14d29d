"""Turns values as programs hold them, such as NumPy scalars and UUIDs, into those that a message carries.

NumPy, pandas, Polars and Arrow are known by their methods, so that none of them has to be imported. A value that
cannot be converted is left as it is, for the message's own validation to refuse.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum
from math import isnan
from operator import index
from typing import Any, SupportsIndex
from uuid import UUID

from pydantic import GetCoreSchemaHandler, ValidationError
from pydantic_core import core_schema

from bardo_contracts.values import is_missing, label_set, pass_or_fail, quoted

_COMPACT_DAY = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_TO_PYTHON = ("as_py", "to_pylist", "to_list", "tolist")


def plain(value: Any) -> Any:
    """NaN, NA and NaT become None, and an array, a tuple or a set becomes a list."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Enum):
        return plain(value.value)
    if str(getattr(value, "dtype", "")) == "datetime64[ns]" and type(value).__module__ == "numpy":
        # Python's times end at microseconds, and NumPy gives finer ones as bare numbers.
        value = value.astype("datetime64[us]")
    if method := next((name for name in _TO_PYTHON if hasattr(value, name)), None):
        value = getattr(value, method)()
    if type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and isnan(value)):
        return None
    if isinstance(value, Decimal):
        return None if value.is_nan() else str(value)
    if isinstance(value, UUID):
        return str(value)
    return list(value) if isinstance(value, tuple | set | frozenset) else value


def identifier(value: Any) -> Any:
    """A tick's id. A whole float is one too, since pandas turns whole numbers into floats beside a fraction."""
    value = dated(plain(value))
    if isinstance(value, SupportsIndex):
        return index(value)
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def answer(value: Any) -> Any:
    """An outcome or a baseline. A flat list of labels becomes the one label of their set."""
    value = plain(value)
    if not isinstance(value, list):
        return dated(value)
    items = [dated(plain(item)) for item in value]
    return label_set(items) if all(isinstance(item, str | int | float | None) for item in items) else value


def prediction(value: Any) -> Any:
    """As `answer`, but a NaN says that the golem gave none, where a null only says that none was reported."""
    converted = answer(value)
    return "" if converted is None and value is not None else converted


def text(value: Any) -> Any:
    value = dated(plain(value))
    return str(value) if isinstance(value, int | float) else value


def amount(value: Any) -> Any:
    value = plain(value)
    return None if isinstance(value, str) and is_missing(value) else value


def score(value: Any) -> Any:
    value = amount(value)
    verdict = pass_or_fail(value) if isinstance(value, str) else None
    return value if verdict is None else verdict


def seconds(value: Any) -> Any:
    """A time as epoch seconds. One with no zone is UTC, and a day starts at its midnight."""
    value = amount(value)
    if isinstance(value, str):
        with suppress(ValueError):
            if not _COMPACT_DAY.fullmatch(value.strip()):
                return float(value)
        try:
            value = datetime.fromisoformat(value.strip().upper().removesuffix(" UTC"))
        except ValueError:
            raise ValueError(f"{quoted(value)} is not an ISO time such as 2025-03-01T10:00:00Z") from None
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    return datetime(value.year, value.month, value.day, tzinfo=UTC).timestamp() if isinstance(value, date) else value


def dated(value: Any) -> Any:
    """A time as an id or a label: in UTC, and at midnight only its day, since pandas and Excel hold a day so."""
    if isinstance(value, datetime):
        utc = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return datetime.isoformat(utc).removesuffix("T00:00:00")
    return value.isoformat() if isinstance(value, date) else value


@dataclass(frozen=True)
class Each:
    """Annotates a column whose cells are converted if it is no valid list as it stands. JSON is never converted."""

    convert: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        schema = handler(source)
        return core_schema.json_or_python_schema(
            schema, core_schema.no_info_wrap_validator_function(self._read, schema)
        )

    def _read(self, cells: Any, validate: Callable[[Any], Any]) -> Any:
        cells = plain(cells) if type(cells) is not list else cells
        if isinstance(cells, list):
            with suppress(ValidationError):
                return validate(cells)
            cells = list(map(self.convert, cells))
        return validate(cells)
