"""Writes the clade's story as one HTML file."""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bardo import Refused
from bardo.link import Link
from bardo.place import Place
from bardo_cli.session import FAILED, Session
from bardo_cli.text import progress_bar, say

if TYPE_CHECKING:
    from bardo_audit.verify import Verification
    from bardo_report.survey import Audit


def report(
    session: Session,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="It is replaced if it exists.")] = Path("report.html"),
    no_audit: Annotated[bool, typer.Option("--no-audit", help="Skip the audit, which takes the most time.")] = False,
) -> None:
    """Write one HTML file, which needs no network, with every life, lineage and rule, and the audit's verdict."""
    if (out.exists() and not out.is_file()) or not out.parent.is_dir():
        raise Refused(f"--out {out} must be a file in a folder that exists")
    with session.link() as link, progress_bar("Verifying") as progress:
        audit = None if no_audit else audited(session.place, link, progress)
        damage = write(out, session.place, link, audit)
    problem = next(iter(audit.problems if audit else ()), damage)
    document = {"out": out, "bytes": out.stat().st_size, "ok": False if problem else audit and audit.ok}
    session.answer(document, lambda: say(f"Wrote {out}, {out.stat().st_size / 1_000:,.0f} kB."))
    if problem:
        session.note(f"FAILED: {problem}")
        raise typer.Exit(FAILED)


def audited(place: Place, link: Link, progress: Callable[[int, int], None] | None = None) -> "Audit":
    from bardo_audit.verify import verify

    return verdict_of(verify(link, place.known_key(), progress=progress))


def verdict_of(found: "Verification") -> "Audit":
    from bardo_report.survey import Audit

    problems = [f"At {finding.at}: {finding.problem}" for finding in found.findings]
    return Audit(found.ok, found.events, problems, len(found.sealed), datetime.now(UTC))


def write(out: Path, place: Place, link: Link, audit: "Audit | None") -> str | None:
    """Gives the damage, if any kept the record from being read."""
    from bardo_report import pages

    (page, damage), out = pages.report(link, place.clade, place.folder, audit), out.resolve()
    draft = out.with_name(f".{out.name}.{os.getpid()}")
    try:
        draft.write_text(page, "utf-8")
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)
    return damage
