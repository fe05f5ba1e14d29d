"""The playbook: the rules that a golem acts on, as Markdown for a prompt or a person."""

import re
from collections.abc import Iterable
from math import inf

from bardo_contracts.knowledge import Memory

LEFT_OUT = "Not shown here:"
"""How the last line of a playbook that was cut begins."""

_DISPUTED = "Disputed"
_SECTIONS = {"warning": "Warnings", "heuristic": "Heuristics", "skill": "Skills"}
_MOST_ENTRIES = 200
_MOST_CHARS = 400
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def in_play(memory: Memory) -> bool:
    """An inherited heuristic joins only once the golem has confirmed it. A warning need not wait."""
    earned = memory.offered is None or memory.innate or memory.verdict() == "validated"
    return memory.status == "active" and memory.category in _SECTIONS and (earned or memory.category == "warning")


def one_line(text: str, limit: int = _MOST_CHARS) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def playbook(memories: Iterable[Memory], subject: str | None = None) -> str:
    """What is scoped to a subject is shown only for that subject."""
    played = sorted((memory for memory in memories if in_play(memory) and memory.applies_to(subject)), key=_rank)
    lines = []
    for heading in [*_SECTIONS.values(), _DISPUTED]:
        if entries := [memory for memory in played[:_MOST_ENTRIES] if _heading(memory) == heading]:
            lines += [f"## {heading}", "", *map(_line, entries), ""]
    if (more := len(played) - _MOST_ENTRIES) > 0:
        lines += [f"{LEFT_OUT} {more:,} more, which `recall` can find.", ""]
    return "\n".join(lines)


def _heading(memory: Memory) -> str:
    return _DISPUTED if memory.disputed_by else _SECTIONS[memory.category]


def _rank(memory: Memory) -> tuple[float, bool, float, str]:
    """The disputed go last, newest first, so that each comes after all that disputes it."""
    newness = (memory.learned_at.timestamp() if memory.learned_at else 0) if memory.disputed_by else inf
    return -newness, memory.category != "warning", -memory.confidence, memory.id


def _line(memory: Memory) -> str:
    text = _MARKUP.sub(r"\\\g<0>", _CONTROL.sub(lambda match: repr(match[0])[1:-1], one_line(memory.content)))
    record = f"confidence {memory.confidence:.2f}, validated {memory.validations}, contradicted {memory.contradictions}"
    if memory.citations:
        record += f", {memory.gain / memory.citations:+.0%} against naive over {memory.citations} citations"
    if memory.disputed_by:
        record += ", disputed by a newer lesson"
    return f"- `{memory.id}` {text} ({record})"
