"""What the dashboard keeps between requests: the plots so far, the measures last shown, and the last audit."""

import logging
import time
from datetime import UTC, datetime
from threading import Lock, Thread

from bardo import Clade, GolemStatus, Measures
from bardo.link import Link
from bardo.place import Place
from bardo_report.curves import Curves
from bardo_report.survey import Audit

logger = logging.getLogger("bardo")

_READING_S = 2.0
_MOST_MEASURED, _PAUSE_PER_MEASURING = 100, 10


class Dashboard:
    def __init__(self, link: Link, place: Place) -> None:
        self.curves, self.place = Curves(link), place
        self.audit: Audit | None = None
        self._link, self._verifying = link, Lock()
        self._measured: dict[str, tuple[Measures, float]] = {}

    @property
    def auditing(self) -> bool:
        return self._verifying.locked()

    def catch_up(self) -> bool:
        """Reads a part of a long history with each request. False if more is left."""
        with self.curves.lock:
            return self.curves.read(_READING_S)

    def measures(self, golem: GolemStatus) -> Measures:
        """They read a whole log, so a page that keeps refreshing gets new ones only after a much longer pause."""
        found, good_until = self._measured.get(golem.id, (None, 0.0))
        if found is None or (found.ticks != golem.ticks and time.monotonic() > good_until):
            start, found = time.monotonic(), Clade(self._link).measures(golem.id)
            if len(self._measured) >= _MOST_MEASURED:
                self._measured.clear()
            self._measured[golem.id] = found, start + _PAUSE_PER_MEASURING * (time.monotonic() - start)
        return found

    def start_audit(self) -> bool:
        """False if one is running already."""
        if started := self._verifying.acquire(blocking=False):
            Thread(target=self._run_audit, daemon=True).start()
        return started

    def _run_audit(self) -> None:
        try:
            # The audit loads every service's code, which a gateway otherwise does without.
            from bardo_operations.audit import verify

            self.audit = Audit.of(verify(self.place))
        except Exception as error:
            logger.warning("the audit could not finish: %r", error)
            self.audit = Audit(False, 0, [f"It could not finish: {error}"], 0, datetime.now(UTC))
        finally:
            self._verifying.release()
