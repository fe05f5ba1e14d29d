"""Text as a search sees it, in the Grimoire and in the Library.

Index `terms(text)`, and look for `wanted(query)`. A term has no ASCII character but letters and digits, so terms that
are joined by spaces pass whole through FTS5's `ascii` tokenizer.
"""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import regex
from Stemmer import Stemmer

from bardo_models.common_words import AMBIGUOUS, COMMON

VERSION = 1
"""Raised when a text's terms change, so that a stored index is rebuilt."""
MOST_WANTED = 64

_LATIN = ("english", "german", "french", "spanish", "portuguese", "italian", "dutch")
_BY_SCRIPT = regex.compile(
    r"(?P<russian>\p{Cyrillic})|(?P<greek>\p{Greek})|(?P<arabic>\p{Arabic})|(?P<hindi>\p{Devanagari})"
    r"|(?P<tamil>\p{Tamil})|(?P<armenian>\p{Armenian})"
)
_COMMON_BY_SCRIPT = frozenset().union(*(words for language, words in COMMON.items() if language not in _LATIN))

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = regex.compile(rf"[\p{{L}}\p{{N}}--{_UNSPACED}][\p{{L}}\p{{N}}\p{{M}}--{_UNSPACED}]*", regex.V1)
_RUN = regex.compile(rf"[{_UNSPACED}--\p{{P}}]+", regex.V1)
_CODE = regex.compile(r"(?<![a-z0-9])[a-z0-9]++(?:[-_./:][a-z0-9]++)+")
_CHARACTER = regex.compile(r"\X")
_HAN = regex.compile(r"\p{Han}")
# Japanese writes its endings and particles in hiragana. The rest are Chinese particles and question words.
_GRAMMAR = regex.compile(r"\p{Hiragana}+|什么|什麼|怎么样|怎么|怎麼|如何|多少|哪里|[的了吗嗎呢是]")
# In other scripts a mark is part of the letter, and to drop it would make another word.
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}\p{Hebrew}\u0435\u0415])\p{M}+|[\p{Cf}--\u200b]", regex.V1)
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})


def terms(text: str) -> list[str]:
    """The stems of its words, in the text's language and without the common ones, then its codes and pairs."""
    text = _unaccented(text)
    language, words = _words(text)
    found = [_stem(word, language) for word in words] + _codes(text)
    for characters in _runs(text):
        found += [*characters, *map("".join, pairwise(characters))]
    return found


def wanted(query: str) -> list[tuple[str, ...]]:
    """For each distinct word of a query, the terms that stand for it. A text has the word if it has any of them.

    A query is too short to show its language, so each word is stemmed in every language that it could be in.
    """
    query = _unaccented(query)
    found = [tuple(dict.fromkeys(_stem(word, language) for language in _LATIN)) for word in _words(query)[1]]
    others = _codes(query)
    for characters in _runs(query):
        # A Chinese character is often a word. A letter of the other scripts is not.
        others += [one for one in characters if len(characters) == 1 or _HAN.match(one)]
        others += map("".join, pairwise(characters))
    return list({forms[0]: forms for forms in [*found, *((term,) for term in others)]}.values())[:MOST_WANTED]


def is_english(text: str) -> bool:
    """True unless its script or its common words say otherwise."""
    text = _unaccented(text)
    letters = [letter.isascii() for letter in text if letter.isalpha()]
    return 2 * sum(letters) >= len(letters) and _words(text)[0] == "english"


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


def _words(text: str) -> tuple[str, list[str]]:
    """The language whose common words it uses most, and its other words."""
    written = _WORD.findall(text)
    words = [word.casefold() if word.isascii() else word.casefold().translate(_STROKED) for word in written]
    language = max(_LATIN, key=lambda language: _signs_of(language, words))
    common, shouted = COMMON[language], text.isupper() and len(words) > 2
    return language, [
        word
        for word, original in zip(words, written, strict=True)
        # "IT" and "WHO" are names.
        if (word not in common and word not in _COMMON_BY_SCRIPT)
        or (len(word) > 1 and original.isupper() and not shouted)
    ]


def _signs_of(language: str, words: list[str]) -> float:
    found = COMMON[language].intersection(words)
    return len(found) + 0.5 if language == "english" else len(found) - len(found & AMBIGUOUS) / 2


@lru_cache(maxsize=1 << 15)
def _stem(word: str, language: str) -> str:
    """A stem is marked with its language, or the Spanish stem of "plane" would find the English "plan"."""
    if any(map(str.isdigit, word)):
        return word
    script = _BY_SCRIPT.match(word)
    # A stemmer must not be shared between threads, and is cheap to make.
    stem: str = Stemmer(script.lastgroup if script else language, 0).stemWord(word) or word
    return stem if script or language == "english" else f"{stem}·{language[:2]}"


def _codes(text: str) -> list[str]:
    """Such as "ERR-4012" and "2.3.1", each as one term, so that the very code ranks above one with the same parts."""
    codes = _CODE.findall(text.lower())
    return ["·".join(regex.split(r"[-_./:]", code)) for code in codes if "_" in code or any(map(str.isdigit, code))]


def _runs(text: str) -> Iterator[list[str]]:
    """The characters of each stretch of a script that puts no spaces between words."""
    for run in () if text.isascii() else _RUN.findall(text):
        for part in [part for part in _GRAMMAR.split(run) if part] or [run]:
            yield _CHARACTER.findall(part)
