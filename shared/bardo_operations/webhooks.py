"""How webhook deliveries fared, read from the log of the webhooks service."""

from typing import Any

from bardo.place import Place
from bardo_audit.further import reach
from bardo_contracts.errors import Refused, Unavailable
from bardo_contracts.variables import WebhookVariables
from bardo_contracts.webhooks import AttemptFailed, Delivered, GivenUp
from bardo_operations.connection import connected
from bardo_runtime.transport import records

_LOG = "webhooks.0"
_STATUSES = {Delivered.TYPE: "delivered", AttemptFailed.TYPE: "retrying", GivenUp.TYPE: "given_up"}


def send_due(place: Place) -> None:
    """A fleet sends its own."""
    if not (place.nats or WebhookVariables.read().secret("webhook_urls")):
        raise Refused("there is nowhere to send to; set BARDO_WEBHOOK_URLS and BARDO_WEBHOOK_SECRET")
    with connected(place, webhooks=True) as link:
        link.settle()


def deliveries(place: Place, most: int, *, failed: bool) -> list[dict[str, Any]]:
    """The latest deliveries, oldest first. Each has the fields of its last event, a `time` and a `status`."""
    if not place.exists():
        return []
    latest: dict[str, dict[str, Any]] = {}
    with reach(place) as whole:
        if "webhooks" in whole.silent:
            raise Unavailable("no webhooks service is running; it needs BARDO_WEBHOOK_URLS")
        for record in records(whole.transport, _LOG, types=list(_STATUSES)) if _LOG in whole.logs else ():
            delivery = {"time": record.time, "status": _STATUSES[record.type], "error": None, **dict(record.event)}
            id = str(delivery["id"])
            latest.pop(id, None)
            if not (failed and record.type == Delivered.TYPE):
                latest[id] = delivery
            if len(latest) > most:
                del latest[next(iter(latest))]
    return list(latest.values())
