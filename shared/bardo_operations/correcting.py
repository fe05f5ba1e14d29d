"""What a log needs beyond plain ingestion when it corrects stored outcomes, or is only tried out."""

import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from bardo.correcting import Corrector
from bardo.link import Link
from bardo.place import Place
from bardo.services import CORE, build
from bardo_contracts.base import Model
from bardo_contracts.corrections import OUTCOMES, CorrectionReceipt
from bardo_contracts.errors import Refused
from bardo_contracts.ticks import Ticks
from bardo_files.chunks import listed
from bardo_files.predictions import PredictionLog
from bardo_runtime import Environment, Service
from bardo_runtime.embedded import Embedded

_OF_LIVES = ("succession", "intake", "fitness", "senescence", "lookout")


class Correcting(NamedTuple):
    why: str
    withdraw_blank: bool
    """Whether a row without an outcome withdraws the stored one. Otherwise a blank cell changes nothing."""

    def check(self, log: PredictionLog, known: Collection[str]) -> None:
        """Refuses a file that would only add ticks or golems, or withdraw everything, by mistake."""
        if not log.names_ticks:
            raise Refused("--correct needs a tick or timestamp column, to say which rows it corrects")
        if self.withdraw_blank and not log.has_outcomes:
            raise Refused("--withdraw-blank needs a column of outcomes, in which the cells to withdraw are empty")
        if not any(golem.id in known for golem in log.golems):
            names = listed([golem.id for golem in log.golems], 3)
            raise Refused(
                f"there is no golem {names} to correct; name one with --golem, or leave out --correct", "unborn"
            )

    def send(self, link: Link, golem: str, batches: Iterable[Ticks], *, dry_run: bool) -> CorrectionReceipt:
        corrector = Corrector(link, golem, self.why, link.by, dry_run=dry_run)
        for ticks in batches:
            outcomes = [cells for (field, _), cells in ticks.columns().items() if field in OUTCOMES]
            rows = zip(ticks.tick, *outcomes, strict=True) if self.withdraw_blank else ()
            corrector.send(ticks, [tick for tick, *cells in rows if all(cell is None for cell in cells)])
        return corrector.send(None, more=False)


@contextmanager
def copy_of_lives(place: Place, stage: Callable[[str], AbstractContextManager[Callable[..., None]]]) -> Iterator[Link]:
    """A throw-away copy of the scores and clocks. The services that call models or receivers do not run in it."""
    from bardo_audit.export.loading import load
    from bardo_audit.export.reading import Export
    from bardo_audit.export.writing import lines, opening_of
    from bardo_operations.connection import connected

    with tempfile.TemporaryDirectory() as folder:
        copy, file = Place(Path(folder), None, None, "default"), Path(folder, "export")
        with connected(place) as real, file.open("wb") as out:
            logs = [log for name in CORE for log in real.topology.logs(name)]
            out.writelines(lines(real.transport, opening_of(real.transport, logs, place.clade)))
        environment = Environment(secret_key=lambda: place.known_key() or copy.key(), folder=copy.folder)
        running = [service for name in _OF_LIVES if (service := build(name, environment))]
        idle = [Service(name, Model, partitioned=it) for name, it in CORE.items() if name not in _OF_LIVES]
        export = Export(file, "the copy")
        with closing(copy.open_database(export.opening.partitions)) as database, stage("Copying") as progress:
            load(export, database, running, progress)
        with closing(Link(Embedded([*running, *idle], copy.open_database()))) as link:
            link.by = place.actor()
            yield link
