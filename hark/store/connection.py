"""One connection: how it is opened, what it speaks, and how long it may keep us waiting."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any

import psycopg
from pgvector import Vector
from psycopg.abc import RV, PQGen
from psycopg.adapt import Dumper
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import Format
from psycopg.rows import DictRow, dict_row
from psycopg.types.json import JsonbDumper, set_json_dumps, set_json_loads
from pydantic_core import from_json, to_json

from hark.domain.deadlines import in_time
from hark.domain.errors import SetupError
from hark.store.statements import Engine
from hark.store.urls import IAM_OPTION, public_authorities, url_options, with_options

_VECTOR_NAMES = re.compile(r"(<=>)|(?<=::)(?:vector|halfvec)\b|\b(?:vector|halfvec)_cosine_ops\b")
_DESCRIBE_SERVER = """
SELECT version() AS version, pg_backend_pid() AS pid,
       current_setting('default_transaction_isolation') AS isolation,
       (SELECT quote_ident(n.nspname) FROM pg_catalog.pg_extension e
        JOIN pg_catalog.pg_namespace n ON n.oid = e.extnamespace
        WHERE e.extname = 'vector' AND NOT n.nspname::text = ANY (current_schemas(true)::text[])
       ) AS vector_schema
"""
# Left to itself, Postgres plans many statements anew each time, which takes longer than running them. A plan
# that is kept must suit a table that has grown since, so it is steered to indexes. Where a scan cannot be
# avoided, the penalty on it would set off the compiler.
_KEEP_PLANS = (
    "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET random_page_cost = 1; "
    "SET jit = off"
)


class DatabaseHung(psycopg.OperationalError):
    """No answer came in time. A server-side timeout cannot cover this, as the server may be gone."""


class StatementTimedOut(DatabaseHung):
    """The connection was made, and then a statement had no answer in time."""


class Connection(psycopg.Connection[DictRow]):
    engine = Engine.POSTGRES
    isolation = "READ COMMITTED"
    # pgvector's schema, quoted, when this role's search path lacks it.
    vector_schema: str | None = None
    timeout: float | None = None
    # A statement is planned once, without its values.
    keeps_plans = False
    _transactions = 0
    _plan_again_at = 16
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
            raise StatementTimedOut(f"no answer within {self.timeout:.2g} s") from None

    def begin(self, statement: str) -> None:
        """On an almost empty table any index looks as good as the key, so plans expire as work mounts."""
        self._transactions += 1
        if self.keeps_plans and self._transactions == self._plan_again_at:
            self._plan_again_at *= 4
            statement += "; DISCARD PLANS"
        self.execute(statement, prepare=False)

    def qualified(self, sql: str) -> str:
        """With pgvector's names spelled so that this role finds them. A pooler would lose a search path."""
        return _qualified(sql, self.vector_schema) if self.vector_schema else sql


@lru_cache(maxsize=1_024)
def _qualified(sql: str, schema: str) -> str:
    return _VECTOR_NAMES.sub(
        lambda name: f"OPERATOR({schema}.<=>)" if name[1] else f"{schema}.{name[0]}", sql
    )


def _to_json(value: object) -> bytes:
    return to_json(value, fallback=str)


def _from_json(text: str | bytes) -> Any:
    return from_json(text)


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
        return conninfo_to_dict(with_options(url, **{IAM_OPTION: None}))
    except psycopg.ProgrammingError:
        # The driver's message would repeat the password.
        raise SetupError(
            "The database URL cannot be read. Write it as postgresql://USER@HOST:PORT/DATABASE, with a "
            "colon and the password after USER, and its special characters percent-encoded."
        ) from None


def signed_in(url: str) -> str:
    """A URL that asks for IAM authentication, with a fresh token as its password. Any other is unchanged."""
    if IAM_OPTION not in url_options(url):
        return url
    from hark.aws.rds import iam_token

    fields = connection_parameters(url)
    sslmode = fields.get("sslmode", "verify-full")
    if not (fields.get("host") and fields.get("user") and sslmode.startswith(("require", "verify"))):
        raise SetupError(f"A URL with {IAM_OPTION} needs a user, a host and TLS, as in sslmode=verify-full.")
    token = iam_token(fields["host"], fields.get("port", "5432"), fields["user"])
    return with_options(url, **{IAM_OPTION: None}, sslmode=sslmode, password=token)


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
    stated = connection_parameters(signed_in(url))
    parameters: dict[str, Any] = defaults | stated | public_authorities(stated) | {"client_encoding": "UTF8"}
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
    [server] = connection.execute(_DESCRIBE_SERVER).fetchall()
    on_cockroach = "CockroachDB" in server["version"]
    connection.engine = Engine.COCKROACH if on_cockroach else Engine.POSTGRES
    connection.vector_schema = server["vector_schema"]
    # Hark orders its writes by row locks, which hold at READ COMMITTED on Postgres and are best-effort on
    # CockroachDB. Either server's default level may have been changed, so each transaction names its own.
    if on_cockroach or server["isolation"] == "serializable":
        connection.isolation = "SERIALIZABLE"
    if on_cockroach and server["isolation"] != "serializable":
        connection.execute("SET default_transaction_isolation = 'serializable'")
    connection.adapters.register_dumper(Vector, _TextVectorDumper if on_cockroach else _BinaryVectorDumper)
    connection.adapters.register_dumper(dict, JsonbDumper)
    set_json_dumps(_to_json, connection)
    set_json_loads(_from_json, connection)
    # A pooler makes up the process id that it announces. Behind one, the next statement may reach
    # another server connection, where a prepared statement is absent or, worse, somebody else's.
    if server["pid"] == connection.info.backend_pid:
        connection.prepare_threshold = 1
        connection.prepared_max = 256
        if connection.timeout is not None and not on_cockroach:
            _end_statements_with_the_connection(connection)
            connection.execute(_KEEP_PLANS, prepare=False)
            connection.keeps_plans = True


def _end_statements_with_the_connection(connection: Connection) -> None:
    """Otherwise each statement that was given up on keeps a server process for as long as it is blocked."""
    # Postgres cannot do this on every operating system.
    with suppress(psycopg.errors.InvalidParameterValue):
        connection.execute("SET client_connection_check_interval = '1s'", prepare=False)
