"""Changes a SQLite history as someone with write access to its files could."""

import hashlib
import json
import sqlite3
from contextlib import closing, contextmanager

from bardo_runtime.store.compression import unpacked


@contextmanager
def unguarded(home, log):
    service, partition = log.split(".")
    with closing(sqlite3.connect(home / f"{service}.db")) as database, database:
        for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            database.execute(f"DROP TRIGGER {name}")
        database.create_function("unpacked", 1, unpacked)
        yield database, f"events_{partition}"


def rewrite(home, log, change):
    """Passes each event through `change`, which may drop it, and forges a flawless chain of the result."""
    with unguarded(home, log) as (database, table):
        rows = database.execute(f"SELECT state FROM {table} ORDER BY originator_version").fetchall()
        database.execute(f"DELETE FROM {table}")
        previous, position = "", 0
        for state in (unpacked(row) for (row,) in rows):
            original = json.loads(state)["event"]
            if (event := change(json.loads(state)["event"])) is None:
                continue
            position += 1
            event |= {"id": f"{log}:{position}", "previous": previous}
            if event != original:
                body = json.dumps(event, separators=(",", ":")).encode()
                state = b'{"hash":"%s","event":%s}' % (hashlib.sha256(body).hexdigest().encode(), body)
            previous = json.loads(state)["hash"]
            database.execute(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", (log, position, event["type"], state))
