"""Large rows are stored as Zstandard frames. Hashes are of the plain bytes, so nothing above the store can tell."""

from contextlib import suppress

import zstandard

# Smaller rows stay readable in SQL, and would gain little.
_FROM_BYTES = 2_000
_MAX_BYTES = 500_000_000


def packed(body: bytes) -> bytes:
    return body if len(body) < _FROM_BYTES else zstandard.compress(body, 1)


def unpacked(row: object) -> bytes:
    """A damaged row is given as it is, so that it reaches the audit and fails its hash there."""
    body = row if isinstance(row, bytes) else str(row).encode()
    if body.startswith(zstandard.FRAME_HEADER):
        with suppress(zstandard.ZstdError):
            if zstandard.frame_content_size(body) <= _MAX_BYTES:
                return zstandard.decompress(body)
    return body
