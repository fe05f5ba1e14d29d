"""One PostgreSQL schema for each service."""

from collections.abc import Sequence
from typing import Any

import psycopg
from eventsourcing.persistence import IntegrityError, StoredEvent
from eventsourcing.postgres import PostgresDatastore, PostgresProcessRecorder
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row, tuple_row

from bardo_contracts.errors import Refused, Unavailable
from bardo_runtime.store.base import FORMAT, LEASES, Database, Fenced, Store, faults

_LOCK_TIMEOUT_S = 5
_CONNECT_TIMEOUT_S = 5
_IDLE_IN_TRANSACTION_S = 10
# A server that vanishes closes no socket, and the system's own patience is a quarter of an hour.
_WATCHFUL = {"connect_timeout": _CONNECT_TIMEOUT_S, "tcp_user_timeout": 15_000, "keepalives_idle": 10}


def _session_name(service: str, holder: str) -> str:
    return f"bardo {service} {holder}"


# The lock on the lease holds off a takeover, which changes the key, and not a renewal.
_APPEND = """
WITH leased AS (
    SELECT WHERE %(epoch)b::bigint IS NULL
    OR EXISTS (SELECT FROM {schema}.leases WHERE name = %(lease)b::text AND epoch = %(epoch)b::bigint FOR KEY SHARE)
), tracked AS (
    INSERT INTO {schema}.tracking AS t SELECT %(input)b::text, %(read)b::bigint FROM leased WHERE %(read)b::bigint > 0
    ON CONFLICT (application_name) DO UPDATE SET notification_id = excluded.notification_id
    WHERE t.notification_id < excluded.notification_id RETURNING 1
), allowed AS (
    SELECT FROM leased WHERE %(read)b::bigint = 0 OR EXISTS (SELECT FROM tracked)
), events AS (
    INSERT INTO {schema}.events_{partition} SELECT %(log)b::text, e.*
    FROM allowed, unnest(%(positions)b::bigint[], %(types)b::text[], %(bodies)b::bytea[]) e
), tags AS (
    INSERT INTO {schema}.tags_{partition} SELECT g.*
    FROM allowed, unnest(%(tags)b::text[], %(tagged)b::bigint[]) g ON CONFLICT DO NOTHING
)
SELECT EXISTS (SELECT FROM leased) AS leased, EXISTS (SELECT FROM allowed) AS allowed
"""


class _Recorder(PostgresProcessRecorder):
    def __init__(self, datastore: PostgresDatastore, partition: int) -> None:
        super().__init__(datastore, events_table_name=f"events_{partition}", tracking_table_name="tracking")
        self._append = _APPEND.format(schema=f'"{datastore.schema}"', partition=partition)

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> None:
        """One statement, where the library sends seven and locks the table for an order that nothing here reads."""
        (lease, epoch), tracking, tags = kwargs["lease"] or (None, None), kwargs["tracking"], kwargs["tags"]
        values = {
            "lease": lease,
            "epoch": epoch,
            "input": tracking and tracking.application_name,
            "read": tracking.notification_id if tracking else 0,
            "log": stored_events[0].originator_id if stored_events else None,
            "positions": [event.originator_version for event in stored_events],
            "types": [event.topic for event in stored_events],
            "bodies": [event.state for event in stored_events],
            "tags": [tag for tag, _ in tags],
            "tagged": [position for _, position in tags],
        }
        with self.datastore.get_connection() as connection:
            (result,) = connection.execute(self._append, values).fetchall()
        if not result["leased"]:
            raise Fenced
        if not result["allowed"]:
            raise IntegrityError("that input has been read already")


class PostgresStore(Store):
    IN_LIST = "= ANY(?::text[])"
    NOW = "extract(epoch FROM clock_timestamp())"

    def __init__(self, service: str, partition: int, datastore: PostgresDatastore) -> None:
        self._datastore = datastore
        recorder = _Recorder(datastore, partition)
        schema = f'"{datastore.schema}".'
        super().__init__(service, partition, recorder, schema)
        statements = [
            f'CREATE TABLE IF NOT EXISTS {self._tags} (tag text COLLATE "C", position bigint, '
            "PRIMARY KEY (tag, position))",
            f"CREATE TABLE IF NOT EXISTS {self._notes} (name text PRIMARY KEY, position bigint, body bytea)",
        ]
        # The index is created last, so a start that was killed half way is finished by the next.
        index = f"events_{partition}_topic"
        if self.select("SELECT to_regclass(?) IS NULL", schema + index)[0][0]:
            recorder.create_table()
            statements += [
                f"CREATE OR REPLACE FUNCTION {schema}refuse() RETURNS trigger LANGUAGE plpgsql AS "
                "$$ BEGIN RAISE EXCEPTION 'events are immutable'; END $$",
                f"CREATE OR REPLACE TRIGGER immutable BEFORE UPDATE OR DELETE OR TRUNCATE ON {self._events} "
                f"FOR EACH STATEMENT EXECUTE FUNCTION {schema}refuse()",
                f"CREATE INDEX {index} ON {self._events} (originator_id, topic, originator_version)",
            ]
        with datastore.transaction(commit=True) as cursor:
            for statement in statements:
                cursor.execute(statement)

    def evict(self, holder: str) -> None:
        self.select(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE application_name = ? AND usename = current_user AND xact_start IS NOT NULL",
            _session_name(self.log.partition(".")[0], holder),
        )

    def select(self, sql: str, *params: object) -> list[tuple[Any, ...]]:
        with (
            faults(self.log),
            self._datastore.get_connection() as connection,
            connection.cursor(row_factory=tuple_row, binary=True) as cursor,
        ):
            return cursor.execute(sql.replace("?", "%s"), params).fetchall()

    def write(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        with faults(self.log), self._datastore.transaction(commit=True) as cursor:
            cursor.executemany(sql.replace("?", "%s"), rows)


class PostgresDatabase(Database):
    def __init__(self, url: str, clade: str, partitions: int | None = None) -> None:
        super().__init__(partitions)
        try:
            self._options: dict[str, Any] = _WATCHFUL | conninfo_to_dict(url)
        except psycopg.Error:
            # The URL may hold a password, so it is not repeated.
            raise Refused("the database must be a URL such as postgresql://user@host:5432/name") from None
        self._clade = clade
        self._datastores: list[PostgresDatastore] = []

    def open(self, service: str, *, partitioned: bool) -> list[Store]:
        schema = f"bardo_{self._clade}_{service}"
        datastore = PostgresDatastore(
            *("",) * 5,
            schema=schema,
            originator_id_type="text",
            # One connection for the work, and one for the leases, which must not wait for it.
            pool_size=1,
            max_overflow=1,
            connect_timeout=_CONNECT_TIMEOUT_S,
            lock_timeout=_LOCK_TIMEOUT_S,
            idle_in_transaction_session_timeout=_IDLE_IN_TRANSACTION_S,
        )
        # The library takes five connection options. A URL may have more, such as sslmode.
        datastore.pool.kwargs = self._options | {
            "row_factory": dict_row,
            "application_name": _session_name(service, self.holder),
        }
        self._datastores.append(datastore)
        try:
            with psycopg.connect(autocommit=True, **self._options) as admin, faults(service):
                # Concurrent first starts would collide in CREATE TABLE. Closing frees the lock.
                admin.execute("SELECT pg_advisory_lock(hashtext(%s))", [schema])
                admin.execute(f'CREATE SCHEMA IF NOT EXISTS "{schema}"')
                admin.execute(
                    f'CREATE TABLE IF NOT EXISTS "{schema}".meta AS '
                    f"SELECT {FORMAT} AS format, {self.partitions} AS partitions"
                )
                admin.execute(f'CREATE TABLE IF NOT EXISTS "{schema}".leases {LEASES}')
                self._adopt(service, *admin.execute(f'SELECT * FROM "{schema}".meta').fetchall()[0])
                count = self.partitions if partitioned else 1
                return [PostgresStore(service, partition, datastore) for partition in range(count)]
        except psycopg.OperationalError as error:
            raise Unavailable(f"cannot reach PostgreSQL: {str(error).splitlines()[0]}") from None
        except psycopg.Error as error:
            raise Refused(f"cannot set up the schema {schema}: {str(error).splitlines()[0]}") from None

    def close(self) -> None:
        for datastore in self._datastores:
            datastore.close()
