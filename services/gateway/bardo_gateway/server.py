"""Runs the gateway as a process: checks that it is safe to, listens, and stops on a signal."""

import gc
import logging
import signal
import socket
import ssl
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import uvicorn
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from bardo.clade import open_link
from bardo.link import Link
from bardo.place import Place
from bardo_contracts.access import grant_of
from bardo_contracts.errors import Refused, Unavailable
from bardo_gateway.app import build
from bardo_gateway.caller import Backend
from bardo_gateway.limits import Limits
from bardo_gateway.middleware import is_loopback
from bardo_gateway.tokens import Tokens
from bardo_runtime import telemetry

logger = logging.getLogger("bardo")

_FLEET_WAIT_S = 60
_KEEP_ALIVE_S = 75

Tls = tuple[Path, Path] | None
"""A certificate and its key."""


class Server(uvicorn.Server):
    def __init__(
        self, backend: Backend, place: Place, limits: Limits, ready: Callable[[], None], tls: Tls = None
    ) -> None:
        certificate, key = map(str, tls) if tls else (None, None)
        config = uvicorn.Config(
            build(backend, limits, lambda: self.should_exit, place),
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            lifespan="on",
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_graceful_shutdown=limits.shutdown_s,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )
        super().__init__(config)
        self._ready = ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._ready()


def serve(place: Place, host: str, port: int, tls: Tls, ready: Callable[[str], None]) -> None:
    tokens, limits = Tokens.configured(place.clade), Limits()
    _check_exposure(place, host, guarded=tokens is not None)
    if tls:
        _check_certificate(*tls)
    elif not is_loopback(host):
        logger.warning("without --tls-cert, tokens cross the network in the clear unless a proxy adds TLS")
    # Uvicorn takes the signal while it serves, and raises it again when it has finished.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with listen(host, port) as listener, closing(_connect(place, limits)) as link:
        name = f"[{host}]" if ":" in host else host
        url = f"{'https' if tls else 'http'}://{name}:{listener.getsockname()[1]}"
        telemetry.prepare()
        # A body makes many short-lived objects, which by default would set off collection after collection.
        gc.freeze()
        gc.set_threshold(20_000)
        Server(Backend(link, tokens), place, limits, lambda: ready(url), tls).run([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Refused(f"cannot listen on {host}:{port}: {error.strerror}") from None
    # Connections inherit it. Without it, each answer's body waits for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _check_exposure(place: Place, host: str, *, guarded: bool) -> None:
    remedy = "set BARDO_ACCOUNT_JWT_FILE to the account.jwt from `bardo access init`"
    if not (guarded or is_loopback(host)):
        raise Refused(f"without an account the gateway asks for no token, so it listens only on loopback; {remedy}")
    if not guarded and place.nats and (place.token or "@" in place.nats):
        raise Refused(f"without an account the gateway would lend its own credentials to every caller; {remedy}")
    if place.nats and place.token and grant_of(place.token).role not in ("owner", "service"):
        raise Refused("the gateway's own BARDO_TOKEN must be an owner's")


def _check_certificate(certificate: Path, key: Path) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise Refused(f"{certificate} and {key} are not a PEM certificate and its key: {error.strerror}") from None


def _connect(place: Place, limits: Limits) -> Link:
    """Keeps trying for a while, since a fleet may be starting at the same moment."""
    retrying = Retrying(
        retry=retry_if_exception_type(Unavailable),
        stop=stop_after_delay(_FLEET_WAIT_S if place.nats else 0),
        wait=wait_fixed(1),
        before_sleep=lambda it: logger.warning("waiting for the fleet: %s", it.outcome and it.outcome.exception()),
        reraise=True,
    )
    return retrying(open_link, place, limits.service_s, webhooks=True)
