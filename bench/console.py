"""The real `bardo tui` on a pseudo-terminal, over a large home; and the size of a report."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import tempfile
import termios
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from random import Random
from statistics import median

import bardo
from bench.report import Report
from tests.support.fleet import BARDO
from tests.support.streams import as_ticks, guesses

GOLEMS, TICKS, ENTRIES = 1_000, 1_000, 10_000
DOWN, RIGHT, LEFT = "\x1b[B", "\x1b[C", "\x1b[D"
_QUIET_S = 0.3


def _fill(home: str) -> None:
    """One golem in ten fades, and the regimes change often, which is the costly case for a plot."""
    random = Random(0)
    words = [f"word{number}" for number in range(2_000)]
    with bardo.connect(home) as clade:
        for number in range(GOLEMS):
            golem = clade.summon(f"golem-{number:04}", equip=False, settings={"knowledge.last_words_s": 0})
            pairs = guesses(number, (200, 0.9), (TICKS - 200, 0.9 if number % 10 else 0.3))
            golem.report(as_ticks(pairs, regime=[f"regime {tick // 50 % 3}" for tick in range(TICKS)]))
        lessons = (
            {"content": " ".join(random.sample(words, 12)), "confidence": random.uniform(0.5, 1)}
            for _ in range(ENTRIES)
        )
        clade.library.add([lesson | {"domain": random.choice(words[:20])} for lesson in lessons])


class Terminal:
    def __init__(self, home: str) -> None:
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
        self._began, self._seen = time.perf_counter(), b""
        environment = os.environ | {"TERM": "xterm-256color", "BARDO_EMBEDDINGS": "off"}
        self._process = subprocess.Popen(
            [*BARDO, "tui", "--home", home], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
        )
        os.close(theirs)

    def until(self, text: str) -> float:
        """The time from the start, or from the last key, until that text is drawn."""
        while text.encode() not in self._seen:
            assert select.select([self._ours], [], [], 60)[0], f"{text!r} never came"
            self._seen += os.read(self._ours, 65_536)
        return time.perf_counter() - self._began

    def press(self, key: str, text: str, *, rest_s: float = 0.05) -> float:
        while select.select([self._ours], [], [], rest_s)[0]:
            os.read(self._ours, 65_536)
        self._began, self._seen = time.perf_counter(), b""
        os.write(self._ours, key.encode())
        return 1_000 * self.until(text)

    def close(self) -> None:
        os.write(self._ours, b"q")
        while self._process.poll() is None:
            if select.select([self._ours], [], [], 0.05)[0]:
                try:
                    os.read(self._ours, 65_536)
                except OSError:
                    break
        assert self._process.wait() == 0
        os.close(self._ours)


def _keys(terminal: Terminal, report: Report) -> None:
    def moves(where: str, keys: list[str], text: str) -> None:
        times = [terminal.press(key, text) for key in islice(cycle(keys), 30)]
        report.figure(f"a move in {where}, median of 30, ms", median(times))
        report.figure("  the slowest, ms", max(times), at_most=100)

    def opening(where: str, key: str, frame: str, content: str) -> None:
        report.figure(
            f"first opening {where}: the screen, ms", terminal.press(key, frame, rest_s=_QUIET_S), at_most=100
        )
        report.figure("  its content, ms", 1_000 * terminal.until(content))

    moves("the clade", [DOWN], "▸")
    opening("the Library", "2", "[2 Library]", "10,000 entries")
    moves("the Library", [DOWN], "▸")
    opening("the palace", "P", "follow corridor", "here")
    moves("the palace", [LEFT, RIGHT], "here")
    opening("the timeline", "5", "[5 Timeline]", "turning points")
    report.figure("back to the clade, ms", terminal.press("1", "[1 Clade]", rest_s=_QUIET_S), at_most=100)


def measure(report: Report, home: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if home is None:
            _fill(home := folder)
        openings = []
        for turn in range(5):
            with closing(Terminal(home)) as terminal:
                openings.append(terminal.until("1,000 golems"))
                if turn == 4:
                    what = f"opening on {GOLEMS:,} golems and {ENTRIES:,} entries, median of 5, s"
                    report.figure(what, median(openings), at_most=2)
                    _keys(terminal, report)
        out, start = Path(folder, "report.html"), time.perf_counter()
        subprocess.check_output([*BARDO, "report", "--home", home, "--out", out])
        report.figure(f"a report on their {GOLEMS * TICKS:,} ticks, MB", out.stat().st_size / 1e6, at_most=5)
        report.figure("  with its audit, s", time.perf_counter() - start)
