"""Audits an export in a temporary folder, with no clade at hand."""

import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from bardo.link import Link
from bardo.place import Place
from bardo.services import CORE
from bardo_audit.export.format import Kept
from bardo_audit.export.loading import Progress, load
from bardo_audit.export.reading import Export
from bardo_audit.findings import Found
from bardo_audit.verify import Verification, verify
from bardo_runtime.embedded import Embedded


def verify_export(export: Export, kept: Mapping[str, Kept], progress: Progress) -> Verification:
    with tempfile.TemporaryDirectory() as folder:
        place = Place(Path(folder), None, None, "default")
        services, key = place.services(*CORE), place.known_key()
        try:
            with closing(place.open_database(export.opening.partitions)) as database:
                # Without services nothing is folded yet, so a forged event is left for the audit to name.
                load(export, database, (), progress)
        except Found as found:
            return Verification(ok=False, events=export.opening.events, findings=[found.finding], heads={})
        with closing(Link(Embedded(services, place.open_database()))) as link:
            return verify(link, key, progress=progress, kept=kept, views=False)
