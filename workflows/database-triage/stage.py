"""Two faults at once, for `hark workflow eval` on its scratch Postgres. An investigation never loads this."""

import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

import psycopg
from psycopg.conninfo import make_conninfo

_SHOP = """
CREATE EXTENSION pg_stat_statements;
CREATE TABLE orders AS
  SELECT n AS id, n % 5000 AS customer_id, repeat('x', 80) AS note FROM generate_series(1, 60000) n;
CREATE TABLE accounts AS SELECT 1 AS id, 100 AS balance;
ANALYZE;
"""


def busy_shop(admin_url: str) -> Iterator[str]:
    """Orders are looked up without an index, and checkout waits for a row that billing never commits."""
    name = f"shop_{secrets.token_hex(4)}"
    with ExitStack() as stack:
        admin = stack.enter_context(psycopg.connect(admin_url, autocommit=True))
        admin.execute(f"CREATE DATABASE {name}")
        stack.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
        url = make_conninfo(admin_url, dbname=name)
        billing, checkout = (
            stack.enter_context(closing(psycopg.connect(url, application_name=each, autocommit=True)))
            for each in ("billing", "checkout")
        )
        billing.execute(_SHOP)
        for customer in range(30):
            checkout.execute("SELECT * FROM orders WHERE customer_id = %s", [customer])
        billing.execute("BEGIN; UPDATE accounts SET balance = 70")
        # Sent without waiting for the answer, which will not come.
        checkout.pgconn.send_query(b"UPDATE accounts SET balance = 0")
        while admin.execute("SELECT pg_blocking_pids(%s)", [checkout.info.backend_pid]).fetchone() == ([],):
            time.sleep(0.02)
        yield url
