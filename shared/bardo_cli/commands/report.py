"""Writes the clade's story as one HTML file."""

from pathlib import Path
from typing import Annotated

import typer

from bardo import Refused
from bardo_cli.session import FAILED, Session
from bardo_cli.text import progress_bar


def report(
    session: Session,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="It is replaced if it exists.")] = Path("report.html"),
    no_audit: Annotated[bool, typer.Option("--no-audit", help="Skip the audit, which takes the most time.")] = False,
) -> None:
    """Write one HTML file, which needs no network, with every life, lineage and rule, and the audit's verdict."""
    from bardo_operations.audit import verify
    from bardo_report.pages import write_report
    from bardo_report.survey import Audit

    if (out.exists() and not out.is_file()) or not out.parent.is_dir():
        raise Refused(f"--out {out} must be a file in a folder that exists")
    with session.link() as link, progress_bar("Verifying") as progress:
        audit = None if no_audit else Audit.of(verify(session.place, progress))
        damage = write_report(out, link, session.place, audit)
    problem = next(iter(audit.problems if audit else ()), damage)
    document = {"out": out, "bytes": out.stat().st_size, "ok": False if problem else audit and audit.ok}
    session.answer(document, f"Wrote {out}, {out.stat().st_size / 1_000:,.0f} kB.")
    if problem:
        session.note(f"FAILED: {problem}")
        raise typer.Exit(FAILED)
