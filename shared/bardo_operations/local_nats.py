"""A nats-server of the user's own, on loopback, that ends when Bardo does."""

import ctypes
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bardo_contracts.errors import Refused, Unavailable

DEFAULT_PORT = 4222
_START_S = 30
_PR_SET_PDEATHSIG = 1


def find_server() -> str | None:
    # Debian installs it in /usr/sbin, which is not on an ordinary user's PATH.
    return shutil.which("nats-server", path=f"{os.getenv('PATH', '')}{os.pathsep}/usr/sbin")


def free_port(wanted: int = 0) -> int | None:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", wanted))
        except OSError:
            return None
        return int(probe.getsockname()[1])


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


@contextmanager
def local_nats(folder: Path, port: int | None) -> Iterator[str]:
    """Yields the server's URL. Without a `port`, it takes the usual one if that is free."""
    server = find_server()
    if server is None:
        raise Unavailable("nats-server is not installed (on Debian: apt-get install nats-server); or pass --nats")
    chosen = free_port(DEFAULT_PORT) or free_port() if port is None else free_port(port)
    if chosen is None:
        raise Refused(f"the port {port} is in use; pass another --port, or --nats to use what runs there")
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [server, "--addr", "127.0.0.1", "--port", str(chosen), "--jetstream", "--store_dir", str(folder)],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            # Its own session keeps Ctrl-C from stopping it before the services have finished.
            start_new_session=True,
            preexec_fn=_end_with_parent if sys.platform == "linux" else None,
        )
    try:
        deadline = time.monotonic() + _START_S
        while b"Server is ready" not in log.read_bytes():
            if process.poll() is not None or time.monotonic() > deadline:
                raise Unavailable(f"nats-server did not start; see {log}")
            time.sleep(0.02)
        yield f"nats://127.0.0.1:{chosen}"
    finally:
        process.terminate()
        process.wait()
