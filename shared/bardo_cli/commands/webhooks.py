"""The command that shows how webhooks fared."""

from typing import Annotated

import typer

from bardo_cli.session import Session
from bardo_cli.text import table


def webhooks(
    session: Session,
    failed: Annotated[bool, typer.Option("--failed", help="Only those being retried or given up.")] = False,
    tail: Annotated[int, typer.Option(min=1, metavar="N", help="How many of the latest.")] = 50,
    send: Annotated[bool, typer.Option("--send", help="First try what is due in an embedded home.")] = False,
) -> None:
    """List the latest webhook deliveries, and how each stands."""
    from bardo_operations.webhooks import deliveries, send_due

    if send:
        send_due(session.place)
    latest = deliveries(session.place, tail, failed=failed)

    def show() -> None:
        columns = ["host", "topic", "about", "status", "attempts", "error"]
        rows = ([f"{it['time']:%m-%d %H:%M:%S}", *(str(it[name] or "") for name in columns)] for it in latest)
        table(["time", *columns], rows)

    session.answer({"deliveries": latest}, show if latest else "None has failed." if failed else "None has been sent.")
