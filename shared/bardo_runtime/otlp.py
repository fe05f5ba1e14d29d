"""What the standard `OTEL_*` variables ask for, and a last export that cannot hold up an exit."""

import atexit
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource

logger = logging.getLogger("bardo")

_LAST_EXPORT_S = 2.0
_exiting = threading.Event()
_closers: list[threading.Thread] = []
_service_name = "bardo"


def name_process(name: str) -> None:
    """Gives the `service.name`, unless the environment does."""
    global _service_name
    _service_name = name


def exporters(signal: Literal["TRACES", "METRICS"]) -> set[str]:
    """Unlike the standard, nothing is sent to a default address unless `otlp` is asked for by name."""

    def setting(name: str) -> str | None:
        return os.getenv(f"OTEL_EXPORTER_OTLP_{signal}_{name}") or os.getenv(f"OTEL_EXPORTER_OTLP_{name}")

    if os.getenv("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return set()
    named = os.getenv(f"OTEL_{signal}_EXPORTER") or ("otlp" if setting("ENDPOINT") else "")
    wanted = {name.strip().lower() for name in named.split(",")} & {"otlp", "console"}
    if "otlp" not in wanted:
        return wanted
    if (setting("PROTOCOL") or "http/protobuf") != "http/protobuf":
        problem = "the only protocol is http/protobuf"
    elif not installed("opentelemetry.exporter.otlp.proto.http"):
        problem = "it needs `pip install 'bardo-clade[telemetry]'`"
    else:
        return wanted
    logger.warning("%s are not sent by OTLP: %s", signal.lower(), problem)
    return wanted - {"otlp"}


def installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ImportError:
        return False


@cache
def resource() -> "Resource":
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource

    own = {"service.name": _service_name, "service.instance.id": f"{socket.gethostname()}-{os.getpid()}"}
    return Resource.create(own).merge(OTELResourceDetector().detect())


def at_exit(shut_down: Callable[[], object]) -> None:
    """The thread starts now, because an interpreter that is exiting may refuse to start one."""

    def close() -> None:
        _exiting.wait()
        shut_down()

    if not _closers:
        atexit.register(_wait_for_closers)
    _closers.append(threading.Thread(target=close, name="bardo-otlp", daemon=True))
    _closers[-1].start()


def _wait_for_closers() -> None:
    _exiting.set()
    deadline = time.monotonic() + _LAST_EXPORT_S
    for closer in _closers:
        closer.join(max(0, deadline - time.monotonic()))
