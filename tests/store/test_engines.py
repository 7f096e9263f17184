"""Every statement against CockroachDB's documented differences, and each engine's vector index."""

import random
import re
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
from pgvector import Vector

import hark
from hark.domain.runs import Scope
from hark.memory.recall.index import partition_id
from hark.memory.service import Memory
from hark.store.database import Database
from hark.store.indexes import build_vector_indexes
from hark.store.schema import migrations
from hark.store.session import statement_text
from hark.store.statements import Engine, statements
from tests.support.clients import SCOPE

FORBIDDEN = {
    "advisory locks can succeed without locking": r"pg_(try_)?advisory",
    "there is no LISTEN or NOTIFY": r"\b(LISTEN|NOTIFY|pg_notify)\b",
    "SERIAL is too large for JavaScript": r"\b(SMALL|BIG)?SERIAL\b",
    "INT is 64 bits there and 32 here": r"\b(INT|INTEGER)\b",
    "pgvector's index methods and settings are absent": r"\b(hnsw|ivfflat|halfvec)\b|SET STORAGE",
    "triggers and row-level security differ": r"\b(TRIGGER|ROW LEVEL SECURITY|CREATE POLICY)\b",
    "full-text search is partial": r"websearch_to_tsquery|ts_rank_cd|setweight",
    "internals need allow_unsafe_internals": r"\b(crdb_internal|system)\.",
    "sha256 gives text there": r"encode\(sha256",
    "Postgres' statistics and system columns are absent": r"\bpg_stat_|\b(ctid|xmin|xmax)\b",
    "a vector is sent as text and needs a cast": r"%\(vector\)s(?!::vector)",
    "DDL commits at once, so a change must be safe to run again": r"(ADD|DROP) COLUMN (?!IF )",
}
SEARCH = re.compile(
    r"FROM hark\.recall_index\s+WHERE shelf_id = %\(partition_id\)s\s+"
    r"ORDER BY embedding <=> %\(vector\)s::vector\s+LIMIT %\(\w+\)s\)"
)
COCKROACH = dict(statements(Engine.COCKROACH)) | {
    f"{migration.path.name} #{number}": statement
    for migration in migrations()
    for number, statement in enumerate(migration.statements(Engine.COCKROACH))
}


def differences(sql):
    found = [why for why, pattern in FORBIDDEN.items() if re.search(pattern, sql, re.IGNORECASE)]
    written = re.findall(r"(?:INSERT INTO|UPDATE|DELETE FROM) (hark\.\w+)", sql)
    if len(written) != len(set(written)):
        found.append("a statement may modify a table only once")
    # Only the recall index has a vector index. Elsewhere a distance is worked out for the rows at hand.
    if re.search("<=>|<->|<#>", sql) and "hark.recall_index" in sql and not SEARCH.search(sql):
        found.append(
            "any filter but the prefix, or any order but the bare distance, defeats the vector index"
        )
    if sql.startswith("CREATE") and "IF NOT EXISTS" not in sql:
        found.append("DDL commits at once, so it must be safe to run again")
    return found


def test_no_statement_meets_a_difference():
    assert len(COCKROACH) > 100
    assert {name: found for name, sql in COCKROACH.items() if (found := differences(sql))} == {}


def test_no_limit_reaches_cockroachdb_as_a_parameter():
    """A generic plan cannot push one into a scan, and so passes over the vector index."""
    sent = {
        name: statement_text(Engine.COCKROACH, name, dict.fromkeys(re.findall(r"%\((\w+)\)s", sql), 8))
        for name, sql in statements(Engine.COCKROACH).items()
    }
    assert "::vector\nLIMIT 8)" in sent["recall"]
    assert [name for name, sql in sent.items() if re.search(r"LIMIT (\(SELECT )?%\(", sql)] == []


def test_a_table_is_unlocked_before_it_is_altered():
    unlocked = set()
    for sql in COCKROACH.values():
        if altered := re.match(r"ALTER TABLE (\S+)\s+(SET \(schema_locked = false\))?", sql):
            assert altered[2] or altered[1] in unlocked, "a new table is schema_locked"
            unlocked.add(altered[1])


@pytest.mark.parametrize(
    "sql",
    [
        statements(Engine.POSTGRES)["lock_migrations"],
        statements(Engine.POSTGRES)["append_steps"],
        COCKROACH["recall"].replace("= %(partition_id)s\n", "= %(partition_id)s AND copies > 0\n"),
        "WITH a AS (UPDATE hark.runs SET epoch = 1) DELETE FROM hark.runs",
        "CREATE TABLE t (id BIGINT)",
    ],
    ids=range(5),
)
def test_the_check_can_fail(sql):
    assert differences(sql)


def test_the_vector_index_is_prefixed_by_partition_and_matches_the_operator():
    assert [sql for sql in COCKROACH.values() if "VECTOR INDEX" in sql] == [
        "CREATE VECTOR INDEX IF NOT EXISTS recall_by_shelf ON hark.recall_index "
        "(shelf_id, embedding vector_cosine_ops)"
    ]


def test_every_statement_is_used():
    source = "".join(path.read_text() for path in Path(hark.__file__).parent.rglob("*.py"))
    names = {*statements(Engine.POSTGRES), *statements(Engine.COCKROACH)}
    assert [name for name in names if f'"{name}"' not in source and not name.startswith("get_")] == []


class Scattered:
    space, default_threshold, calibrated = "scattered", -1.0, False

    def embed(self, text, timeout):
        luck = random.Random(text)
        return [luck.gauss(0, 1) for _ in range(256)]


def plan_of_recall(store, partition):
    """The plan of the statement that the product sends for a large partition."""
    sql = statements(store.engine)["recall_by_index" if store.engine is Engine.POSTGRES else "recall"]
    parameters = dict.fromkeys(re.findall(r"%\((\w+)\)s", sql)) | {
        "workspace_id": uuid4(),
        "partition_id": partition,
        "vector": Vector(Scattered().embed("anything", 1)).to_text(),
        "candidates": 8,
        "breadth": "40",
        "with_misses": True,
    }
    with psycopg.connect(store.runtime_url, cursor_factory=psycopg.ClientCursor) as connection:
        return "\n".join(line for (line,) in connection.execute("EXPLAIN " + sql, parameters))


@pytest.fixture
def stocked(own_store, make_instance):
    """A scope of 2,000 vectors, copied from one that went in through the product."""
    instance = make_instance(store=own_store)
    access = instance.services.keys.authenticate(instance.key)
    memory = Memory(instance.services.database, Scattered())
    experience_id = memory.finish(access, memory.start(access, Scope(**SCOPE), "first")["id"], "succeeded")
    partition = partition_id(access.workspace_id, Scope(**SCOPE).id, Scattered.space)
    with psycopg.connect(own_store.maintenance_url, autocommit=True) as connection:
        connection.cursor().executemany(
            "INSERT INTO hark.recall_index VALUES (%s, %s, %s, 1, %s::vector)",
            [
                (partition, uuid4(), uuid4(), Vector(Scattered().embed(str(n), 1)).to_text())
                for n in range(2_000)
            ],
        )
        connection.execute("ANALYZE hark.recall_index")
    return memory, access, partition, experience_id


def test_recall_uses_the_engines_vector_index(own_store, stocked):
    memory, access, partition, experience_id = stocked
    with Database(own_store.maintenance_url, timeout=None) as maintenance:
        built = [build_vector_indexes(maintenance) for _ in range(2)]

    for _ in range(2):  # the first answer says that the partition has an index
        found = memory.recall(access, Scope(**SCOPE), "first").briefing.answer["experiences"]
        assert [item["id"] for item in found] == [str(experience_id)]

    plan = plan_of_recall(own_store, partition)
    if own_store.engine is Engine.COCKROACH:
        assert "vector search" in plan and "recall_by_shelf" in plan
    else:
        assert built == [1, 0]
        assert f"recall_hnsw_{partition.hex}" in plan
