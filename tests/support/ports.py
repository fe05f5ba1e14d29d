"""Loopback ports that stay free until a test's server binds them, and between its restarts.

A port that the system chooses can be taken meanwhile by any outgoing connection, so these lie below that range.
"""

import socket

from bardo_operations.local_nats import free_port

_BLOCK = 500


def _ports():
    for first in range(12_000, 32_000, _BLOCK):
        # Holding a block's first port keeps other test processes out of the block.
        with socket.socket() as claim:
            try:
                claim.bind(("127.0.0.1", first))
            except OSError:
                continue
            yield from filter(free_port, range(first + 1, first + _BLOCK))


_unused = _ports()


def unused_port():
    return next(_unused)
