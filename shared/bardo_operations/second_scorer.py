"""A second process that scores a large log's ticks in an embedded clade, while the first goes on admitting them.

Both run the same services on the same stores, as any two processes may. Whatever the second has not scored when the
last tick is in, the first does. So if the second fails or never starts, only time is lost.
"""

import gc
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from pathlib import Path

from bardo.clade import open_link
from bardo.link import Link
from bardo.place import Place
from bardo.services import CORE, SERVICES
from bardo_contracts.runtime import Head
from bardo_runtime.embedded import Embedded


class SecondScorer:
    def __init__(self, place: Place) -> None:
        self._place = place
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """It touches no store until it is given work, so it can start while the log is still being read."""
        place = self._place
        if not (self._process or place.nats) and (os.cpu_count() or 1) > 1:
            quiet = subprocess.DEVNULL
            with suppress(OSError):
                command = [sys.executable, "-P", "-m", __name__]
                self._process = subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
            self._tell(json.dumps([str(place.home), place.database, place.clade]))

    @contextmanager
    def scoring(self, link: Link) -> Iterator[Callable[[str], None]]:
        """Gives a function to call with a golem's id once more of its ticks have been admitted."""
        if not (self._process and isinstance(embedded := link.transport, Embedded)):
            yield lambda golem: None
            return
        waiting: dict[str, None] = {}

        def admitted(golem: str) -> None:
            (log,) = link.topology.logs("intake", golem)
            waiting.pop(log, None)
            waiting[log] = None
            self._tell(log)

        with embedded.holding_back(link.topology.logs("intake")):
            yield admitted
            # From the other end, so that the two meet late.
            for log in reversed(waiting):
                _score(link, log)
        self._end_input()

    def close(self) -> None:
        if self._process:
            self._end_input()
            self._process.wait()

    def _tell(self, line: str) -> None:
        if self._process and self._process.stdin:
            with suppress(OSError):
                os.set_blocking(self._process.stdin.fileno(), False)
                self._process.stdin.write(f"{line}\n".encode())

    def _end_input(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()


def _score(link: Link, log: str) -> None:
    link.transport.request(log.replace("intake", "fitness"), Head(after={log: 0}))


def _main() -> None:
    gc.set_threshold(50_000)
    for module in ("numpy", *(SERVICES[name].module for name in CORE)):
        import_module(module)
    gc.freeze()
    home, database, clade = json.loads(sys.stdin.readline())
    if first := sys.stdin.readline():
        with closing(open_link(Place(Path(home), None, database, clade))) as link:
            _score(link, first.strip())
            for log in sys.stdin:
                _score(link, log.strip())


if __name__ == "__main__":
    _main()
