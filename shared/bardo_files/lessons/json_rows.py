"""Lessons in JSON: one object a line, objects spread over lines, or an array of them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted
from bardo_files.lessons.fields import Row

# Comments, code fences from a chat or a web page, and the end-of-file mark of DOS.
_FILLER = r"(?:[\s,\x1a\u200b]++|(?:```|#|//).*+)*+"
_BETWEEN = re.compile(_FILLER)
_START = re.compile(_FILLER + r"(?:\{|\[\s*[{\]])")


def is_json(text: str) -> bool:
    return bool(_START.match(text))


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if fields.setdefault(name, value) is not value and fields[name] != value:
            raise ValueError(f"the field {quoted(name)} is given twice")
    return fields


# Not strict, so that a tab or a line break typed inside a text is taken as it stands.
_DECODER = json.JSONDecoder(object_pairs_hook=_unique, strict=False)


def rows(file: str, text: str) -> Iterator[Row]:
    at, counted_to, line, array_line = 0, 0, 1, 0
    while (gap := _BETWEEN.match(text, at)) and (at := gap.end()) < len(text):
        line += text.count("\n", counted_to, at)
        counted_to = at
        if text[at] == ("]" if array_line else "["):
            at, array_line = at + 1, 0 if array_line else line
            continue
        try:
            value, at = _DECODER.raw_decode(text, at)
        except json.JSONDecodeError as error:
            start = quoted(text[at : at + 100].partition("\n")[0])
            raise Refused(
                f"{file}, line {line}: {start} is not JSON ({error.msg}: line {error.lineno}, character {error.colno})"
            ) from None
        except RecursionError:
            raise Refused(f"{file}, line {line}: the JSON is nested too deeply") from None
        except ValueError as error:
            raise Refused(f"{file}, line {line}: {error}") from None
        if not isinstance(value, dict):
            raise Refused(f'{file}, line {line}: {quoted(value)} is not an object such as {{"content": "..."}}')
        yield Row(file, line, value.items())
    if array_line:
        raise Refused(f"{file}, line {array_line}: the array is never closed; the file may have been cut off")
