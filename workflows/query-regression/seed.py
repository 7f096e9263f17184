"""The demo's target: an orders database whose last migration lost an index, and a role that may only read."""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from hark import HarkError

from .session import is_cockroachdb

DATABASE = "hark_demo_orders"
ROLE = "hark_demo_reader"

_CUSTOMERS, _ORDERS = 5_000, 100_000
_LOCK = 0x6861726B_64656D6F
_ATTEMPTS = 5
# Every statement may be repeated, since CockroachDB has no advisory lock and commits before DDL.
_TABLES = (
    """CREATE TABLE IF NOT EXISTS customers (
        id int8 PRIMARY KEY, email text NOT NULL UNIQUE, name text NOT NULL)""",
    """CREATE TABLE IF NOT EXISTS orders (
        id int8 PRIMARY KEY, customer_id int8 NOT NULL, status text NOT NULL,
        total_cents int8 NOT NULL, placed_at timestamptz NOT NULL)""",
)
_ROWS = (
    f"""INSERT INTO customers
        SELECT n, 'customer' || n::text || '@example.com', 'Customer ' || n::text
        FROM generate_series(1, {_CUSTOMERS}) AS g(n) ON CONFLICT DO NOTHING""",
    f"""INSERT INTO orders
        SELECT n, 1 + n * 7919 % {_CUSTOMERS}, (ARRAY['placed', 'paid', 'shipped', 'delivered'])[1 + n % 4],
               500 + n * 37 % 20000, now() - n * interval '5 minutes'
        FROM generate_series(1, {_ORDERS}) AS g(n) ON CONFLICT DO NOTHING""",
)
# The first of these had an index on orders (customer_id). Each is run with ten values.
_WORKLOAD = (
    "SELECT id, status, total_cents FROM orders WHERE customer_id = %s::int8 ORDER BY placed_at DESC",
    "SELECT status, total_cents FROM orders WHERE id = %s::int8",
    "SELECT email, name FROM customers WHERE id = %s::int8",
)

Connection = psycopg.Connection[tuple[Any, ...]]


def seed(admin_url: str, password: str) -> str:
    """Create whatever is missing, give the restricted role this password, and return that role's URL."""
    try:
        with _connect(admin_url) as admin:
            if not is_cockroachdb(admin):
                admin.execute("SELECT pg_advisory_lock(%s)", [_LOCK])
            _build(admin, admin_url, password)
            user = _restricted_user(admin)
    except psycopg.Error as error:
        raise HarkError(
            f"The demo's database could not be made: {_cause(error)}. It needs a role that may create a "
            "database, a role and the extension pg_stat_statements.",
            code="setup",
        ) from None
    url = _restricted_url(admin_url, user, password)
    keep_alive(url)
    return url


def keep_alive(target_url: str) -> None:
    """Run the shop's queries again, since statement statistics are lost in a reset or a crash."""
    try:
        with _connect(target_url) as shop:
            for statement in _WORKLOAD:
                for value in range(1, _CUSTOMERS, _CUSTOMERS // 10):
                    shop.execute(statement, [value])
    except psycopg.Error as error:
        raise HarkError(
            f"The demo's queries could not be run: {_cause(error)}. Seed the demo again.", code="unavailable"
        ) from None


def _build(admin: Connection, admin_url: str, password: str) -> None:
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _create_role(admin, password)
            if not admin.execute("SELECT 1 FROM pg_database WHERE datname = %s", [DATABASE]).fetchone():
                with suppress(psycopg.errors.DuplicateDatabase):
                    admin.execute(f"CREATE DATABASE {DATABASE}")
            with _connect(admin_url, dbname=DATABASE) as orders:
                _fill(orders)
        except (
            psycopg.errors.SerializationFailure,
            psycopg.errors.UniqueViolation,
            psycopg.errors.ObjectInUse,
        ):
            if attempt == _ATTEMPTS:
                raise
            time.sleep(0.2 * attempt)
        else:
            return


def _create_role(admin: Connection, password: str) -> None:
    if not admin.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [ROLE]).fetchone():
        with suppress(psycopg.errors.DuplicateObject):
            admin.execute(f"CREATE ROLE {ROLE} LOGIN")
    # Hashed here, so that the password reaches neither the server's log nor its statement statistics.
    verifier = admin.pgconn.encrypt_password(password.encode(), ROLE.encode(), b"scram-sha-256").decode()
    alter = sql.SQL("ALTER ROLE {} WITH LOGIN PASSWORD {}")
    try:
        admin.execute(alter.format(sql.Identifier(ROLE), verifier))
    except psycopg.DatabaseError:
        # Some hosted services check a password's strength, and so refuse a hash.
        admin.execute(alter.format(sql.Identifier(ROLE), password))


def _fill(orders: Connection) -> None:
    if is_cockroachdb(orders):
        orders.execute(f"GRANT SYSTEM VIEWACTIVITYREDACTED TO {ROLE}")
    else:
        orders.execute("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
    orders.execute("SET search_path = public")
    for statement in _TABLES:
        orders.execute(statement)
    # The grant comes last, so it also marks a finished load.
    loaded = orders.execute("SELECT has_table_privilege(%s, 'orders', 'SELECT')", [ROLE]).fetchall()[0][0]
    if not loaded:
        # Unless its counters are flushed first, the load is counted as a change since the ANALYZE.
        flush = () if is_cockroachdb(orders) else ("SELECT pg_stat_force_next_flush()",)
        for statement in (*_ROWS, *flush, "ANALYZE customers", "ANALYZE orders"):
            orders.execute(statement)
        orders.execute(f"GRANT CONNECT ON DATABASE {DATABASE} TO {ROLE}")
        orders.execute(f"GRANT SELECT ON customers, orders TO {ROLE}")


def _connect(url: str, **changes: Any) -> Connection:
    return psycopg.connect(
        url, autocommit=True, prepare_threshold=None, connect_timeout=10, application_name="shop", **changes
    )


def _restricted_user(admin: Connection) -> str:
    """A shared pooler, such as Supabase's, takes the user as ROLE.PROJECT."""
    [(role,)] = admin.execute("SELECT current_user::text").fetchall()
    return ROLE + (admin.info.user.removeprefix(role) if admin.info.user.startswith(f"{role}.") else "")


def _restricted_url(admin_url: str, user: str, password: str) -> str:
    """The admin's address and TLS settings, with none of its credentials."""
    fields = {name: str(value) for name, value in conninfo_to_dict(admin_url).items()}
    for name in ("user", "password", "dbname", "passfile", "sslcert", "sslkey", "sslpassword"):
        fields.pop(name, None)
    address = ""
    if "," not in fields.get("host", ",") and not fields["host"].startswith("/"):
        host, port = fields.pop("host"), fields.pop("port", None)
        address = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    options = f"?{urlencode(fields, quote_via=quote)}" if fields else ""
    return f"postgresql://{quote(user, safe='')}:{quote(password, safe='')}@{address}/{DATABASE}{options}"


def _cause(error: psycopg.Error) -> str:
    return error.diag.message_primary or str(error).strip().partition("\n")[0]
