"""Probes and metrics over HTTP. It has threads of its own, so it answers whatever the services are doing."""

import logging
import re
import socket
import threading
from collections.abc import Callable, Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import TYPE_CHECKING, Any

from bardo_contracts.errors import Refused
from bardo_contracts.values import quoted

if TYPE_CHECKING:
    from bardo_runtime.bus.host import Host

logger = logging.getLogger("bardo")

_ADDRESS = re.compile(r"((?P<host>[\w.-]+|\[[0-9a-fA-F:.]+\]):)?(?P<port>[0-9]{1,5})", re.ASCII)
_PLAIN = "text/plain; version=0.0.4; charset=utf-8"
_IDLE_S = 5
_POLL_S = 0.1


class Monitor:
    def __init__(self, address: str) -> None:
        """`address` is HOST:PORT, or a port on loopback."""
        found = _ADDRESS.fullmatch(address)
        if not found or int(found["port"]) > 65_535:
            raise Refused(f"the monitor's address must be a port or HOST:PORT, not {quoted(address)}")
        self.hosts: Sequence[Host] = ()
        self.scrape: Callable[[], bytes] | None = bytes
        """None when the exporter is not installed."""
        host = found["host"] or "127.0.0.1"
        try:
            self._server = _Server(self, host.strip("[]"), int(found["port"]))
        except (OSError, UnicodeError, TypeError) as error:
            raise Refused(f"cannot listen on {address}: {getattr(error, 'strerror', error)}") from None
        self._scraping = threading.Lock()
        self.url = f"http://{host}:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=[_POLL_S], name="bardo-monitor", daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path: str) -> tuple[HTTPStatus, bytes]:
        match path:
            case "/healthz":
                return _verdict([f"{host.service.name} is stuck" for host in self.hosts if not host.alive])
            case "/readyz":
                return _verdict([why for host in self.hosts if (why := unready(host))] if self.hosts else ["starting"])
            case "/metrics" if self.scrape:
                # The exporter mixes up collections that overlap.
                with self._scraping:
                    return HTTPStatus.OK, self.scrape()
            case "/metrics":
                return HTTPStatus.NOT_IMPLEMENTED, b"metrics need the extra: pip install 'bardo-clade[telemetry]'\n"
        return HTTPStatus.NOT_FOUND, b"there are /healthz, /readyz and /metrics\n"


def unready(host: "Host") -> str | None:
    if not host.ready.is_set():
        return f"{host.service.name} is starting"
    return None if host.in_touch else f"{host.service.name} is stopping, or out of touch with NATS or its database"


def _verdict(problems: list[str]) -> tuple[HTTPStatus, bytes]:
    status = HTTPStatus.SERVICE_UNAVAILABLE if problems else HTTPStatus.OK
    return status, "".join(f"{line}\n" for line in problems or ["ok"]).encode()


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, monitor: Monitor, host: str, port: int) -> None:
        self.monitor = monitor
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        logger.debug("the monitor could not answer", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = _IDLE_S

    def do_GET(self) -> None:
        status, body = self.server.monitor.answer(self.path.partition("?")[0])
        self.send_response(status)
        self.send_header("Content-Type", _PLAIN)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: Any) -> None:
        pass
