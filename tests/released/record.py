"""Records a release, from simulated data: `python -m tests.released.record COMMIT`.

The commit's own code does the recording, into a folder of its name, and the tests then hold all later code to it.

| File | Holds |
|---|---|
| `surface.txt` | All that a program may rely on: see `surface.py` |
| `whole-STORE.tar.xz` | A clade that uses every service, with sandbox logs and parked commands |
| `SERVICE-behind-STORE.tar.xz` | A clade in which that service has events yet to read |
| `files.tar.xz` | An export of the whole clade, a signed bundle and a backup of its Library |

With `--surface` after the commit, only the surface is recorded again.
"""

import asyncio
import base64
import json
import os
import re
import sys
import tarfile
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import nats as nats_py

from bardo_contracts import subjects
from tests.released.recordings import PASSPHRASE
from tests.released.release import HERE, Release
from tests.released.simulation import BEHIND
from tests.support.fleet import Fleet
from tests.support.servers import Nats, Postgres, wait_until

SIMULATION = ["-m", "tests.released.simulation"]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *message):
        pass


def serve_for_a_while(release, home, database):
    """Only a fleet parks commands and delivers webhooks."""

    async def publish(url):
        client = await nats_py.connect(url)
        report = {"ticks": {"tick": [1], "predicted": {"outcome": ["a"]}, "actual": {"outcome": ["a"]}}}
        for golem, body in (("early", json.dumps(report)), ("steady", '{"x":')):
            partition = subjects.partition_of(golem, 4)
            await client.publish(f"bardo.default.command.intake.{partition}.report.{golem}", body.encode())
        await client.drain()

    with Nats() as nats, HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        environment = release.environment | {
            "BARDO_WEBHOOK_URLS": f"http://127.0.0.1:{receiver.server_port}/",
            "BARDO_WEBHOOK_SECRET": f"whsec_{base64.b64encode(os.urandom(32)).decode()}",
        }
        with Fleet(home, nats.url, database, clade="default", environment=environment, program=release.program) as up:
            asyncio.run(publish(nats.url))
            release.bardo("kill", "trader", *up.options)
            release.bardo("testament", "trader", "--now", *up.options)
            asking = [*up.options, "--json"]
            wait_until(lambda: len(json.loads(release.bardo("parked", "list", *asking))["parked"]) == 2, "parking")
            wait_until(lambda: "delivered" in release.bardo("webhooks", *asking), "a delivery")
        receiver.shutdown()


def pack(path, folder, *patterns):
    def anonymous(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    with tarfile.open(path, "w:xz") as archive:
        for file in sorted(file for pattern in patterns for file in folder.glob(pattern) if file.is_file()):
            archive.add(file, file.relative_to(folder), filter=anonymous)


def record_clade(release, name, scratch, postgres):
    store = "postgres" if postgres else "sqlite"
    home, database = scratch / f"{name}-{store}", postgres.new_database() if postgres else ""
    place = {"BARDO_HOME": str(home), "BARDO_DATABASE_URL": database}
    release.python(*SIMULATION, name.removesuffix("-behind"), **place)
    if name == "whole":
        serve_for_a_while(release, home, database)
    (home / "heads.json").write_text(release.bardo("audit", "heads", **place))
    # Reading the facts lets the services catch up, so the stores are put aside first.
    kept = scratch / f"kept-{name}-{store}"
    kept.mkdir()
    for file in [*home.glob("*.db"), *home.glob("*.db-wal"), home / "clade.key", home / "heads.json"]:
        (kept / file.name).write_bytes(file.read_bytes())
    if postgres:
        dump = postgres.client("pg_dump", database, "--no-owner")
        # Older versions of psql do not know these two commands.
        (kept / "dump.sql").write_bytes(re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump))
    (kept / "facts.json").write_text(release.python(*SIMULATION, "facts", **place))
    pack(HERE / release.commit / f"{name}-{store}.tar.xz", kept, "*")
    return home


def record_files(release, home, folder):
    place = {"BARDO_HOME": str(home), "BARDO_BACKUP_KEY": PASSPHRASE}
    folder.mkdir()
    (folder / "heads.json").write_text(release.bardo("audit", "heads", **place))
    (folder / "facts.json").write_text(release.python(*SIMULATION, "facts", **place))
    (folder / "clade.key").write_bytes((home / "clade.key").read_bytes())
    release.bardo("export", folder / "history.jsonl", **place)
    release.bardo("library", "backup", folder / "backup", **place)
    signed = release.bardo("library", "bundle", "export", "starter", "--out", folder / "bundle.json", "--json", **place)
    (folder / "fingerprint").write_text(json.loads(signed)["signer"])
    pack(HERE / release.commit / "files.tar.xz", folder, "**/*")


def record(commit, *options):
    (HERE / commit).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        release = Release(commit, scratch / "release")
        if "--surface" not in options:
            with Postgres() as postgres:
                for name in ("whole", *(f"{service}-behind" for service in BEHIND)):
                    record_clade(release, name, scratch, postgres)
                    record_clade(release, name, scratch, None)
            record_files(release, scratch / "whole-sqlite", scratch / "files")
        surface = release.python("-m", "tests.released.surface", commit, scratch, release.source)
        (HERE / commit / "surface.txt").write_text(surface)


if __name__ == "__main__":
    for variable in [name for name in os.environ if name.startswith("BARDO_")]:
        del os.environ[variable]
    os.environ["BARDO_EMBEDDINGS"] = "off"
    record(*sys.argv[1:])
