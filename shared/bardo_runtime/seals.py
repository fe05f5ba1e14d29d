"""A digest of an event that stays true when some of its strings are erased, and when nothing else changes.

It covers the bytes outside the strings, the order in which the distinct strings occur, and a salted hash of each.
Erasing a string keeps its hash and destroys its salt. The other strings keep theirs, so they can still be checked.
"""

import hashlib
import struct
from base64 import b64decode, b64encode
from collections.abc import Callable

from bardo_contracts.erasure import is_erased
from bardo_contracts.runtime import Header, Redaction

_LEAF_BYTES = 16


def split(document: bytes) -> list[bytes]:
    """Cuts JSON at its quotes, so that every second piece is a string. Escapes that could hide a quote are masked."""
    return document.replace(b"\\\\", b"\1").replace(b'\\"', b"\2").split(b'"')


def unmasked(piece: bytes) -> bytes:
    return piece.replace(b"\1", b"\\\\").replace(b"\2", b'\\"')


def digest(document: bytes, header: Header) -> str:
    """Empty if the header's proof does not fit the document."""
    pieces = split(document)
    strings = pieces[1::2]
    order = {string: index for index, string in enumerate(dict.fromkeys(strings))}
    leaves, gone = _leaves(header, len(order))
    if len(leaves) != len(order) or not all(is_erased(string.decode()) for string in order if order[string] in gone):
        return ""
    hashes = [
        leaf if i in gone else _salted(leaf, string) for (string, i), leaf in zip(order.items(), leaves, strict=True)
    ]
    pattern = struct.pack(f"<{len(strings)}I", *map(order.__getitem__, strings))
    return hashlib.sha256(b"".join((b'"'.join(pieces[::2]), b"\0", pattern, *hashes))).hexdigest()[:32]


def redaction(document: bytes, header: Header, was: str, is_swapped: Callable[[bytes], bool]) -> Redaction:
    """The proof for the same document once the chosen strings have been replaced."""
    strings = dict.fromkeys(split(document)[1::2])
    leaves, gone = _leaves(header, len(strings))
    for index, string in enumerate(strings):
        if index not in gone and is_swapped(string):
            leaves[index] = _salted(leaves[index], string)
            gone.add(index)
    return Redaction(was=was, gone=sorted(gone), leaves=b64encode(b"".join(leaves)).decode())


def _salted(salt: bytes, string: bytes) -> bytes:
    return hashlib.sha256(salt + string).digest()[:_LEAF_BYTES]


def _leaves(header: Header, count: int) -> tuple[list[bytes], set[int]]:
    if proof := header.redaction:
        joined, gone = b64decode(proof.leaves), set(proof.gone)
    else:
        joined, gone = hashlib.shake_128((header.salt or "").encode()).digest(count * _LEAF_BYTES), set()
    return [joined[at : at + _LEAF_BYTES] for at in range(0, len(joined), _LEAF_BYTES)], gone
