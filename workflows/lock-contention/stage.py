"""Real contention for `hark workflow eval`, on its scratch Postgres. An investigation never loads this."""

import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

import psycopg
from psycopg.conninfo import make_conninfo


def forgotten_transaction(admin_url: str) -> Iterator[str]:
    """Billing updates a row and never commits. Checkout waits for the row, and a migration for both."""
    name, password = f"shop_{secrets.token_hex(4)}", secrets.token_hex(16)
    with ExitStack() as stack:
        admin = stack.enter_context(psycopg.connect(admin_url, autocommit=True))
        admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{password}' IN ROLE pg_read_all_stats")
        stack.callback(admin.execute, f"DROP ROLE {name}")
        admin.execute(f"CREATE DATABASE {name}")
        stack.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")

        def session(application: str) -> psycopg.Connection:
            connection = psycopg.connect(
                admin_url, dbname=name, application_name=application, autocommit=True
            )
            return stack.enter_context(closing(connection))

        billing = session("billing")
        billing.execute("CREATE TABLE accounts AS SELECT 1 AS id, 100 AS balance")
        billing.execute("BEGIN")
        billing.execute("UPDATE accounts SET balance = balance - 30 WHERE id = 1")
        for application, statement in (
            ("checkout", b"UPDATE accounts SET balance = 0 WHERE id = 1"),
            ("migration", b"ALTER TABLE accounts ADD COLUMN note text"),
        ):
            waiter = session(application)
            # Sent without waiting for the answer, which will not come.
            waiter.pgconn.send_query(statement)
            while not admin.execute("SELECT pg_blocking_pids(%s)", [waiter.info.backend_pid]).fetchall()[0][
                0
            ]:
                time.sleep(0.02)
        yield make_conninfo(admin_url, dbname=name, user=name, password=password)
