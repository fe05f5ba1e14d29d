"""A digest of an event that stays true when some of its strings are erased, and when nothing else changes.

It covers the event's outline, in which each distinct string is replaced by its number, and a salted hash of each
string. Erasing a string keeps its hash and destroys its salt. The others keep theirs, so they can still be checked.

The text ids of a large batch of ticks count as one string, since a hash for each would double the cost of a report.
Once one of them is erased, the seal no longer vouches for the other ids of that batch.
"""

import hashlib
import re
import struct
from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import lru_cache
from operator import add

from bardo_contracts.erasure import is_erased
from bardo_contracts.runtime import Header, Redaction

_LEAF_BYTES = 16
_MANY_IDS = re.compile(rb'"tick":\[((?:"[^"]*+",){256,}+"[^"]*+")\]')
# JSON holds no raw control characters, so 1 and 2 can mask escapes, 3 stand for a run of ids, and 4 mark a number.


def split(document: bytes) -> list[bytes]:
    """Cuts JSON at its quotes, so that every second piece is a string."""
    return _masked(document).split(b'"')


def _masked(document: bytes) -> bytes:
    """Without the escapes that could hide a quote."""
    return document.replace(b"\\\\", b"\1").replace(b'\\"', b"\2") if b"\\" in document else document


def unmasked(piece: bytes) -> bytes:
    return piece.replace(b"\1", b"\\\\").replace(b"\2", b'\\"')


def digest(document: bytes, header: Header) -> str:
    """Empty if the header's proof does not fit the document."""
    outline, distinct = _outlined(document)
    leaves, gone = _leaves(header, len(distinct))
    if len(leaves) != len(distinct) or not all(0 <= i < len(leaves) and is_erased(distinct[i].decode()) for i in gone):
        return ""
    hashes = _salted(leaves, distinct)
    for index in gone:
        hashes[index] = leaves[index]
    return hashlib.sha256(b"".join((outline, b"\0", *hashes))).hexdigest()[:32]


def redaction(document: bytes, header: Header, was: str, is_swapped: Callable[[bytes], bool]) -> Redaction:
    """The proof for the same document once the chosen strings have been replaced."""
    _, distinct = _outlined(document)
    leaves, gone = _leaves(header, len(distinct))
    for index, salted in enumerate(_salted(leaves, distinct)):
        if index not in gone and any(map(is_swapped, distinct[index].split(b'"')[1::2] or [distinct[index]])):
            leaves[index] = salted
            gone.add(index)
    return Redaction(was=was, gone=sorted(gone), leaves=b64encode(b"".join(leaves)).decode())


def _outlined(document: bytes) -> tuple[bytes, list[bytes]]:
    """The outline, and the distinct strings in the order in which they first occur, followed by any runs of ids."""
    parts = _MANY_IDS.split(_masked(document))
    pieces = b"\3".join(parts[::2]).split(b'"')
    strings = pieces[1::2]
    distinct = dict.fromkeys(strings)
    numbers = dict(zip(distinct, _numbers(len(distinct).bit_length()), strict=False))
    pieces[1::2] = map(numbers.__getitem__, strings)
    return b"".join(pieces), [*distinct, *parts[1::2]]


@lru_cache(maxsize=16)
def _numbers(bits: int) -> list[bytes]:
    return [b"\4%x\4" % number for number in range(2**bits)]


def _salted(salts: list[bytes], strings: list[bytes]) -> list[bytes]:
    """BLAKE2, since on short inputs it takes two thirds of the time of SHA-256."""
    return [hashed.digest()[:_LEAF_BYTES] for hashed in map(hashlib.blake2s, map(add, salts, strings))]


def _leaves(header: Header, strings: int) -> tuple[list[bytes], set[int]]:
    if proof := header.redaction:
        joined, gone = b64decode(proof.leaves), set(proof.gone)
    else:
        joined, gone = hashlib.shake_128((header.salt or "").encode()).digest(strings * _LEAF_BYTES), set()
    return list(struct.unpack_from(f"{_LEAF_BYTES}s" * (len(joined) // _LEAF_BYTES), joined)), gone
