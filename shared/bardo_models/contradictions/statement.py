"""Reads an English sentence as what it is about, the values that it gives, and whether it denies them."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

from bardo_models.contradictions import lexicon
from bardo_models.contradictions.lexicon import stem

Kind = Literal["word", "name", "number", "day", "clock"]
MAX_CHARS = 600
"""A longer text says many things, and is not taken as one statement."""

_TOKEN = re.compile(
    r"""(?P<address>[\w.+-]+@[\w.-]*\w|\w+://\S*[\w/]|(?<!\w)[/#@]\w[\w./-]*(?<![.-])|--\w[\w-]*)
    |(?P<day>\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}|q[1-4]\b)
    |(?P<clock>\d\d?(?::\d\d)?\s?[ap]\.?m\b|\d\d?:\d\d|noon\b|midnight\b)
    |(?P<number>v?\d+(?:\.\d+){2,}|v?\d+(?:,\d{3})*(?:\.\d+)?(?:st|nd|rd|th|k)?(?![a-z]*\d))(?:(?<=[\dtdhk])|\b)
    |(?P<code>[a-z][\w.-]*(?:\d|_[a-z]|\.[a-z]{2})(?:[\w.-]*\w)?|\d\w*)
    |(?P<word>[^\W\d_]+(?:'[a-z]+|-(?:in|out|up|down|on|off)\b)?|[%$€£])""",
    re.IGNORECASE | re.VERBOSE,
)
_PREFACE = re.compile(rf"^\W*(?:{lexicon.PREFACES})\b[^:,]{{0,30}}[:,]\s*", re.IGNORECASE)
_FORMERLY = re.compile(rf"(?:\(|,|;|\s)\s*(?:{lexicon.FORMERLY})\s[^,;)]*|[,;(]\s*(?:not|was)\s[^,;)]*", re.IGNORECASE)
_FROM_TO = re.compile(rf"\b((?:{lexicon.CHANGED})\b(?:\s\S+){{0,5}}?)\sfrom\s.{{1,40}}?\sto\b", re.IGNORECASE)
_MONEY = re.compile(r"([$€£])\s?(\d(?:[\d,.]*\d)?k?)")
_SINCE = re.compile(r"\b(?:as of|effective|starting|since)\s(?:\w+\s){0,2}?\w*(?:day|week|month|year|now)\b", re.I)


class Token(NamedTuple):
    kind: Kind
    text: str
    """Stemmed, or a value in one spelling."""
    before: str
    after: str
    """The words on either side, as they were written but in lower case."""
    in_subject: bool
    """Whether no verb or colon has come yet."""


class Statement(NamedTuple):
    tokens: list[Token]
    words: list[str]
    """All of them, in lower case."""
    capitalised: bool
    denied: bool
    conditional: bool
    hedged: bool
    """It says what is usual, and so allows exceptions."""
    changed: bool
    """It says that something is no longer as it was."""

    def texts(self, *kinds: Kind) -> set[str]:
        return {token.text for token in self.tokens if not kinds or token.kind in kinds}


@lru_cache(maxsize=8_192)
def read(text: str) -> Statement:
    whole = " ".join(unicodedata.normalize("NFKC", text[:MAX_CHARS]).replace("\u2019", "'").split())
    whole = _MONEY.sub(r"\2 \1", whole)
    text = _SINCE.sub("", _FROM_TO.sub(r"\1 to", _FORMERLY.sub(" ", _PREFACE.sub("", whole))))
    found = list(_TOKEN.finditer(text))
    words = [match[0].casefold() for match in found]
    tokens, denials, in_subject = list[Token](), 0, True
    for index, (match, word) in enumerate(zip(found, words, strict=True)):
        before, after = words[index - 1] if index else "", "".join(words[index + 1 : index + 2])
        in_subject &= not (word in lexicon.VERBS or (index and ":" in text[found[index - 1].end() : match.start()]))
        if word in lexicon.DENIALS or word.endswith("n't"):
            denials, in_subject = denials + 1, False
        elif word not in lexicon.EMPTY or (match[0].isupper() and len(word) > 1 and not text.isupper()):
            kind, value = _value(match, word, first=not index)
            # Neither "the private bucket is" nor "closes at 5" denies anything.
            describes = word in lexicon.VERBS or (in_subject and not lexicon.VERBS.isdisjoint(words[index:]))
            if kind == "word" and value in lexicon.OPPOSITES and not describes:
                denials, value = denials + 1, lexicon.OPPOSITES[value]
            tokens.append(Token(kind, value, before, after, in_subject))
    return Statement(
        tokens=_in_common_units(tokens),
        words=words,
        capitalised=text[:1].isupper(),
        denied=denials % 2 == 1,
        conditional=not lexicon.CONDITIONS.isdisjoint(words),
        hedged=not lexicon.HEDGES.isdisjoint(words),
        changed=text != whole or not lexicon.CHANGES.isdisjoint(words),
    )


def _value(match: re.Match[str], word: str, *, first: bool) -> tuple[Kind, str]:
    match match.lastgroup:
        case "number":
            return "number", _number(word)
        case "clock":
            return "clock", _clock(word)
        case "day":
            return "day", word
        case "address" | "code":
            return "name", word
    word = word.removesuffix("'s")
    if word in lexicon.NUMBERS:
        return "number", str(lexicon.NUMBERS[word])
    if day := lexicon.DAYS.get(word):
        return "day", day
    # The first word has a capital whatever it is.
    named = match[0][1:] != match[0][1:].lower() or (match[0][0].isupper() and not first)
    return ("name" if named else "word"), stem(lexicon.SYNONYMS.get(word, word))


def _number(text: str) -> str:
    digits = re.sub(r"^v|,|(st|nd|rd|th|k)$", "", text)
    return digits if digits.count(".") > 1 else f"{float(digits) * (1_000 if text.endswith('k') else 1):.12g}"


def _clock(text: str) -> str:
    if not (found := re.match(r"(\d+):?(\d*)\s?([ap]?)", text)):
        return "12:00" if text == "noon" else "0:00"
    hour = int(found[1]) % 12 + 12 * (found[3] == "p") if found[3] else int(found[1])
    return f"{hour}:{found[2] or '00'}"


def _in_common_units(tokens: list[Token]) -> list[Token]:
    """So that two weeks equal 14 days, and twenty five equals 25."""
    joined: list[Token] = []
    for token in tokens:
        last = joined[-1] if joined and joined[-1].kind == "number" and joined[-1].text.count(".") < 2 else None
        if last and token.kind == "number" and token.before in lexicon.NUMBERS and token.text.count(".") < 2:
            size, part = float(last.text), float(token.text)
            joined[-1] = last._replace(
                text=f"{size * part if part >= 100 or size < 1 else size + part:.12g}", after=token.after
            )
        elif token.kind in ("word", "name") and token.text in lexicon.UNITS and (last or token.before in ("a", "an")):
            factor, unit = lexicon.UNITS[token.text]
            amount = last or token._replace(kind="number", text="1")
            joined[len(joined) - bool(last) :] = [amount._replace(text=f"{float(amount.text) * factor:.12g}")]
            joined.append(token._replace(kind="word", text=unit))
        else:
            joined.append(token)
    return joined
