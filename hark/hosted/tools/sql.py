"""A fixed SQL statement with bound parameters, on Postgres or CockroachDB."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from pydantic import Field

from hark.domain.errors import ToolError
from hark.domain.values import JsonObject
from hark.hosted.tools.cancellation import current_cancellation
from hark.hosted.tools.declarations import Parameterised, Site
from hark.hosted.tools.output import fit
from hark.hosted.tools.tables import Mistake
from hark.hosted.tools.templates import count_statements, numbered

if TYPE_CHECKING:
    import psycopg

_LOCK_SECONDS = 2
_WRITE = re.compile(r"\s*(insert|update|delete|merge)\b", re.IGNORECASE)
# By the start of the SQLSTATE. The first match counts.
_KINDS = {
    "denied": ("42501", "28", "25006"),
    "missing": ("42P01", "42703", "42883", "42704", "3D000", "3F000", "58P01"),
    "transient": ("08", "40", "53", "57", "55P03", "55006"),
    "invalid": ("22", "23", "42", "0A"),
}


class SqlTool(Parameterised):
    sql: str = Field(description="one statement, with :name where a parameter is bound")
    rows: int = Field(100, ge=1, le=10_000, description="the most rows to return, 1 to 10000")

    @property
    def needs_target(self) -> bool:
        return True

    def mistakes(self) -> Iterator[Mistake]:
        if count_statements(self.sql) != 1:
            yield "sql", "A tool is exactly one statement. Declare a tool for each."
        yield from self.parameter_mistakes({"sql": numbered(self.sql)[1]})

    def run(self, site: Site, arguments: JsonObject, seconds: float) -> Any:
        statement, names = numbered(self.sql)
        values = [arguments[name] for name in names]
        with _transaction(site, seconds, self.is_write) as connection:
            cursor = connection.cursor()
            if self.is_write:
                cursor.execute(statement.encode(), values)
                rows = self._fit(cursor if cursor.description else (), site)
                connection.commit()
                return {**rows, "affected": cursor.rowcount}
            # Streamed, so that a huge result is cancelled and never held.
            with closing(cursor.stream(statement.encode(), values)) as stream:  # type: ignore[type-var]
                return self._fit(stream, site)

    def _fit(self, rows: Iterable[JsonObject], site: Site) -> JsonObject:
        plain = ({name: _plain(value) for name, value in row.items()} for row in rows)
        return fit("rows", plain, site.output_characters, self.rows)

    def probe(self, site: Site, seconds: float) -> str:
        from psycopg import errors, pq

        if _WRITE.match(self.sql) and not self.is_write:
            raise ToolError("The statement writes, so the tool needs writes = true.", kind="invalid")
        with _transaction(site, seconds, writes=False) as connection:
            parsed = connection.pgconn.prepare(b"", numbered(self.sql)[0].encode())
            if parsed.status != pq.ExecStatus.COMMAND_OK:
                raise errors.error_from_result(parsed)
            return "the server accepts the statement"


@contextmanager
def _transaction(site: Site, seconds: float, writes: bool) -> "Iterator[psycopg.Connection[dict[str, Any]]]":
    """Rolled back unless the caller commits."""
    import psycopg
    from psycopg.rows import dict_row
    from psycopg.types.string import TextLoader

    if not site.target or site.target.startswith("/"):
        raise ToolError("The target is not a postgresql:// URL.", kind="transient", code="no_target")
    try:
        connection = psycopg.connect(
            site.target,
            connect_timeout=max(2, math.floor(min(seconds, 10))),
            fallback_application_name="hark",
            client_encoding="utf8",
            cursor_factory=psycopg.RawCursor,
            row_factory=dict_row,
            prepare_threshold=None,
        )
    except psycopg.ProgrammingError:
        # The driver's own message quotes pieces of the URL.
        raise ToolError(
            "The target is not a postgresql:// URL.", kind="transient", code="no_target"
        ) from None
    except psycopg.Error as error:
        # Transient even for a wrong password: it says nothing of this tool, and is mended outside a run.
        raise ToolError(str(error).strip(), kind="transient", code="connection_failed") from None
    with closing(connection), current_cancellation().stopping(lambda: connection.cancel_safe(timeout=5)):
        # As the server writes them: Python's types cannot hold "infinity".
        for name in ("date", "timestamp", "timestamptz"):
            connection.adapters.register_loader(name, TextLoader)
        try:
            connection.read_only = not writes
            for setting, limit in (("statement", seconds), ("lock", min(seconds, _LOCK_SECONDS))):
                connection.execute(f"SET LOCAL {setting}_timeout = {max(1, int(limit * 1000))}".encode())
            yield connection
        except psycopg.Error as error:
            if error.sqlstate is None and connection.broken:
                raise ToolError(str(error), kind="transient", code="connection_lost") from None
            state = error.sqlstate or ""
            kind = next((kind for kind, starts in _KINDS.items() if state.startswith(starts)), None)
            # The primary message alone: a detail can quote a row.
            raise ToolError(
                error.diag.message_primary or str(error), kind=kind, code=error.sqlstate
            ) from None


def _plain(value: Any) -> Any:
    """Numerics and intervals as numbers, which a procedure can compare."""
    if isinstance(value, Decimal) and value.is_finite():
        return int(value) if value == value.to_integral_value() else float(value)
    return value.total_seconds() if isinstance(value, timedelta) else value
