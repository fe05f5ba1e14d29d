"""Commands that carry a clade's whole history out as a file, and back in."""

import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bardo import Refused
from bardo_cli.session import Session
from bardo_cli.text import counted, progress_bar, say
from bardo_files.writing import write_whole

if TYPE_CHECKING:
    from bardo_audit.export.reading import Export

_KEY = "The clade key is not in an export: carry clade.key or BARDO_CLADE_KEY over separately."


def export(
    session: Session, file: Annotated[Path, typer.Argument(help="Gzipped if it ends in .gz. - is standard output.")]
) -> None:
    """Write the clade's whole history as JSON Lines. A fleet may keep working meanwhile."""
    from bardo_audit.export.writing import lines, opening_of
    from bardo_audit.further import reach

    place, piped = session.place, str(file) == "-"
    if not place.exists():
        raise Refused(f"there is no clade in {place.folder}; is it the right --home?")
    if file.is_dir() and not piped:
        raise Refused(f"{file} is a folder; name a file in it")
    with reach(place) as (transport, logs, silent):
        opening = opening_of(transport, logs, place.clade)
        if not opening.events:
            raise Refused(f"the clade {place.clade!r} has no events; is it the right --home, --database or --clade?")
        for name in silent:
            session.note(f"note: no {name} service is running, so any log that it has is left out")
        pieces = lines(transport, opening)
        if piped:
            sys.stdout.buffer.writelines(pieces)
            return
        write_whole(file, _gzipped(pieces) if file.suffix.lower() == ".gz" else pieces)
    document = {"file": str(file), "events": opening.events, "left_out": silent}
    session.answer(document, lambda: say(f"Wrote {counted(opening.events, 'event')} to {file}. {_KEY}"))


def import_history(
    session: Session, file: Annotated[Path, typer.Argument(help="From `bardo export`. - is standard input.")]
) -> None:
    """Restore an export into an empty home or database: all of it, or nothing."""
    from bardo_audit.export.restoring import restore

    with opened(file) as history, progress_bar("Importing") as progress:
        changed = restore(history, session.place, progress)
    events = history.opening.events
    text = f"Imported {counted(events, 'event')}. {_KEY}" if changed else "This history is already there."
    session.answer({"changed": changed, "events": events}, lambda: say(text))


@contextmanager
def opened(file: Path) -> Iterator["Export"]:
    """An export is read more than once, so a pipe is copied first."""
    from bardo_audit.export.reading import Export

    piped = str(file) == "-"
    if not (piped or file.is_fifo()):
        yield Export(file, str(file))
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "export")
        with nullcontext(sys.stdin.buffer) if piped else file.open("rb") as stream, copy.open("wb") as target:
            shutil.copyfileobj(stream, target)
        yield Export(copy, "standard input" if piped else str(file))


def _gzipped(pieces: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(3, wbits=16 + zlib.MAX_WBITS)
    yield from map(packer.compress, pieces)
    yield packer.flush()
