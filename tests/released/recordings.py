"""Opens what a release recorded. Each call gives a fresh copy, which no later code has touched."""

import json
import tarfile
from pathlib import Path
from typing import NamedTuple

import bardo
from tests.released.release import HERE
from tests.released.simulation import BEHIND, facts

CLADES = ["whole", *(f"{service}-behind" for service in BEHIND)]
STORES = ["sqlite", "postgres"]
PASSPHRASE = "a simulated passphrase"


class Recording(NamedTuple):
    home: Path
    database: str | None

    @property
    def options(self):
        return ["--home", self.home, *(["--database", self.database] if self.database else [])]

    @property
    def heads(self):
        """The file that the release's `audit heads` wrote."""
        return self.home / "heads.json"

    @property
    def facts(self):
        """What the release itself made of this clade, in the form of `simulation.facts`."""
        return _lasting(json.loads((self.home / "facts.json").read_text()))

    def connect(self):
        return bardo.connect(self.home, database=self.database)

    def facts_today(self, clade):
        """The clade's facts, less any keys that have been added since the release."""
        return _narrowed(_lasting(facts(clade)), self.facts)


def _lasting(found):
    """An evolved demurrage ends at its review date, by the wall clock, and its golem's confidences then change."""
    if citer := found["golems"].get("citer"):
        del citer["settings"]["knowledge.demurrage"]
        citer["lessons"] = sorted(citer["lessons"])
    return found


def _narrowed(today, then):
    golems = today["golems"]
    for name in golems.keys() & then["golems"].keys():
        for part in ("status", "settings"):
            golems[name][part] = known(golems[name][part], then["golems"][name][part])
    return today


def known(today, then):
    if isinstance(today, dict) and isinstance(then, dict):
        return {key: known(value, then[key]) for key, value in today.items() if key in then}
    return today


def unpack(release, name, folder):
    with tarfile.open(HERE / release / f"{name}.tar.xz") as archive:
        for member in archive:
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def restore(release, name, home, postgres=None):
    """One of `CLADES`, as a SQLite home or, given a server, in a new database on it."""
    unpack(release, f"{name}-{'postgres' if postgres else 'sqlite'}", home)
    if not postgres:
        return Recording(home, None)
    url = postgres.new_database()
    postgres.client("psql", url, "--no-psqlrc", "-1", "-v", "ON_ERROR_STOP=1", stdin=(home / "dump.sql").read_bytes())
    return Recording(home, url)
