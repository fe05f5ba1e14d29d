"""A serving process's log on standard error: one line for each record, with secrets taken out."""

import json
import logging
import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

from bardo_contracts.variables import LogVariables
from bardo_runtime import telemetry

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_HIDDEN = "[hidden]"
_LEAST_SECRET_CHARS = 8
_MOST_CHARS = 8_000
_SECRET_VARIABLE = re.compile(r"(BARDO_(\w+_)?(TOKEN|KEY|SECRET|PASSWORD)|PGPASSWORD)(?P<file>_FILE)?")
_SECRET_SHAPES = re.compile(
    r"""
      (?<![\w-])eyJ[\w-]+\.[\w-]+(\.[\w-]*)?          # a JWT
    | \bS[OAU][A-Z2-7]{56}\b                          # a NATS signing key
    | (?<=://)[^\s/]+(?=@)                            # a URL's credentials
    | (?<=[Pp]assword=)('[^']*'|[^\s&]+)
    | (?<=[Bb]earer\ )[\w.~+/=-]{8,}
    """,
    re.VERBOSE,
)
_secrets: set[str] = set()


def configure() -> None:
    """Reads `BARDO_LOG_FORMAT` and `BARDO_LOG_LEVEL`. It replaces any handlers, so only a main program calls it."""
    wanted = LogVariables.read()
    form, level = wanted.log_format, wanted.log_level or ("info" if wanted.log_format == "json" else "warning")
    for name, value in os.environ.items():
        if found := _SECRET_VARIABLE.fullmatch(name):
            # Whoever needs the file says so if it cannot be read.
            with suppress(OSError, UnicodeError):
                conceal(Path(value).read_text("utf-8-sig") if found["file"] else value)
        elif name.startswith("OTEL_") and name.endswith("_HEADERS"):
            conceal(*(unquote(header.partition("=")[2]) for header in value.split(",")))
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines(as_json=form == "json"))
    number = logging.getLevelNamesMapping()[level.upper()]
    # Below warnings, libraries repeat whole requests.
    logging.basicConfig(level=max(number, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("bardo").setLevel(number)
    logging.captureWarnings(True)


def conceal(*secrets: str | None) -> None:
    """Keeps these out of the log from now on. A very short one would blank out ordinary words."""
    _secrets.update(text for secret in secrets if len(text := (secret or "").strip()) >= _LEAST_SECRET_CHARS)


def _safe(value: object) -> object:
    if value is None or isinstance(value, int) or (isinstance(value, float) and value - value == 0):
        return value
    text = str(value)
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, _HIDDEN)
    return _SECRET_SHAPES.sub(_HIDDEN, text)[:_MOST_CHARS]


class _Lines(logging.Formatter):
    def __init__(self, *, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "logger": record.name,
        }
        extras = {name: value for name, value in vars(record).items() if name not in _STANDARD and name not in fields}
        extras |= telemetry.ids(extras.pop("traceparent", None) or telemetry.current_trace())
        if record.exc_info:
            extras["exception"] = self.formatException(record.exc_info)
        fields = {name: _safe(value) for name, value in (fields | extras).items()}
        if self._as_json:
            return json.dumps(fields)
        more = "".join(f" {name}={json.dumps(fields[name])}" for name in extras)
        line = f"{fields['time']} {record.levelname} {fields['message']}{more}"
        return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
