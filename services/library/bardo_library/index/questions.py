"""Tells which of six kinds a question in English is, and what it is about."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, get_args

from bardo_contracts.errors import Refused
from bardo_contracts.knowledge import Category


class Question(NamedTuple):
    kind: Literal["knowledge", "most_validated", "golem", "bundle", "growth", "delete"]
    topic: str = ""
    golem: str | None = None
    category: Category | None = None
    archetype: str = "agent"
    bundle: str | None = None
    since: datetime | None = None


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_NAME = r"""("[^"]+"|'[^']+'|\S+)"""
_TOPIC = _pattern(r"\b(?:about|regarding|concerning|on the subject of)\s+(.+)")
_ERASE = r"\b(?:delete|remove|forget|erase|purge|wipe|drop|discard|get rid of)\b"
_DELETE = _pattern(rf"^(?:(?:please|can|could|would|how|do|i|you|want|to|just|now)\s+)*{_ERASE}")
_ALL = _pattern(r"\b(?:everything|all|entries|lessons|knowledge|golem)\b")
_FROM = _pattern(rf"\b(?:from|by|of)\s+(?:golem\s+)?{_NAME}$")
_BUNDLE = _pattern(
    r"\b(?:create|make|build|assemble|prepare|recommend|suggest|need|want|give|put together)\b.*\b(?:bundle|loadout)\b"
    r"|\b(?:bundle|loadout) for\b|^equip\b|\bshould an? new\b.*\b(?:get|inherit|start|be given|be equipped)\b"
)
_ARCHETYPES = [
    _pattern(rf"\bfor\s+(?:(?:an?|the|my|new|next)\s+)*{_NAME}"),
    _pattern(r"\b(?:an?|new)\s+(?!new\b)(\S+)\s+(?:bundle|loadout)\b"),
    _pattern(rf"\b(?:new|equip)\s+(?:(?:an?|the|my|new|next)\s+)*(?!bundle\b|loadout\b){_NAME}"),
]
_CALLED = _pattern(rf"\b(?:called|named)\s+{_NAME}")
_PROVEN = r"(?:validat|confirm|prove[nd]|trusted|reliable|tested|held up)"
_MOST = _pattern(rf"\b(?:most|best|top)\b.*{_PROVEN}|{_PROVEN}.*\b(?:most|best)\b|\b(?:top|best)(?: \d+)? \w+s$")
_GROWTH = _pattern(
    r"\blibrary\b.*\b(?:grow\w*|grew|changed?|bigger|size|health\w*|doing)\b"
    r"|\b(?:grow\w*|grew|big|large|size|health\w*)\b.*\blibrary\b|^growth\b"
    r"|\bhow many\b.*\b(?:entries|lessons)\b|\bwhat(?:'s| is| was| has been| got) (?:new|added)\b"
)
_LEARNED = _pattern(
    rf"\b(?:did|has|does)\s+(?:golem\s+)?(?!(?:we|i|you|they|it|anyone)\b){_NAME}\s+(?:learn|leave|discover|find out)"
)
_OF_A_LIFE = _pattern(r"\b(?:learn\w*|kn[eo]w\w*|die[ds]?|death|kill\w*|testament|last words|le(?:ave|ft)|lessons)\b")
_DAYS = {"today": 1, "day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365}
_PERIOD = _pattern(rf"\b(?:(\d{{1,3}})\s+)?({'|'.join(_DAYS)})s?\b")
_CATEGORIES: dict[Category, re.Pattern[str]] = {
    name: _pattern(rf"\b{name.replace('_', '[ _]')}s?\b") for name in get_args(Category)
} | {"strategy": _pattern(r"\bstrateg(?:y|ies)\b"), "hypothesis": _pattern(r"\bhypothes[ie]s\b")}


def understand(question: str, golems: Iterable[str], now: datetime) -> Question:
    """Whatever fits no other kind is a search."""
    text = " ".join(question.replace("\u2019", "'").split()).rstrip("?!. ") or question.strip()
    if not text:
        raise Refused("the question is empty")
    # Words in the topic say nothing of the kind: "what is known about deleting files" deletes nothing.
    about = _TOPIC.search(text)
    head, topic = (text[: about.start()].strip(), about[1]) if about else (text, "")
    golems = list(golems)
    golem = _named(head, golems)
    category = next((name for name, pattern in _CATEGORIES.items() if pattern.search(head)), None)

    if _DELETE.search(head) and (golem or _ALL.search(head)):
        # The stated source wins over a name that is also a word of the sentence.
        source = _first(head, _FROM)
        return Question("delete", topic, (_named(source, golems) or source) if source else golem, category)
    if _BUNDLE.search(head):
        archetype = _first(head, *_ARCHETYPES) or "agent"
        archetype = "agent" if archetype.casefold() == "golem" else archetype
        return Question("bundle", topic, archetype=archetype, bundle=_first(head, _CALLED))
    if _MOST.search(head):
        return Question("most_validated", topic, golem, category)
    if _GROWTH.search(head) and not topic and not golem:
        period = _PERIOD.search(head)
        days = int(period[1] or 1) * _DAYS[period[2].casefold()] if period else 30
        return Question("growth", since=now - timedelta(days))
    if not topic and (golem := golem if _OF_A_LIFE.search(head) and golem else _first(head, _LEARNED)):
        return Question("golem", golem=golem)
    if topic and not golem and topic in golems:
        return Question("golem", golem=topic)
    return Question("knowledge", topic or text, golem, category if topic else None)


def _named(text: str, golems: list[str]) -> str | None:
    """The longest name that stands whole in the text, so that `alpha` is not found in `alpha-2`."""
    for flags in (re.NOFLAG, re.IGNORECASE):
        for golem in sorted((name for name in golems if name.casefold() in text.casefold()), key=len, reverse=True):
            if re.search(rf"(?<![\w./-]){re.escape(golem)}(?![\w/-]|\.\w)", text, flags):
                return golem
    return None


def _first(text: str, *patterns: re.Pattern[str]) -> str | None:
    for pattern in patterns:
        if found := pattern.search(text):
            return found[1].strip("\"',")[:200] or None
    return None
