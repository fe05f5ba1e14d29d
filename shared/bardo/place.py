"""Where a clade lives, and the services and key that run it there."""

import getpass
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bardo.services import CORE, SERVICES, build, plugins
from bardo_contracts.access import grant_of
from bardo_contracts.errors import Refused
from bardo_contracts.subjects import checked_name
from bardo_contracts.values import checked_id
from bardo_contracts.variables import PlaceVariables
from bardo_runtime import Environment, Service
from bardo_runtime.store import Database, open_database

if TYPE_CHECKING:
    from bardo_runtime.bus.connection import Connector

DEFAULT_CLADE = "default"
_LEAST_KEY_CHARS = 16


@dataclass(frozen=True)
class Place:
    home: Path
    nats: str | None
    database: str | None
    clade: str
    token: str | None = field(default=None, repr=False)
    ca: Path | None = None
    by: str | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls,
        home: str | Path | None,
        nats: str | None,
        database: str | None,
        clade: str | None,
        token: str | None = None,
        ca: str | Path | None = None,
        by: str | None = None,
    ) -> "Place":
        """Fills in what was not given from the environment."""
        variables = PlaceVariables.read()
        token, ca = (token or variables.secret("token") or "").strip() or None, ca or variables.tls_ca
        clade = clade or variables.clade or (grant_of(token).clade if token else DEFAULT_CLADE)
        return cls(
            home=Path(home or variables.home).expanduser(),
            nats=nats or variables.nats_url,
            database=database or variables.secret("database_url"),
            clade=checked_name(clade, "clade"),
            token=token,
            ca=Path(ca).expanduser() if ca else None,
            by=None if by is None else checked_id(by, "name of who acts"),
        )

    @property
    def folder(self) -> Path:
        return self.home if self.clade == DEFAULT_CLADE else self.home / "clades" / self.clade

    def actor(self) -> str:
        """The name that the owner's acts carry: the one given, or the token's holder, or the system's user."""
        # A container's user may have no name.
        with suppress(KeyError, OSError):
            return self.by or (grant_of(self.token).name if self.token and self.nats else getpass.getuser())
        return "owner"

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
        key = (PlaceVariables.read().secret("clade_key") or "").encode()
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

    def service_names(self) -> list[str]:
        """Of every installed service that can run here, the core ones first."""
        return [*(SERVICES if self.nats else CORE), *plugins()]

    def services(self, *names: str) -> list[Service[Any]]:
        """Builds the named services, or all. Those that are not configured are left out."""
        environment = Environment(secret_key=cache(self.key), folder=self.folder)
        return [service for name in names or self.service_names() if (service := build(name, environment))]
