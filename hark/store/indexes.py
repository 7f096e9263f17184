"""Gives a large partition an HNSW index of its own, on Postgres.

An exact scan is quickest for a small scope, and one index over all scopes would filter after searching
and miss rows. CockroachDB's vector index is prefixed by partition and needs none of this.
"""

from functools import partial
from uuid import UUID

from psycopg import sql

from hark.domain.limits import DIMENSIONS
from hark.store.database import Database
from hark.store.session import Session
from hark.store.statements import Engine

# About where an exact scan comes to take twice as long as an index, which is approximate and slows writes.
INDEX_FROM_ROWS = 2_000
# With pgvector's default of 64, one search in 25 of a large partition ended among the wrong topic's rows.
_BUILD_BREADTH = 200
# A build is several times slower once its graph, about 2 KB a row, no longer fits in memory.
_BUILD_KILOBYTES_A_ROW = 2
_BUILD_KILOBYTES = (64 * 1024, 1024 * 1024)
_PREFIX = "recall_hnsw_"


def build_vector_indexes(maintenance: Database, from_rows: int = INDEX_FROM_ROWS) -> int:
    """Index the partitions that have outgrown a scan, drop the indexes of gone ones, and count the new."""
    if maintenance.engine is not Engine.POSTGRES:
        return 0
    for row in maintenance.all("abandoned_vector_indexes", prefix=_PREFIX):
        maintenance.run(partial(_drop, name=row["name"]))
    maintenance.execute("unmark_partitions_without_an_index", prefix=_PREFIX)
    partitions = maintenance.all("partitions_needing_an_index", rows=from_rows)
    for partition in partitions:
        maintenance.run(partial(_build, partition_id=partition["id"], rows=partition["rows"]))
    return len(partitions)


def _drop(session: Session, name: str) -> None:
    session.connection.execute(
        sql.SQL("DROP INDEX CONCURRENTLY IF EXISTS {}").format(sql.Identifier("hark", name))
    )


def _build(session: Session, partition_id: UUID, rows: int) -> None:
    name = _PREFIX + partition_id.hex
    least, most = _BUILD_KILOBYTES
    # Behind a pooler, a setting would stay with somebody else's connection.
    if session.connection.prepare_threshold is not None:
        memory = min(most, max(least, rows * _BUILD_KILOBYTES_A_ROW))
        session.execute("set_up_index_build", memory=f"{memory}kB")
    create = sql.SQL(
        "CREATE INDEX CONCURRENTLY IF NOT EXISTS {} ON hark.recall_index "
        "USING hnsw ((embedding::halfvec({})) halfvec_cosine_ops) WITH (ef_construction = {}) "
        "WHERE (shelf_id = {}) IS TRUE"
    ).format(sql.Identifier(name), DIMENSIONS, _BUILD_BREADTH, partition_id)
    session.connection.execute(session.connection.qualified(create.as_string()))
    session.execute("mark_partition_indexed", id=partition_id, index=name)
