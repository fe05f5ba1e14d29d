"""Audits every log of a clade or of an export, and names what it could not check."""

import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Any

from bardo.place import Place
from bardo.services import CORE
from bardo_audit.export.format import Kept
from bardo_audit.export.loading import Progress, load
from bardo_audit.export.reading import Export
from bardo_audit.findings import Found
from bardo_audit.further import Reach, reach
from bardo_audit.verify import Verification, verify
from bardo_runtime import Service


def verify_whole(
    whole: Reach,
    key: bytes | None,
    kept: Mapping[str, Kept],
    progress: Progress | None,
    archive: Path | None = None,
    *,
    views: bool = True,
) -> Verification:
    reached = whole.link.topology.partitioned.keys()
    further = {name: it for name, it in whole.code.items() if it.audited and it.sources().keys() <= reached}
    kept = {log: tip for log, tip in kept.items() if log.partition(".")[0] not in whole.silent}
    # Someone else's decision may print, and that must not get into the audit's own answer.
    with redirect_stdout(sys.stderr):
        audit = verify(whole.link, key, progress=progress, kept=kept, views=views, further=further, archive=archive)
    used = {log.partition(".")[0] for log, head in audit.heads.items() if head.position}
    return audit.model_copy(update={"unchecked": sorted(used - {*CORE, *further}), "left_out": whole.silent})


def verify_export(
    export: Export,
    kept: Mapping[str, Kept],
    progress: Progress,
    own: Sequence[Service[Any]] = (),
    archive: Path | None = None,
) -> Verification:
    """Works in a temporary folder, with no clade at hand."""
    with tempfile.TemporaryDirectory() as folder:
        place = Place(Path(folder), None, None, "default")
        try:
            with closing(place.open_database(export.opening.partitions)) as database:
                # Without services nothing is folded yet, so a forged event is left for the audit to name.
                load(export, database, (), progress)
        except Found as found:
            return Verification(ok=False, events=export.opening.events, findings=[found.finding], heads={})
        with reach(place, own) as whole:
            # The first line is not hashed, so what it calls left out excuses no kept head.
            audit = verify_whole(whole, place.known_key(), kept, progress, archive, views=False)
    return audit.model_copy(update={"left_out": export.opening.left_out or []})
