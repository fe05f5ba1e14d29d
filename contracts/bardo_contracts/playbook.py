"""The playbook: the rules that a golem acts on, as Markdown for a prompt or a person."""

import re
from collections.abc import Iterable

from bardo_contracts.knowledge import Memory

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


def playbook(memories: Iterable[Memory]) -> str:
    played = sorted(filter(in_play, memories), key=lambda m: (m.category != "warning", -m.confidence, m.id))
    lines = []
    for category, heading in _SECTIONS.items():
        if entries := [memory for memory in played[:_MOST_ENTRIES] if memory.category == category]:
            lines += [f"## {heading}", "", *map(_line, entries), ""]
    return "\n".join(lines)


def _line(memory: Memory) -> str:
    text = _MARKUP.sub(r"\\\g<0>", _CONTROL.sub(lambda match: repr(match[0])[1:-1], one_line(memory.content)))
    record = f"confidence {memory.confidence:.2f}, validated {memory.validations}, contradicted {memory.contradictions}"
    if memory.citations:
        record += f", {memory.gain / memory.citations:+.0%} against naive over {memory.citations} citations"
    return f"- `{memory.id}` {text} ({record})"
