"""No statement of a run's life reads more as the store grows, whatever the planner believes."""

from collections import Counter
from contextlib import closing
from uuid import uuid4

import psycopg
import pytest

from benchmarks.speed.copying import copy_memories, copy_run
from benchmarks.speed.loading import dead_end
from hark.domain.access import Access
from hark.domain.knowhow import Statement
from hark.domain.recordings import RecordedRun, RecordedStep
from hark.domain.runs import Call, Origin, Outcome, Result, Scope
from hark.hosted.runs.reports import run_view
from hark.memory import backlog
from hark.memory.analytics import views
from hark.memory.derivation import experience_id
from hark.memory.governance.erasure import erase_run
from hark.memory.governance.policies import Policy, runs_covered
from hark.memory.runs.ingest import ingest
from hark.memory.runs.late_steps import learn_from_late_steps
from hark.memory.runs.parts import Part
from hark.memory.service import Memory
from hark.store.database import Database
from hark.store.session import Session

pytestmark = pytest.mark.postgres_only

SCOPE, TASK = Scope("plans", "plans", "plans"), "Count the invoices"
LINT = Call("bash", {"command": "make lint"}), Result(True, "done")
GROWTH = 2_000
# Rows that one execution may read. Reading the workspace or the scope through would take all of GROWTH.
MOST_ROWS = 1_000
_ROWS_READ = """
SELECT sum(pg_stat_get_xact_tuples_returned(oid)) AS rows FROM pg_class
WHERE relnamespace = 'hark'::regnamespace
"""


def finished_run(memory, access):
    run_id = memory.start(access, SCOPE, TASK, origin=Origin("here", None, None, str(uuid4())))["id"]
    for call, result in (dead_end(0), (Call("sql", {"query": "SELECT * FROM archive"}), LINT[1]), LINT):
        memory.check(access, run_id, call)
        memory.step(access, run_id, call, result)
    memory.finish(access, run_id, "succeeded", learned=[Statement("The table `archive` has every year.")])
    return run_id


def life_of_a_run(memory, access, monkeypatch):
    database, workspace_id = memory.database, access.workspace_id
    run_id = finished_run(memory, access)
    with monkeypatch.context() as busy:
        busy.setattr(backlog.Queue, "is_first", lambda *_: False)
        other = memory.start(access, SCOPE, TASK)["id"]
        memory.step(access, other, *LINT)
        memory.finish(access, other, "succeeded")
    for target in (other, run_id, uuid4()):
        late = RecordedRun(target, "test", SCOPE, TASK, Outcome.UNKNOWN, [RecordedStep(*LINT)], partial=True)
        ingest(memory, access, [Part(late)])
    learn_from_late_steps(memory)
    for use in run_view(database, workspace_id, run_id)["uses"]:
        if use["memory_kind"] == "lesson":
            views.lesson_detail(database, workspace_id, use["memory_id"])
    for action in ("invalidate", "erase"):
        runs_covered(database, workspace_id, Policy(action, older_than_days=30), 100)
    memory.index.fill(database)
    memory.invalidate_experience(access, experience_id(other), "Wrong")
    database.transaction(lambda tx: erase_run(tx, access, run_id, None, memory.probe_after))


def rows_read(monkeypatch):
    """By statement, the most that one execution read."""
    most, run = Counter(), Session._run

    def counted(session, name, parameters):
        connection = session.connection
        # Within a transaction, the counters are not handed on between two looks.
        is_alone = connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        if is_alone:
            connection.execute("BEGIN")
        before = connection.execute(_ROWS_READ).fetchone()["rows"]
        cursor = run(session, name, parameters)
        most[name] = max(most[name], int(connection.execute(_ROWS_READ).fetchone()["rows"] - before))
        if is_alone:
            connection.execute("COMMIT")
        return cursor

    monkeypatch.setattr(Session, "_run", counted)
    return most


@pytest.mark.parametrize(
    "statistics",
    [
        "from when it was small",
        pytest.param("none", marks=pytest.mark.slow),
        pytest.param("from another workspace", marks=pytest.mark.slow),
        pytest.param("fresh and skewed", marks=pytest.mark.slow),
    ],
)
def test_every_statement_finds_its_rows_by_key(watched, monkeypatch, statistics):
    store, access = watched.store, watched.access
    watched.embedder.vectors[TASK] = [1.0] * 256

    def opened():
        return closing(Database(store.maintenance_url, timeout=60, connections=1))

    with opened() as early, opened() as late:
        memory = Memory(early, watched.embedder)
        if statistics == "from another workspace":
            other = early.only("create_workspace", id=uuid4(), name="other", is_demo=False, expires_at=None)
            briefed = [finished_run(memory, Access(other["id"])) for _ in range(3)][-1]
            copy_run(store.maintenance_url, briefed, 300)
            copy_memories(store.maintenance_url, other["id"], 300)
            store.sql("ANALYZE")
        first = [finished_run(memory, access) for _ in range(3)][-1]
        if statistics == "from when it was small":
            # The size at which autovacuum first analyses a table.
            copy_run(store.maintenance_url, finished_run(memory, access), 50)
            copy_memories(store.maintenance_url, access.workspace_id, 50)
            store.sql("VACUUM ANALYZE")
        for _ in range(2):
            life_of_a_run(memory, access, monkeypatch)
        copy_run(store.maintenance_url, first, GROWTH)
        copy_memories(store.maintenance_url, access.workspace_id, GROWTH)
        if statistics == "fresh and skewed":
            store.sql("ANALYZE")

        # The copies stand for work, and a connection that had done some of it would have planned again.
        for _ in range(GROWTH // 10):
            early.transaction(lambda _: None)

        most = rows_read(monkeypatch)
        for database in (early, late):
            life_of_a_run(Memory(database, watched.embedder), access, monkeypatch)
    assert len(most) > 55 and most["run_steps"] > 0
    # A statement of facts is compared with all those of its scope.
    del most["facts_to_merge_with"]
    if statistics == "none":
        most["recall"] -= 2 * GROWTH  # it then sorts the scope's recipes and facts
        # Not knowing that copies and wordings are rare, it reads the workspace's memories once for each.
        most.subtract(lessons_promoted_from=GROWTH, know_how_promoted_from=GROWTH, erase_wordings=2 * GROWTH)
    too_many = {name: rows for name, rows in most.items() if rows > MOST_ROWS}
    assert not too_many, str(too_many)
