"""Commands that carry a clade's whole history out as a file, and back in."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bardo_cli.session import Session
from bardo_cli.text import counted, progress_bar

_KEY = "The clade key is not in an export: carry clade.key or BARDO_CLADE_KEY over separately."


def export(
    session: Session, file: Annotated[Path, typer.Argument(help="Gzipped if it ends in .gz. - is standard output.")]
) -> None:
    """Write the clade's whole history as JSON Lines. A fleet may keep working meanwhile."""
    from bardo_operations import transfer

    events, left_out = transfer.export(session.place, sys.stdout.buffer if file == transfer.PIPE else file)
    for name in left_out:
        session.note(f"note: no {name} service is running, so any log that it has is left out")
    if file != transfer.PIPE:
        document = {"file": str(file), "events": events, "left_out": left_out}
        session.answer(document, f"Wrote {counted(events, 'event')} to {file}. {_KEY}")


def import_history(
    session: Session, file: Annotated[Path, typer.Argument(help="From `bardo export`. - is standard input.")]
) -> None:
    """Restore an export into an empty home or database: all of it, or nothing."""
    from bardo_operations import transfer

    with progress_bar("Importing") as progress:
        events, changed = transfer.restore(session.place, file, progress)
    text = f"Imported {counted(events, 'event')}. {_KEY}" if changed else "This history is already there."
    session.answer({"changed": changed, "events": events}, text)
