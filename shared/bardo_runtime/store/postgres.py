"""One PostgreSQL schema for each service."""

from collections.abc import Sequence
from typing import Any

import psycopg
from eventsourcing.persistence import StoredEvent
from eventsourcing.postgres import PostgresDatastore, PostgresProcessRecorder
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row, tuple_row
from psycopg.sql import SQL, Composed

from bardo_contracts.errors import Refused, Unavailable
from bardo_runtime.store.base import FORMAT, LEASES, Database, Fenced, Store, faults

_LOCK_TIMEOUT_S = 5
_CONNECT_TIMEOUT_S = 5
_IDLE_IN_TRANSACTION_S = 10
# A server that vanishes closes no socket, and the system's own patience is a quarter of an hour.
_WATCHFUL = {"connect_timeout": _CONNECT_TIMEOUT_S, "tcp_user_timeout": 15_000, "keepalives_idle": 10}


def _session_name(service: str, holder: str) -> str:
    return f"bardo {service} {holder}"


class _Recorder(PostgresProcessRecorder):
    def __init__(self, datastore: PostgresDatastore, partition: int) -> None:
        super().__init__(datastore, events_table_name=f"events_{partition}", tracking_table_name="tracking")
        # The library sends events as text, which means escaping every byte twice.
        self.insert_events_statement = Composed([SQL(self.insert_events_statement.as_string().replace("%s", "%b"))])
        # This lock holds off a takeover, which changes the key, and not a renewal.
        self._check_lease = f'SELECT 1 FROM "{datastore.schema}".leases WHERE name = %s AND epoch = %s FOR KEY SHARE'
        self._insert_tags = (
            f'INSERT INTO "{datastore.schema}".tags_{partition} '
            "SELECT * FROM unnest(%b::text[], %b::bigint[]) ON CONFLICT DO NOTHING"
        )

    def _insert_events(
        self, curs: psycopg.Cursor[DictRow], stored_events: Sequence[StoredEvent], **kwargs: Any
    ) -> None:
        if (lease := kwargs["lease"]) and not curs.execute(self._check_lease, lease).fetchall():
            raise Fenced
        super()._insert_events(curs, stored_events, **kwargs)
        if tags := kwargs["tags"]:
            curs.execute(self._insert_tags, [list(column) for column in zip(*tags, strict=True)])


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
