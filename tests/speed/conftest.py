from collections import Counter
from contextlib import contextmanager

import pytest

from benchmarks.speed.corpus import Prepared
from hark.access.keys import Keys
from hark.domain.access import Access
from hark.memory.service import Memory
from hark.store.database import Database
from tests.support.waiting import eventually

_OTHER_CONNECTIONS = (
    "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
)


class Watched:
    """The memory service on one connection, whose reads Postgres counts. Nothing analyses its tables."""

    def __init__(self, store, database):
        self.store, self.database, self.embedder = store, database, Prepared()
        self.memory = Memory(database, self.embedder)
        self.access = Access(Keys(database).workspace("watched"))

    def sql(self, statement):
        return self.database.run(lambda session: session.connection.execute(statement).fetchall())

    @contextmanager
    def reads(self):
        """Pages read from each table with its indexes, and under an index's name its searches."""
        # Another connection's reads are counted late, and at the latest when it ends.
        eventually(lambda: not self.sql(_OTHER_CONNECTIONS))
        before, counted = self._counters(), Counter()
        yield counted
        counted.update(self._counters() - before)

    def _counters(self):
        self.sql("SELECT pg_stat_force_next_flush()")
        rows = self.sql(
            "SELECT relname AS name, heap_blks_hit + heap_blks_read + idx_blks_hit + idx_blks_read AS count "
            "FROM pg_statio_user_tables UNION ALL SELECT indexrelname, idx_scan FROM pg_stat_user_indexes"
        )
        return Counter({row["name"]: row["count"] or 0 for row in rows})


@pytest.fixture
def watched(own_store):
    for (table,) in own_store.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'hark'"):
        own_store.sql(f"ALTER TABLE hark.{table} SET (autovacuum_enabled = false)")
    with Database(own_store.runtime_url, timeout=60, connections=1) as database:
        yield Watched(own_store, database)
