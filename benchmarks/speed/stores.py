"""The databases of one benchmark, on one Postgres. A home that is kept is loaded only once."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

import psycopg

from hark.local.postgres import EmbeddedPostgres

_LOADED = "loaded"


@dataclass(frozen=True)
class Store:
    owner_url: str
    runtime_url: str


def loaded_store(postgres: EmbeddedPostgres, name: str, load: Callable[[Store], None]) -> Store:
    """The database of that name, made and given to `load` unless an earlier run finished doing so."""
    store = Store(_on(postgres.maintenance_url, name), _on(postgres.runtime_url, name))
    with psycopg.connect(postgres.superuser_url, autocommit=True) as admin:
        remark = "SELECT shobj_description(oid, 'pg_database') FROM pg_database WHERE datname = %s"
        if admin.execute(remark, [name]).fetchone() == (_LOADED,):
            return store
        admin.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
        admin.execute(f"CREATE DATABASE {name} OWNER {urlsplit(store.owner_url).username}")
        with psycopg.connect(_on(postgres.superuser_url, name), autocommit=True) as inside:
            inside.execute("CREATE EXTENSION vector")
            load(store)
            inside.execute("VACUUM ANALYZE")
        admin.execute("CHECKPOINT")
        admin.execute(f"COMMENT ON DATABASE {name} IS '{_LOADED}'")
    return store


def read_into_memory(postgres: EmbeddedPostgres, store: Store) -> None:
    """Into the operating system's cache, so that no contender waits for the disk for having loaded first."""
    name = urlsplit(store.owner_url).path.removeprefix("/")
    with psycopg.connect(_on(postgres.superuser_url, name), autocommit=True) as admin:
        # An earlier run's adds wait in the pending list of mem0's text index, and would slow its searches.
        admin.execute(
            "SELECT gin_clean_pending_list(c.oid) FROM pg_class c JOIN pg_am a ON a.oid = c.relam "
            "WHERE a.amname = 'gin'"
        )
        admin.execute("CREATE EXTENSION IF NOT EXISTS pg_prewarm")
        admin.execute(
            "SELECT pg_prewarm(c.oid, 'read') FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
            "WHERE n.nspname IN ('hark', 'public') AND c.relkind IN ('r', 'i')"
        )


def _on(url: str, database: str) -> str:
    return urlsplit(url)._replace(path=f"/{database}").geturl()
