"""The only way that a tool reaches the target: one short read-only transaction, always rolled back."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus
from psycopg.rows import dict_row

from hark import HarkError, ToolError

from .tokens import spell

Session = psycopg.Connection[dict[str, Any]]

APPLICATION = "hark"
_CONNECT_SECONDS = 10
_GUARDS = (
    "SET LOCAL statement_timeout = '10s'",
    "SET LOCAL lock_timeout = '1s'",
    "SET LOCAL idle_in_transaction_session_timeout = '30s'",
    "SET LOCAL search_path = pg_catalog",
)
_MISSING = ("42P01", "42703", "42883", "42704", "3F000")
# Connection, rollback, resource, lock and cancellation errors.
_TRANSIENT = ("08", "40", "53", "55P03", "57", "25P03")


def identity(target: str) -> str:
    """role@host:port/database, with libpq's defaults for whatever the target leaves out."""
    try:
        given = conninfo_to_dict(target)
    except psycopg.Error:
        # The driver's message quotes the target, password and all.
        raise HarkError(
            "The target is not a connection URL. Write it as postgresql://ROLE@HOST:PORT/DATABASE, with "
            "a colon and the password after ROLE, and percent-encode the password's special characters.",
            code="bad_input",
        ) from None
    defaults = {
        each.keyword.decode(): each.val.decode() for each in psycopg.pq.Conninfo.get_defaults() if each.val
    }
    fields = {**defaults, **{name: str(value) for name, value in given.items() if value}}
    role, host = fields.get("user", ""), fields.get("host") or fields.get("hostaddr") or "local"
    if ("@" in host[1:] and not host.startswith("/")) or fields.get("port", "").strip("0123456789,"):
        raise HarkError(
            "The target's host or port cannot be read. Percent-encode any @, / or : in its password.",
            code="bad_input",
        )
    return f"{role}@{host}:{fields.get('port', '5432')}/{fields.get('dbname', role)}"


@contextmanager
def read_only(target: str) -> Iterator[Session]:
    try:
        session = psycopg.connect(
            target,
            connect_timeout=conninfo_to_dict(target).get("connect_timeout", _CONNECT_SECONDS),
            application_name=APPLICATION,
            client_encoding="utf8",
            row_factory=dict_row,
            prepare_threshold=None,
        )
    except psycopg.Error as error:
        raise mendable(
            f"The target cannot be reached. Check its address and password. {_first_line(error)}", "08001"
        ) from None
    with closing(session):
        try:
            session.read_only = True
            with session.transaction(force_rollback=True):
                for guard in _GUARDS:
                    session.execute(guard)
                yield session
        except psycopg.Error as error:
            raise _tool_error(error) from None


def is_cockroachdb(connection: psycopg.Connection[Any]) -> bool:
    return connection.info.parameter_status("crdb_version") is not None


def set_search_path(session: Session, schemas: Sequence[str]) -> None:
    path = ", ".join(map(spell, ["pg_catalog", *schemas]))
    session.execute("SELECT pg_catalog.set_config('search_path', %s, true)", [path])


def parse(session: Session, text: str) -> list[int]:
    """The types of a statement's parameters. Nothing runs, and the server refuses a second statement."""
    with session.transaction():
        result = session.pgconn.prepare(b"", text.encode())
        if result.status == ExecStatus.COMMAND_OK:
            result = session.pgconn.describe_prepared(b"")
        if result.status != ExecStatus.COMMAND_OK:
            raise error_from_result(result)
        return [result.param_type(number) for number in range(result.nparams)]


def mendable(message: str, code: str) -> ToolError:
    """A failure that its reader is told how to mend. As a dead end it would block the very next attempt."""
    return ToolError(message, kind="transient", code=code)


def _tool_error(error: psycopg.Error) -> ToolError:
    code = error.sqlstate or "08006"
    message = error.diag.message_primary or _first_line(error)
    if code == "42501":
        return ToolError(message, kind="denied", code=code)
    if code in _MISSING:
        return ToolError(message, kind="missing", code=code)
    if code.startswith(_TRANSIENT):
        return ToolError(message, kind="transient", code=code)
    if code.startswith(("42", "0A")):
        return ToolError(message, kind="invalid", code=code)
    # Other messages, such as those of data errors and of functions, can quote a value.
    return ToolError(f"The server answered {type(error).__name__}.", kind="unknown", code=code)


def _first_line(error: psycopg.Error) -> str:
    return str(error).strip().partition("\n")[0]
