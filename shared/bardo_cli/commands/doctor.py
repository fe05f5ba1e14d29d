"""The command that checks an installation."""

from typing import Annotated

import typer

from bardo_cli.session import FAILED, UNREACHABLE, Session
from bardo_cli.text import say, table

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "unknown": "dim"}


def doctor(
    session: Session,
    nats_monitor: Annotated[
        str | None, typer.Option(metavar="URL", help="A NATS monitoring port, such as http://127.0.0.1:8222.")
    ] = None,
) -> None:
    """Check the servers, the stores' size and growth, the services and the token, and say what to put right."""
    from bardo_operations.doctor import rounds

    checks = rounds.examine(session.place, nats_monitor)
    failed = [check.name for check in checks if check.status == "failed"]

    def show() -> None:
        table(["check", "status", "found"], [(it.name, (it.status, _STYLES[it.status]), it.detail) for it in checks])
        for check in checks:
            if check.advice:
                say(f"{check.name}: {check.advice}", _STYLES[check.status])

    session.answer({"ok": not failed, "mode": "fleet" if session.place.nats else "embedded", "checks": checks}, show)
    if failed:
        raise typer.Exit(UNREACHABLE if set(failed) & set(rounds.UNREACHABLE) else FAILED)
