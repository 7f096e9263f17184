"""One connection: how it is opened, what it speaks, and how long it may keep us waiting."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import psycopg
from pgvector import Vector
from psycopg.abc import RV, PQGen
from psycopg.adapt import Dumper
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import Format
from psycopg.rows import DictRow, dict_row
from psycopg.types.json import JsonbDumper, set_json_dumps

from hark.domain.deadlines import in_time
from hark.domain.errors import SetupError
from hark.store.statements import Engine


class DatabaseHung(psycopg.OperationalError):
    """No answer came in time. A server-side timeout cannot cover this, as the server may be gone."""


class Connection(psycopg.Connection[DictRow]):
    engine = Engine.POSTGRES
    timeout: float | None = None
    # Wall-clock time, which unlike the monotonic clock keeps running while Lambda is frozen.
    used_at = 0.0

    @cached_property
    def kept_cursors(self) -> dict[str, psycopg.Cursor[DictRow]]:
        return {}

    def wait(self, gen: PQGen[RV], interval: float = 0.1, timeout: float | None = None) -> RV:
        try:
            return super().wait(gen, interval, self.timeout if timeout is None else timeout)
        except psycopg.errors._WaitTimeout:
            self.close()
            raise DatabaseHung(f"no answer within {self.timeout:.2g} s") from None


# Neither dumper names a type: statements cast, so no catalogue lookup is needed on connecting.
class _BinaryVectorDumper(Dumper):
    format = Format.BINARY

    def dump(self, obj: Vector) -> bytes:
        return obj.to_binary()


class _TextVectorDumper(Dumper):
    def dump(self, obj: Vector) -> bytes:
        return obj.to_text().encode()


def connection_parameters(url: str) -> dict[str, Any]:
    try:
        return conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        # The driver's message would repeat the password.
        raise SetupError(
            "The database URL cannot be read. Write it as postgresql://USER@HOST:PORT/DATABASE, with a "
            "colon and the password after USER, and its special characters percent-encoded."
        ) from None


def connect(
    url: str, timeout: float | None, check: Callable[[Connection], None] = lambda _: None
) -> Connection:
    """Open a connection that has passed `check`, within `timeout` in all.

    The driver's own timeout is at least 2 s, starts again for each of a host's addresses and leaves out
    the name's lookup.
    """
    if timeout is None:
        return _connect(url, timeout, check)
    opened = in_time(partial(_connect, url, timeout, check), timeout, discard=Connection.close)
    if opened is None:
        raise DatabaseHung(f"no connection within {timeout:.2g} s")
    return opened()


def _connect(url: str, timeout: float | None, check: Callable[[Connection], None]) -> Connection:
    defaults: dict[str, Any] = {
        "application_name": "hark",
        "connect_timeout": 10 if timeout is None else max(2, int(timeout)),
    }
    parameters: dict[str, Any] = defaults | connection_parameters(url) | {"client_encoding": "UTF8"}
    connection = Connection.connect(
        autocommit=True, row_factory=dict_row, prepare_threshold=None, **parameters
    )
    connection.timeout = timeout
    connection.used_at = time.time()
    try:
        _adapt_to_server(connection)
        check(connection)
    except BaseException:
        connection.close()
        raise
    return connection


def _adapt_to_server(connection: Connection) -> None:
    [server] = connection.execute("SELECT version() AS version, pg_backend_pid() AS pid").fetchall()
    on_cockroach = "CockroachDB" in server["version"]
    connection.engine = Engine.COCKROACH if on_cockroach else Engine.POSTGRES
    connection.adapters.register_dumper(Vector, _TextVectorDumper if on_cockroach else _BinaryVectorDumper)
    connection.adapters.register_dumper(dict, JsonbDumper)
    set_json_dumps(partial(json.dumps, default=str), connection)
    # A pooler makes up the process id that it announces. Behind one, the next statement may reach
    # another server connection, where a prepared statement is absent or, worse, somebody else's.
    if server["pid"] == connection.info.backend_pid:
        connection.prepare_threshold = 1
        connection.prepared_max = 256
        if connection.timeout is not None and not on_cockroach:
            _end_statements_with_the_connection(connection)


def _end_statements_with_the_connection(connection: Connection) -> None:
    """Otherwise each statement that was given up on keeps a server process for as long as it is blocked."""
    # Postgres cannot do this on every operating system.
    with suppress(psycopg.errors.InvalidParameterValue):
        connection.execute("SET client_connection_check_interval = '1s'", prepare=False)
