"""Where a clade lives, and the services and key that run it there."""

import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bardo_contracts.errors import Refused
from bardo_contracts.subjects import checked_name
from bardo_runtime import Environment, Service
from bardo_runtime.store import Database, open_database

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
}
"""The services that every clade has, and whether each is partitioned."""

_LEAST_KEY_CHARS = 16


@dataclass(frozen=True)
class Place:
    home: Path
    nats: str | None
    database: str | None
    clade: str

    @classmethod
    def of(cls, home: str | Path | None, nats: str | None, database: str | None, clade: str | None) -> "Place":
        """Fills in what was not given from the environment."""
        return cls(
            home=Path(home or os.getenv("BARDO_HOME") or "~/.bardo").expanduser(),
            nats=nats or os.getenv("BARDO_NATS_URL") or None,
            database=database or os.getenv("BARDO_DATABASE_URL") or None,
            clade=checked_name(clade or os.getenv("BARDO_CLADE") or DEFAULT_CLADE, "clade"),
        )

    @property
    def folder(self) -> Path:
        return self.home if self.clade == DEFAULT_CLADE else self.home / "clades" / self.clade

    def exists(self) -> bool:
        return bool(self.nats or self.database) or self.folder.is_file() or any(self.folder.glob("*.db"))

    def open_database(self, partitions: int | None = None) -> Database:
        return open_database(self.folder, self.database, self.clade, partitions)

    def known_key(self) -> bytes | None:
        """The clade key, from `BARDO_CLADE_KEY` or the home's `clade.key`."""
        key = os.getenv("BARDO_CLADE_KEY", "").strip().encode()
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
        """Every installed service, the core ones first."""
        from importlib.metadata import entry_points

        environment = Environment(secret_key=cache(self.key), folder=self.folder)
        points = {point.name: point for point in entry_points(group="bardo.services")}
        return [points[name].load()(environment) for name in (*CORE, *sorted(points.keys() - CORE.keys()))]
