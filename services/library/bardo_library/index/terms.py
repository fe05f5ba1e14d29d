"""Text as FTS5 sees it. No character of a query reaches FTS5's own syntax."""

import re
import unicodedata

from bardo_contracts.knowledge import Lesson, words

_MARK = re.compile(r"[^\w\s]|_")
_UNSPACED = re.compile(r"[\u3040-\ud7af]")
_COMMON = re.compile(
    r"an?|and|are|as|at|be|by|do|does|for|from|how|i|in|is|it|my|of|on|or|that|the|this|to|was|what|when|which|with"
)
_MAX_TERMS = 64


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def indexed(lesson: Lesson) -> str:
    labels = " ".join([lesson.domain, *lesson.tags, lesson.claim.subject if lesson.claim else ""])
    return " ".join([*words(lesson.content), *_marks(lesson.content), *words(labels)])


def any_word(query: str) -> str:
    """Matches what shares a distinctive word with the query. Empty if the query has no words."""
    every = list(dict.fromkeys(words(query)))
    distinctive = [word for word in every if not _COMMON.fullmatch(word)] or every
    return " OR ".join(f'"{word}"' for word in distinctive[:_MAX_TERMS])


def whole(query: str) -> str:
    """Matches what may hold the query letter for letter. Empty if `any_word` already does just that."""
    found, marks = words(query)[:_MAX_TERMS], _marks(query)[:_MAX_TERMS]
    if len(found) < 2 and not marks:
        return ""
    # The terms of unspaced scripts are not in the order of the text, so they make no phrase.
    phrases = [" ".join(found)] if found and not any(map(_UNSPACED.match, found)) else found
    return " AND ".join(f'"{phrase}"' for phrase in [*phrases, *marks])


def _marks(text: str) -> list[str]:
    """Symbols as terms that no word can equal, so that `=1+1` is found without reading every entry."""
    return [f"§{ord(mark)}" for mark in dict.fromkeys(_MARK.findall(unicodedata.normalize("NFKC", text)))]
