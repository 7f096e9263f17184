"""mem0, LangGraph's store and one bare statement, each with the tables and indexes that it makes itself."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

import psycopg
from pgvector import Vector
from pgvector.psycopg import register_vector
from psycopg.rows import dict_row

from benchmarks.speed.corpus import BIG, Corpus, Item, Prepared, Query
from benchmarks.speed.loading import batches, copy_rows, scope_of
from hark.domain.limits import DIMENSIONS

_NOWHERE = {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}


class Peer(Protocol):
    name: str

    def rows(self, item: Item) -> dict[str, dict[str, Any]]:
        """What `add` would write, by table."""

    def search(self, query: Query) -> list[str]:
        """The tasks of the five nearest."""

    def add(self, scope: int, text: str, details: dict[str, Any]) -> None: ...

    def close(self) -> None: ...


class Mem0:
    name = "mem0"

    def __init__(self, url: str, embedder: Prepared, home: Path) -> None:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(home / "mem0"))
        # It warns that spaCy is absent. With spaCy it would do more for each search, not less.
        logging.getLogger("mem0").setLevel(logging.ERROR)
        from mem0 import Memory

        store = {"connection_string": url, "embedding_model_dims": DIMENSIONS, "hnsw": True}
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "pgvector", "config": store},
                "embedder": {"provider": "openai", "config": _NOWHERE},
                "llm": {"provider": "openai", "config": _NOWHERE},
                # Its default, a file, would cost each add a second flush to disk.
                "history_db_path": ":memory:",
            }
        )
        self._memory.embedding_model = embedder
        self._memory.get_all(filters={"user_id": "nobody"})  # makes its table

    def rows(self, item: Item) -> dict[str, dict[str, Any]]:
        now = datetime.now(UTC).isoformat()
        payload = item.details | {
            "user_id": scope_of(item.scope).environment,
            "role": "user",
            "data": item.task,
            "text_lemmatized": item.task,
            "hash": hashlib.md5(item.task.encode()).hexdigest(),
            "created_at": now,
            "updated_at": now,
        }
        return {"mem0": {"id": uuid4(), "vector": Vector(item.vector), "payload": payload}}

    def search(self, query: Query) -> list[str]:
        found = self._memory.search(
            query.task, top_k=5, filters={"user_id": scope_of(query.scope).environment}
        )
        return [result["memory"] for result in found["results"]]

    def add(self, scope: int, text: str, details: dict[str, Any]) -> None:
        self._memory.add(text, user_id=scope_of(scope).environment, metadata=details, infer=False)

    def close(self) -> None:
        self._memory.vector_store.connection_pool.close()


class LangGraph:
    name = "LangGraph"

    def __init__(self, url: str, embedder: Prepared, home: Path) -> None:
        os.environ.update(LANGSMITH_TRACING="false")
        from langgraph.store.postgres import PostgresStore

        def embed(texts: list[str]) -> list[list[float]]:
            return [embedder.embed(text) for text in texts]

        # As its `from_conn_string` connects.
        self._connection = psycopg.connect(url, autocommit=True, prepare_threshold=0, row_factory=dict_row)
        index: Any = {"dims": DIMENSIONS, "embed": embed, "fields": ["task"]}
        self._store = PostgresStore(self._connection, index=index)
        self._store.setup()

    def rows(self, item: Item) -> dict[str, dict[str, Any]]:
        place = {"prefix": scope_of(item.scope).environment, "key": str(uuid4())}
        return {
            "store": place | {"value": {"task": item.task, **item.details}},
            "store_vectors": place | {"field_name": "task", "embedding": Vector(item.vector)},
        }

    def search(self, query: Query) -> list[str]:
        found = self._store.search((scope_of(query.scope).environment,), query=query.task, limit=5)
        return [item.value["task"] for item in found]

    def add(self, scope: int, text: str, details: dict[str, Any]) -> None:
        self._store.put((scope_of(scope).environment,), str(uuid4()), {"task": text, **details})

    def close(self) -> None:
        self._connection.close()


class BareStatement:
    """The floor: an exact scan of a small scope, or an index on the big one, with nothing around it."""

    name = "bare SQL"

    def __init__(self, url: str, embedder: Prepared, home: Path) -> None:
        self._embedder = embedder
        self._connection = psycopg.connect(url, autocommit=True, prepare_threshold=0)
        register_vector(self._connection)
        self._connection.execute(
            f"CREATE TABLE IF NOT EXISTS bare (scope bigint, task text, embedding vector({DIMENSIONS}))"
        )
        self._connection.execute("CREATE INDEX IF NOT EXISTS bare_by_scope ON bare (scope)")
        self._connection.execute(
            "CREATE INDEX IF NOT EXISTS bare_big ON bare USING hnsw (embedding vector_cosine_ops) "
            f"WHERE (scope = {BIG}) IS TRUE"
        )

    def rows(self, item: Item) -> dict[str, dict[str, Any]]:
        return {"bare": {"scope": item.scope, "task": item.task, "embedding": Vector(item.vector)}}

    def search(self, query: Query) -> list[str]:
        within = f"(scope = {BIG}) IS TRUE" if query.scope == BIG else "scope = %(scope)s"
        search = f"SELECT task FROM bare WHERE {within} ORDER BY embedding <=> %(vector)b LIMIT 5"
        rows = self._connection.execute(search, {"scope": query.scope, "vector": Vector(query.vector)})
        return [task for (task,) in rows]

    def add(self, scope: int, text: str, details: dict[str, Any]) -> None:
        vector = Vector(self._embedder.embed(text))
        self._connection.execute("INSERT INTO bare VALUES (%s, %s, %b)", [scope, text, vector])

    def close(self) -> None:
        self._connection.close()


PEERS: dict[str, Callable[[str, Prepared, Path], Peer]] = {Mem0.name: Mem0, LangGraph.name: LangGraph}


def load_peer(url: str, peer: Peer, corpus: Corpus) -> None:
    with psycopg.connect(url, autocommit=True) as connection, _vector_indexes_built_last(connection):
        register_vector(connection)
        for batch in batches(corpus):
            written = [peer.rows(item) for item in batch]
            for table in written[0]:
                copy_rows(connection, table, [rows[table] for rows in written])


@contextmanager
def _vector_indexes_built_last(connection: psycopg.Connection[Any]) -> Iterator[None]:
    """As pgvector advises for a bulk load. They are made again from the peer's own definitions."""
    indexes = connection.execute(
        "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'public' AND indexdef LIKE '%hnsw%'"
    ).fetchall()
    for name, _ in indexes:
        connection.execute(f"DROP INDEX {name}")
    yield
    connection.execute("SET maintenance_work_mem = '512MB'")
    for _, definition in indexes:
        connection.execute(definition)
