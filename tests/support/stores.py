"""Databases for tests, each with Hark's two roles."""

from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg

from hark.store.migrate import migrate
from hark.store.statements import Engine


@dataclass(frozen=True)
class Store:
    admin_url: str
    maintenance_url: str
    runtime_url: str
    runtime_role: str
    engine: Engine

    @property
    def environ(self):
        return {"HARK_DATABASE_URL": self.runtime_url, "HARK_MAINTENANCE_DATABASE_URL": self.maintenance_url}

    def sql(self, statement, *parameters):
        """Rows of a statement run as the maintenance role."""
        with psycopg.connect(self.maintenance_url, autocommit=True) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def everything(self):
        """Every stored row as text, to look for what must not be there."""
        tables = self.sql("SELECT table_name FROM information_schema.tables WHERE table_schema = 'hark'")
        return "\n".join(str(self.sql(f"SELECT * FROM hark.{name}")) for (name,) in tables)


def url_with(url, *, database, role=None, password=None):
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    netloc = f"{role}:{password}@{host}" if role else parts.netloc
    return parts._replace(netloc=netloc, path=f"/{database}").geturl()


@contextmanager
def new_store(admin_url, *, migrated=True):
    name, password = f"hark_{uuid4().hex[:12]}", uuid4().hex
    owner, runtime = f"{name}_owner", f"{name}_runtime"
    with psycopg.connect(admin_url, autocommit=True) as admin:
        on_cockroach = "CockroachDB" in admin.execute("SELECT version()").fetchone()[0]
        # A CockroachDB started with --insecure takes no passwords.
        secret = f"PASSWORD '{password}'" if urlsplit(admin_url).password or not on_cockroach else ""
        for role in (owner, runtime):
            admin.execute(f"CREATE ROLE {role} LOGIN {secret}")
        admin.execute(f"CREATE DATABASE {name} OWNER {owner}")
    store = Store(
        admin_url=url_with(admin_url, database=name),
        maintenance_url=url_with(admin_url, database=name, role=owner, password=password),
        runtime_url=url_with(admin_url, database=name, role=runtime, password=password),
        runtime_role=runtime,
        engine=Engine.COCKROACH if on_cockroach else Engine.POSTGRES,
    )
    try:
        with psycopg.connect(store.admin_url, autocommit=True) as admin:
            admin.execute("CREATE EXTENSION IF NOT EXISTS vector")
        if migrated:
            migrate(store.maintenance_url, runtime)
        yield store
    finally:
        with psycopg.connect(admin_url, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name} {'CASCADE' if on_cockroach else 'WITH (FORCE)'}")
            admin.execute(f"DROP ROLE {owner}, {runtime}")
