"""What webhooks listens to."""

from bardo.place import secret
from bardo_contracts.webhooks import (
    Attempted,
    AttemptFailed,
    Delivered,
    Dispatch,
    GivenUp,
    Noticed,
    Queued,
    ReceiverAdded,
    ReceiverRemoved,
)
from bardo_runtime import Environment, Outcome, Service
from bardo_webhooks import deliveries
from bardo_webhooks.courier import Courier
from bardo_webhooks.deliveries import Post
from bardo_webhooks.notices import FOLLOWED


def declare() -> Service[Post]:
    """All but the sending."""
    service = Service("webhooks", Post)
    service.fold(Noticed, ReceiverAdded, ReceiverRemoved, Queued, Attempted, Delivered, AttemptFailed, GivenUp)(
        deliveries.evolve
    )
    service.tag(Noticed)(lambda noticed: [str(noticed.number)])
    for event in FOLLOWED:
        service.on(event)(deliveries.hear)
    service.command(Dispatch)(lambda context, command: Outcome(list(deliveries.dispatch(context, command))))
    return service


def build(environment: Environment) -> Service[Post] | None:
    if not (urls := secret("BARDO_WEBHOOK_URLS")):
        return None
    from bardo_webhooks.configuration import senders

    service, courier = declare(), Courier(senders(urls, secret("BARDO_WEBHOOK_SECRET")))
    service.chore(courier.due, courier.round)
    return service
