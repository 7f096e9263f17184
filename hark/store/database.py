"""Connections, transactions and retries. Driver errors end here."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Self, TypeVar

import psycopg
from psycopg.pq import TransactionStatus

from hark.domain.errors import HarkError, SetupError, Unavailable
from hark.redaction import redact
from hark.store.connection import Connection, DatabaseHung, StatementTimedOut, connect
from hark.store.schema import require_current_schema
from hark.store.session import Row, Session
from hark.store.statements import Engine

T = TypeVar("T")

# Serialization failure, unknown commit result and deadlock. Every write is keyed, so running the work
# again is safe even when the first attempt did commit.
_RUN_AGAIN = {"40001", "40003", "40P01"}
# The server's own limits: on a statement, on the wait for a lock, on an idle transaction and on a whole one.
_TIMED_OUT = {"57014", "55P03", "25P03", "25P04"}
_RECONNECTS = 2
_PING_AFTER_SECONDS = 30
# The setting frees the locks of a client that was frozen or cut off in mid-transaction.
_BEGIN = "BEGIN ISOLATION LEVEL {}; SET LOCAL idle_in_transaction_session_timeout = '60s'"
_BEGIN_SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"


class Duplicate(Exception):
    """A unique key refused the write: it was made before."""


class Database:
    """Connects on first use and keeps up to `connections` open, without a background thread.

    `timeout` bounds the wait for each answer, and the time spent on retries. None, for maintenance,
    waits as long as it takes.
    """

    def __init__(self, url: str, *, timeout: float | None = 4.0, connections: int = 16) -> None:
        self._url = url
        self._timeout = timeout
        self._idle: list[Connection] = []
        self._slots = threading.BoundedSemaphore(connections)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def move_to(self, url: str) -> None:
        """The same database, at another address."""
        self._url = url
        self.close()

    @property
    def engine(self) -> Engine:
        return self.run(lambda session: session.engine)

    def all(self, name: str, /, **parameters: object) -> list[Row]:
        return self.run(lambda session: session.all(name, **parameters))

    def one(self, name: str, /, **parameters: object) -> Row | None:
        return self.run(lambda session: session.one(name, **parameters))

    def only(self, name: str, /, **parameters: object) -> Row:
        return self.run(lambda session: session.only(name, **parameters))

    def execute(self, name: str, /, **parameters: object) -> int:
        return self.run(lambda session: session.execute(name, **parameters))

    def transaction(self, work: Callable[[Session], T], *, snapshot: bool = False) -> T:
        """Run `work` in one transaction. It may be run again, so it must touch only the database.

        With `snapshot` it only reads, and sees the store as of one moment.
        """

        def transact(session: Session) -> T:
            begin = _BEGIN_SNAPSHOT if snapshot else _BEGIN.format(session.connection.isolation)
            session.connection.begin(begin)
            result = work(session)
            session.connection.execute("COMMIT", prepare=False)
            return result

        return self.run(transact)

    def run(self, work: Callable[[Session], T]) -> T:
        """Run `work` with each statement its own transaction, again if it meets a conflict or a cut."""
        deadline = time.monotonic() + (self._timeout or 60)
        conflicts = cuts = 0
        while True:
            try:
                with self._connection(deadline) as connection:
                    return work(Session(connection))
            except psycopg.errors.UniqueViolation as error:
                raise Duplicate(error.diag.constraint_name) from error
            except psycopg.Error as error:
                in_time = time.monotonic() < deadline
                if _is_cut(error) or isinstance(error, DatabaseHung):
                    self.close()  # whatever befell this connection has befallen the idle ones too
                if in_time and error.sqlstate in _RUN_AGAIN:
                    conflicts += 1
                    time.sleep(random.uniform(0, min(0.25, 0.004 * 2**conflicts)))
                elif in_time and cuts < _RECONNECTS and _is_cut(error):
                    cuts += 1
                else:
                    raise translated(error) from error

    @contextmanager
    def _connection(self, deadline: float) -> Iterator[Connection]:
        if not self._slots.acquire(timeout=max(0, deadline - time.monotonic())):
            raise Unavailable("Every database connection is busy. Try again shortly.", retry_after=1)
        try:
            connection = self._reused() or connect(
                self._url, self._time_left(deadline), require_current_schema
            )
            connection.timeout = self._time_left(deadline)
            try:
                yield connection
            finally:
                self._put_back(connection)
        finally:
            self._slots.release()

    def _time_left(self, deadline: float) -> float | None:
        return self._timeout and max(0.5, deadline - time.monotonic())

    def _reused(self) -> Connection | None:
        try:
            connection = self._idle.pop()
        except IndexError:
            return None
        if time.time() - connection.used_at > _PING_AFTER_SECONDS:
            # An idle connection may have been dropped in silence; find out while there is time to reconnect.
            connection.timeout = 1
            try:
                connection.execute("SELECT 1", prepare=False)
            except psycopg.Error:
                connection.close()
                self.close()
                return None
        return connection

    def _put_back(self, connection: Connection) -> None:
        if connection.pgconn.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
            with suppress(psycopg.Error):
                connection.rollback()
        if connection.pgconn.transaction_status == TransactionStatus.IDLE:
            connection.used_at = time.time()
            self._idle.append(connection)
        else:
            connection.close()


def _is_cut(error: psycopg.Error) -> bool:
    if isinstance(error, DatabaseHung | psycopg.errors.ConnectionTimeout):
        return False
    return isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P"))


def translated(error: psycopg.Error) -> HarkError:
    # The primary message alone: a detail can quote a row.
    reason = redact(error.diag.message_primary or str(error).strip().partition("\n")[0])
    if error.sqlstate in _RUN_AGAIN:
        return Unavailable("The database is too contended to finish this. Try again.", retry_after=1)
    if isinstance(error, StatementTimedOut) or error.sqlstate in _TIMED_OUT:
        limit = (
            "The server set this limit" if error.sqlstate else "HARK_DATABASE_TIMEOUT_SECONDS is the limit"
        )
        return Unavailable(
            f"A statement timed out ({reason}). It was slow, or waited for a lock. {limit}.",
            code="statement_timeout",
            retry_after=2,
        )
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        return SetupError(
            f"The database role may not do this ({reason}). Maintenance needs the role that owns the "
            "schema, in HARK_MAINTENANCE_DATABASE_URL; `hark migrate` grants the runtime role its rights."
        )
    if isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction):
        return Unavailable(f"The database is away: {reason}", code="database_away", retry_after=2)
    return HarkError(f"The database refused a statement: {reason} ({error.sqlstate})", code="internal")
