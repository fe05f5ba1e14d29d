"""Commands that say how long ticks and traces are kept, and drop the older ones."""

from pathlib import Path
from typing import Annotated

import typer

from bardo import retention
from bardo.words import size
from bardo_cli.session import Session
from bardo_cli.text import counted, progress_bar, say
from bardo_contracts.errors import Refused


def set_age(
    session: Session,
    days: Annotated[float, typer.Option(help="How long to keep them, from when Bardo recorded them.")],
    archive: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Move older ones to files here. [default: drop them]")
    ] = None,
) -> None:
    """Say how long ticks and traces are kept. `bardo compact` then removes the older ones."""
    # On a fleet, the folder need only exist where compactions run.
    if archive and not session.place.nats:
        archive.expanduser().mkdir(parents=True, exist_ok=True)
    _choose(session, days, archive)


def off(session: Session) -> None:
    """Keep everything from now on."""
    _choose(session, None, None)


def _choose(session: Session, days: float | None, archive: Path | None) -> None:
    from bardo_operations.retention import choose

    with session.link(create=True) as link:
        changed, policy = choose(link, days, archive), retention.policy_of(link)
    advice = " Run `bardo compact` regularly." if days is not None else ""
    session.answer({"changed": changed, "retention": policy}, _told(policy) + advice)


def show(session: Session) -> None:
    """Show how long ticks and traces are kept, who chose that, and what has been dropped or archived."""
    from bardo_audit import archives

    with session.link() as link:
        policy, before, files = retention.policy_of(link), retention.dropped_before(link), archives.paths(link)

    def draw() -> None:
        say(_told(policy))
        if before:
            say(f"So far, {retention.gone(before)}.")
        for file in files:
            say(file, "dim")

    session.answer({"retention": policy, "dropped_before": before, "archives": files}, draw)


def _told(policy: retention.Policy | None) -> str:
    if policy is None:
        return "Everything is kept."
    fate = f"move to {policy.archive}" if policy.archive else "are dropped"
    what = "Everything is kept" if policy.days is None else f"After {policy.days:g} days, ticks and traces {fate}"
    return f"{what}, as {policy.by} chose on {policy.since:%Y-%m-%d}."


def compact(
    session: Session,
    service: Annotated[
        list[str] | None,
        typer.Option(metavar="MODULE:NAME", help="A service of your own on this home, which then catches up first."),
    ] = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="SERVICE", help="Do not wait for this service of yours to read on.")
    ] = None,
) -> None:
    """Audit the record, then archive or drop the ticks and traces that are past their age. Safe to repeat."""
    from bardo.services import CORE
    from bardo_operations import audit
    from bardo_operations.retention import compact as run

    if core := CORE.keys() & (without or ()):
        raise Refused(f"--without takes a service of your own, and {min(core)} is one of Bardo's")
    with progress_bar("Verifying") as progress:
        done = run(session.place, progress, audit.own_services(service or ()), without or ())
    for note in done.notes:
        session.note(f"note: {note}")

    def draw() -> None:
        if done.before is None:
            return say("Everything is kept. `bardo retention set --days N` sets an age.")
        moment = f"{done.before:%Y-%m-%d %H:%M} UTC"
        if not (done.dropped or done.held):
            return say(f"Nothing to drop from before {moment}.")
        files = f", and wrote {counted(len(done.archives), 'archive file')}" if done.archives else ""
        say(f"Dropped {counted(done.dropped, 'event')} ({size(done.dropped_bytes)}) from before {moment}{files}.")
        if done.held:
            say(f"Kept {done.held:,} more, which later reports or corrections need, or whose ticks have no order.")
        return None

    session.answer(done, draw)
