"""The command that shows how webhooks fared."""

from typing import Annotated, Any

import typer

from bardo_cli.session import Session
from bardo_cli.text import say, table
from bardo_contracts.errors import Unavailable
from bardo_runtime.transport import records

_LOG = "webhooks.0"


def webhooks(
    session: Session,
    failed: Annotated[bool, typer.Option("--failed", help="Only those being retried or given up.")] = False,
    tail: Annotated[int, typer.Option(min=1, metavar="N", help="How many of the latest.")] = 50,
) -> None:
    """List the latest webhook deliveries, and how each stands."""
    from bardo_audit.further import reach
    from bardo_contracts.webhooks import AttemptFailed, Delivered, GivenUp

    statuses = {Delivered.TYPE: "delivered", AttemptFailed.TYPE: "retrying", GivenUp.TYPE: "given_up"}
    latest: dict[str, dict[str, Any]] = {}
    if session.place.exists():
        with reach(session.place) as (transport, logs, silent):
            if "webhooks" in silent:
                raise Unavailable("no webhooks service is running; it needs BARDO_WEBHOOK_URLS")
            for record in records(transport, _LOG, types=list(statuses)) if _LOG in logs else ():
                delivery = {"time": record.time, "status": statuses[record.type], "error": None, **dict(record.event)}
                id = str(delivery["id"])
                latest.pop(id, None)
                if not (failed and record.type == Delivered.TYPE):
                    latest[id] = delivery
                if len(latest) > tail:
                    del latest[next(iter(latest))]

    def show() -> None:
        columns = ["host", "topic", "about", "status", "attempts", "error"]
        rows = [[f"{it['time']:%m-%d %H:%M:%S}", *(str(it[name] or "") for name in columns)] for it in latest.values()]
        table(["time", *columns], rows) if rows else say("None has failed." if failed else "None has been sent.")

    session.answer({"deliveries": list(latest.values())}, show)
