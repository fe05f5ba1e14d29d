"""Commands that serve a clade on NATS."""

import gc
import json
import logging
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated

import typer

from bardo import Refused, serving
from bardo.place import Place
from bardo_console.session import Session
from bardo_contracts.values import quoted

Partitions = Annotated[int | None, typer.Option(help="For a new clade. It can never change. [default: 4]")]


def up(
    session: Session,
    port: Annotated[
        int | None, typer.Option(min=0, max=65_535, help="For the local NATS server. [default: 4222 if free]")
    ] = None,
    partitions: Partitions = None,
) -> None:
    """Serve every service on NATS, starting a local server unless --nats is given."""
    from bardo_console.local_nats import local_nats

    with ExitStack() as stack:
        place = session.place
        if not place.nats:
            place = replace(place, nats=stack.enter_context(local_nats(place.folder / "nats", port)))
        _serve(session, place, None, partitions)


def serve(
    session: Session,
    service: Annotated[str, typer.Argument(help="Such as intake or library.")],
    partitions: Partitions = None,
) -> None:
    """Serve one service on the NATS server that --nats names."""
    if not session.place.nats:
        raise Refused("serving needs a NATS server: pass --nats URL or set BARDO_NATS_URL")
    _serve(session, session.place, service.removesuffix("-service"), partitions)


def _serve(session: Session, place: Place, only: str | None, partitions: int | None) -> None:
    from bardo_runtime.bus.dial import without_password

    installed = place.services()
    services = [service for service in installed if only in (None, service.name)]
    if not services:
        raise Refused(f"there is no service {quoted(only)}; there are {', '.join(s.name for s in installed)}")
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    url, names = without_password(place.nats or ""), [service.name for service in services]

    def ready() -> None:
        # Each message makes dozens of short-lived objects, which by default sets off a collection in every few.
        gc.freeze()
        gc.set_threshold(20_000)
        document = json.dumps({"ready": True, "nats": url, "clade": place.clade, "services": names})
        print(document if session.json else f"ready: {', '.join(names)} on {url}", flush=True)

    serving.run(services, place, partitions, ready)
