"""What the dashboard keeps between requests: the plots so far, and the last audit."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock, Thread

from bardo.link import Link
from bardo_report.curves import Curves
from bardo_report.survey import Audit

logger = logging.getLogger("bardo")

_READING_S = 2.0


@dataclass(frozen=True)
class Extras:
    """What only the command that starts the gateway can give it. An audit needs every service's code."""

    home: Path | None = None
    audit: Callable[[Link], Audit] | None = None


class Dashboard:
    def __init__(self, link: Link, extras: Extras) -> None:
        self.curves, self.home = Curves(link), extras.home
        self.audit: Audit | None = None
        self._link, self._verify, self._verifying = link, extras.audit, Lock()

    @property
    def auditing(self) -> bool | None:
        """None where no audit can be run."""
        return self._verifying.locked() if self._verify else None

    def catch_up(self) -> bool:
        """A long history is read a little with each request."""
        with self.curves.lock:
            return self.curves.read(_READING_S)

    def start_audit(self) -> bool:
        """False if one is running already."""
        if started := bool(self._verify) and self._verifying.acquire(blocking=False):
            Thread(target=self._run_audit, daemon=True).start()
        return started

    def _run_audit(self) -> None:
        try:
            assert self._verify
            self.audit = self._verify(self._link)
        except Exception as error:
            logger.warning("the audit could not finish: %r", error)
            self.audit = Audit(False, 0, [f"It could not finish: {error}"], 0, datetime.now(UTC))
        finally:
            self._verifying.release()
