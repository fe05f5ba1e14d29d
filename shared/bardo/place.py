"""Where a clade lives, and the services and key that run it there."""

import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bardo_contracts.access import grant_of
from bardo_contracts.errors import Refused
from bardo_contracts.subjects import checked_name
from bardo_runtime import Environment, Service
from bardo_runtime.store import Database, open_database

if TYPE_CHECKING:
    from bardo_runtime.bus.connection import Connector

DEFAULT_CLADE = "default"
CORE = {
    "succession": False,
    "intake": True,
    "fitness": True,
    "senescence": True,
    "lookout": False,
    "curator": True,
    "thanatopsis": True,
    "library": False,
    "rules": False,
    "daimon": False,
}
"""The services that every clade has, and whether each is partitioned."""
FLEET_ONLY = ("webhooks",)
"""These wait on the outside world, so they never run in a caller's process. Each has one log."""

_LEAST_KEY_CHARS = 16


def secret(name: str) -> str | None:
    """From the environment variable, or from the file that the same name with `_FILE` gives."""
    if not os.getenv(name) and (path := os.getenv(f"{name}_FILE")):
        try:
            return Path(path).read_text("utf-8-sig").strip() or None
        except (OSError, UnicodeError) as error:
            raise Refused(f"{name}_FILE names {path}, which cannot be read as text ({type(error).__name__})") from None
    return os.getenv(name, "").strip() or None


@dataclass(frozen=True)
class Place:
    home: Path
    nats: str | None
    database: str | None
    clade: str
    token: str | None = field(default=None, repr=False)
    ca: Path | None = None

    @classmethod
    def of(
        cls,
        home: str | Path | None,
        nats: str | None,
        database: str | None,
        clade: str | None,
        token: str | None = None,
        ca: str | Path | None = None,
    ) -> "Place":
        """Fills in what was not given from the environment."""
        token, ca = (token or secret("BARDO_TOKEN") or "").strip() or None, ca or os.getenv("BARDO_TLS_CA")
        clade = clade or os.getenv("BARDO_CLADE") or (grant_of(token).clade if token else DEFAULT_CLADE)
        return cls(
            home=Path(home or os.getenv("BARDO_HOME") or "~/.bardo").expanduser(),
            nats=nats or os.getenv("BARDO_NATS_URL") or None,
            database=database or secret("BARDO_DATABASE_URL"),
            clade=checked_name(clade, "clade"),
            token=token,
            ca=Path(ca).expanduser() if ca else None,
        )

    @property
    def folder(self) -> Path:
        return self.home if self.clade == DEFAULT_CLADE else self.home / "clades" / self.clade

    def connector(self) -> "Connector":
        from bardo_runtime.bus.connection import Connector

        assert self.nats
        if self.token and (granted := grant_of(self.token).clade) != self.clade:
            raise Refused(f"the token is for the clade {granted!r}, not {self.clade!r}", "unauthorized")
        return Connector(self.nats, self.token, self.ca)

    def exists(self) -> bool:
        return bool(self.nats or self.database) or self.folder.is_file() or any(self.folder.glob("*.db"))

    def open_database(self, partitions: int | None = None) -> Database:
        return open_database(self.folder, self.database, self.clade, partitions)

    def known_key(self) -> bytes | None:
        """The clade key, from `BARDO_CLADE_KEY` or the home's `clade.key`."""
        key = (secret("BARDO_CLADE_KEY") or "").encode()
        with suppress(FileNotFoundError):
            key = key or (self.folder / "clade.key").read_bytes().strip()
        if 0 < len(key) < _LEAST_KEY_CHARS:
            raise Refused(f"the clade key must have at least {_LEAST_KEY_CHARS} characters")
        return key or None

    def key(self) -> bytes:
        if not self.known_key():
            self.folder.mkdir(parents=True, exist_ok=True)
            # Linking a finished file is atomic, so racing or killed processes agree on one whole key.
            with tempfile.NamedTemporaryFile("w", dir=self.folder) as draft, suppress(FileExistsError):
                print(secrets.token_hex(32), file=draft, flush=True)
                os.fsync(draft.fileno())
                os.link(draft.name, self.folder / "clade.key")
        if key := self.known_key():
            return key
        raise Refused(f"{self.folder / 'clade.key'} is empty; restore it, or remove it to make a new key")

    def services(self) -> list[Service[Any]]:
        """Every installed service, the core ones first. A `build` gives None for one that is not configured."""
        from importlib.metadata import entry_points

        environment = Environment(secret_key=cache(self.key), folder=self.folder)
        points = {point.name: point for point in entry_points(group="bardo.services")}
        further = sorted(points.keys() - {*CORE, *(() if self.nats else FLEET_ONLY)})
        return [service for name in (*CORE, *further) if (service := points[name].load()(environment))]
