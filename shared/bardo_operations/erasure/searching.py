"""Finds text inside other text: one needle in any spelling, or any of a great many phrases exactly."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote

Span = tuple[int, int]

_WORD = re.compile(r"\w+")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|([nrt])|(.))")


def folded(text: str) -> str:
    """Without the differences of case and of Unicode's equivalent forms."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())


class Needle:
    """A literal text, in any case, Unicode form and spacing."""

    def __init__(self, text: str) -> None:
        self._pattern = re.compile(r"\s+".join(map(re.escape, folded(text).split())))

    def spans(self, text: str) -> list[Span]:
        found = [match.span() for match in self._pattern.finditer(folded(text))]
        if text.isascii() or not found:
            return found
        # Folding changes lengths, so each folded character is traced back to the one that it came from.
        sources = [place for place, char in enumerate(text) for _ in folded(char)]
        return [(sources[start], sources[end - 1] + 1) for start, end in found]


class Phrases:
    """Texts to be found as whole words. A search costs the same however many there are."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._texts: set[str] = set()
        self._shapes: dict[str, set[Span]] = defaultdict(set)
        """By first word, where in a phrase that word starts, and the phrase's length."""
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        if word := _WORD.search(text):
            self._texts.add(text)
            self._shapes[word[0]].add((word.start(), len(text)))

    def spans(self, text: str) -> Iterator[Span]:
        """From left to right, the longest at each place."""
        reached = 0
        for word in _WORD.finditer(text) if self._texts else ():
            best = None
            for lead, length in self._shapes.get(word[0], ()):
                start, end = word.start() - lead, word.start() - lead + length
                whole = start >= reached and end <= len(text) and text[start:end] in self._texts
                if whole and not (end < len(text) and _WORD.fullmatch(text, end - 1, end + 1)):
                    best = best if best and best[1] - best[0] > length else (start, end)
            if best:
                reached = best[1]
                yield best


def readings(text: str) -> Iterator[str]:
    """What the text says if it is percent-encoded, has backslash escapes, or is UTF-8 taken for Latin-1."""
    if "%" in text:
        yield unquote(text)
    if "\\" in text:
        yield _ESCAPE.sub(lambda it: it[4] or (" " if it[3] else chr(int(it[1] or it[2], 16))), text)
    if not text.isascii():
        with suppress(UnicodeError):
            yield text.encode("latin-1").decode()
