"""Gives a large shelf an HNSW index of its own, on Postgres.

An exact scan is quickest for a small scope, and one index over all scopes would filter after searching
and miss rows. CockroachDB's vector index is prefixed by shelf and needs none of this.
"""

from functools import partial
from uuid import UUID

from psycopg import sql

from hark.store.database import Database
from hark.store.session import Session
from hark.store.statements import Engine

INDEX_FROM_ROWS = 1_000
_PREFIX = "recall_hnsw_"


def build_vector_indexes(maintenance: Database, from_rows: int = INDEX_FROM_ROWS) -> int:
    """Index the shelves that have outgrown a scan, drop the indexes of gone ones, and count the new."""
    if maintenance.engine is not Engine.POSTGRES:
        return 0
    for row in maintenance.all("abandoned_vector_indexes", prefix=_PREFIX):
        maintenance.run(partial(_drop, name=row["name"]))
    shelves = [row["id"] for row in maintenance.all("shelves_needing_an_index", rows=from_rows)]
    for shelf_id in shelves:
        maintenance.run(partial(_build, shelf_id=shelf_id))
    return len(shelves)


def _drop(session: Session, name: str) -> None:
    session.connection.execute(
        sql.SQL("DROP INDEX CONCURRENTLY IF EXISTS {}").format(sql.Identifier("hark", name))
    )


def _build(session: Session, shelf_id: UUID) -> None:
    name = _PREFIX + shelf_id.hex
    session.connection.execute(
        sql.SQL(
            "CREATE INDEX CONCURRENTLY IF NOT EXISTS {} ON hark.recall_index "
            "USING hnsw (embedding vector_cosine_ops) WHERE shelf_id = {}"
        ).format(sql.Identifier(name), sql.Literal(shelf_id))
    )
    session.execute("mark_shelf_indexed", id=shelf_id, index=name)
