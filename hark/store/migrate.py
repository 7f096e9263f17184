"""Brings a database up to this code's schema. Safe when run twice at once."""

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from uuid import uuid4

import psycopg

from hark.domain.errors import SetupError
from hark.store.connection import Connection, connect
from hark.store.database import translated
from hark.store.roles import current_role, grant_runtime_rights, require_vector_schema
from hark.store.schema import pending_migrations
from hark.store.statements import Engine, statements

_OLDEST_SERVER = {Engine.POSTGRES: (14, 0), Engine.COCKROACH: (25, 4)}
_LOCK_WAIT_SECONDS = 600
_RENEWAL_SECONDS = 20


def migrate(url: str, runtime_role: str | None = None, *, regrant: bool = False) -> list[int]:
    """Apply what is pending, give `runtime_role` its rights, and return the versions applied."""
    try:
        with connect(url, timeout=None) as connection:
            connection.prepare_threshold = None
            if not pending_migrations(connection) and not regrant:
                return []
            _require_supported_server(connection)
            with _exclusive(connection, url) as confirm_lock:
                applied = _apply_pending(connection, confirm_lock)
                grant_runtime_rights(connection, runtime_role)
            return applied
    except psycopg.errors.InsufficientPrivilege as error:
        raise SetupError(
            f"This role may not migrate the database ({error.diag.message_primary}). Run `hark migrate` "
            "with its owner in HARK_MAINTENANCE_DATABASE_URL, after an administrator has run "
            "CREATE EXTENSION vector there."
        ) from error
    except psycopg.Error as error:
        raise translated(error) from error


def _require_supported_server(connection: Connection) -> None:
    [row] = connection.execute("SELECT version() AS version").fetchall()
    found = re.search(r"(\d+)(?:\.(\d+))?", row["version"])
    oldest = _OLDEST_SERVER[connection.engine]
    if found and (int(found[1]), int(found[2] or 0)) < oldest:
        raise SetupError(f"The server is version {found[0]}. Hark needs Postgres 14+ or CockroachDB 25.4+.")
    if connection.engine is Engine.POSTGRES and not _run(connection, "vector_is_available").fetchone():
        raise SetupError(
            "The server does not have the pgvector extension. Install it "
            "(https://github.com/pgvector/pgvector), or unset HARK_DATABASE_URL to use the embedded store."
        )


def _apply_pending(connection: Connection, confirm_lock: Callable[[], None]) -> list[int]:
    _run(connection, "create_schema")
    _run(connection, "create_migrations_table")
    pending = pending_migrations(connection)
    if pending and connection.vector_schema:
        require_vector_schema(connection, current_role(connection))
        _run(connection, "add_to_search_path", schema=connection.vector_schema)
    for migration in pending:
        for statement in migration.statements(connection.engine):
            confirm_lock()
            connection.execute(statement)
        _run(connection, "record_migration", version=migration.version)
    return [migration.version for migration in pending]


@contextmanager
def _exclusive(connection: Connection, url: str) -> Iterator[Callable[[], None]]:
    """Gives a function that raises if the lock has been lost."""
    if connection.engine is Engine.COCKROACH:
        with migration_lease(connection, partial(connect, url, _RENEWAL_SECONDS)) as confirm:
            yield confirm
        return
    # At a stricter level, whoever waited for the lock would not see what its holder applied.
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
    with connection.transaction():
        _run(connection, "lock_migrations")
        yield lambda: None


@contextmanager
def migration_lease(
    connection: Connection, reconnect: Callable[[], Connection], lease: timedelta = timedelta(minutes=5)
) -> Iterator[Callable[[], None]]:
    """CockroachDB's advisory locks do nothing and its DDL commits at once, so a leased row stands in."""
    held = {"holder": uuid4(), "lease": lease}
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while not _take_lease(connection, held):
        if time.monotonic() > deadline:
            raise SetupError("Another migration has held the lock for ten minutes. Try again when it ends.")
        time.sleep(0.5)
    ended = threading.Event()

    def keep_renewing() -> None:
        # On a connection of its own, since one statement that builds an index can outlast the lease.
        while not ended.wait(lease.total_seconds() / 5):
            with suppress(psycopg.Error), reconnect() as other:
                _run(other, "renew_migration_lease", **held)

    def confirm() -> None:
        if not _run(connection, "renew_migration_lease", **held).rowcount:
            raise SetupError("Another migration has taken the lock. Run this again when it ends.")

    renewer = threading.Thread(target=keep_renewing, name="hark-migration-lease", daemon=True)
    renewer.start()
    try:
        yield confirm
    finally:
        ended.set()
        renewer.join()
        _run(connection, "release_migration_lease", holder=held["holder"])


def _take_lease(connection: Connection, held: Mapping[str, object]) -> bool:
    try:
        _run(connection, "create_schema")
        _run(connection, "create_migration_lease_table")
        return _run(connection, "take_migration_lease", **held).rowcount == 1
    except (psycopg.errors.SerializationFailure, psycopg.errors.StatementCompletionUnknown):
        return False


def _run(connection: Connection, name: str, **parameters: object) -> psycopg.Cursor[dict[str, object]]:
    return connection.execute(statements(connection.engine)[name], parameters or None)
