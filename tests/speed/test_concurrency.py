"""Finishes that change the same memory neither wait for each other nor count it all again."""

import threading
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import pytest

from benchmarks.speed.loading import dead_end
from hark.domain.runs import Call, Result, Scope
from hark.memory import backlog, derivation
from hark.memory.derivation import experience_id, learn
from hark.memory.governance.erasure import erase_run
from tests.support.clients import SCOPE
from tests.support.waiting import eventually

pytestmark = pytest.mark.postgres_only

TASK = "Count the invoices"
TALLIES = """
SELECT (SELECT array_agg(DISTINCT supporting_runs) FROM hark.lessons WHERE workspace_id = w.id),
       (SELECT array_agg(DISTINCT supporting_runs) FROM hark.know_how WHERE workspace_id = w.id),
       (SELECT array_agg(copies) FROM hark.recall_index JOIN hark.shelves s ON s.id = shelf_id
        WHERE s.workspace_id = w.id),
       (SELECT bool_and(calls_lost = (
            SELECT sum(calls_lost) FROM hark.evidence e
            WHERE e.workspace_id = w.id AND e.key = l.key AND NOT withdrawn
              AND run_id NOT IN (SELECT run_id FROM hark.backlog)
        )) FROM hark.lessons l WHERE workspace_id = w.id)
FROM hark.workspaces w WHERE id = %s
"""


@pytest.fixture
def memory(services):
    return services.memory


@pytest.fixture
def failed_run(memory, access):
    """An open run with a dead end and a routine."""

    def start():
        run_id = memory.start(access, Scope(**SCOPE), TASK)["id"]
        memory.step(access, run_id, *dead_end(0))
        memory.step(access, run_id, Call("bash", {"command": "make lint"}), Result(True, "done"))
        return run_id

    return start


@pytest.fixture
def counts(store, access):
    """The one figure that the lessons, the recipe and the group of experiences must agree on."""

    def read():
        [(lessons, recipes, copies, calls_lost_add_up)] = store.sql(TALLIES, access.workspace_id)
        assert lessons == recipes == copies and calls_lost_add_up
        return copies

    return read


def test_finishes_on_one_lesson_pass_one_that_holds_its_locks(
    memory, access, store, failed_run, counts, monkeypatch
):
    for _ in range(25):
        memory.finish(access, failed_run(), "failed")
    stalling, leading, *passing = (failed_run() for _ in range(8))
    is_holding, may_go_on = threading.Event(), threading.Event()

    def learn_and_stall(*arguments, **options):
        monkeypatch.undo()
        applied = learn(*arguments, **options)
        is_holding.set()
        may_go_on.wait(120)
        return applied

    monkeypatch.setattr(derivation, "learn", learn_and_stall)
    with ThreadPoolExecutor() as pool:
        try:
            waiting = [pool.submit(memory.finish, access, stalling, "failed")]
            assert is_holding.wait(60)
            waiting.append(pool.submit(memory.finish, access, leading, "failed"))
            eventually(
                lambda: store.sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
            )
            for run_id in passing:
                memory.finish(access, run_id, "failed")
            assert memory.check(access, failed_run(), dead_end(1)[0]) is None
            assert not any(finish.done() for finish in waiting) and counts() == [25]
        finally:
            may_go_on.set()
    assert all(finish.result() for finish in waiting)
    # On a slow machine the one that leads may have run out of time.
    backlog.work_off_all(memory.database, memory.probe_after)
    assert counts() == [33]


@pytest.mark.parametrize("before", [2, 25])
def test_upkeep_applies_what_a_dead_process_left_even_if_a_run_was_erased_since(
    services, memory, access, failed_run, counts, monkeypatch, before
):
    for _ in range(before):
        memory.finish(access, failed_run(), "failed")
    with monkeypatch.context() as crash:
        crash.setattr(backlog.Queue, "is_first", lambda *_: False)
        crash.setattr(backlog, "work_off", lambda *_: 0)
        erased, *_ = left = [failed_run() for _ in range(3)]
        for run_id in left:
            memory.finish(access, run_id, "failed")
    assert counts() == [before]
    services.maintenance.transaction(lambda tx: erase_run(tx, access, erased, None, memory.probe_after))
    memory.finish(access, failed_run(), "failed")

    assert services.upkeep.run()["backlog_applied"] == 3
    assert counts() == [before + 3]


def test_tallies_follow_every_way_in_which_evidence_comes_and_goes(
    services, memory, access, api, failed_run, counts
):
    runs: list[UUID] = [failed_run() for _ in range(60)]
    for run_id in runs:
        memory.finish(access, run_id, "failed")
    assert counts() == [60]

    def erase(run_id):
        services.maintenance.transaction(lambda tx: erase_run(tx, access, run_id, None, memory.probe_after))

    for _ in range(2):
        memory.invalidate_experience(access, experience_id(runs[0]), "Wrong")
        erase(runs[1])
    erase(runs[0])
    assert counts() == [58]

    step = {"tool": "bash", "arguments": {"command": "ls"}, "ok": True}
    late = {"id": str(runs[2]), "scope": SCOPE, "task": TASK, "partial": True, "steps": [step]}
    assert api.post("/v1/imports", {"runs": [late]})["steps"] == 1
    while api.post("/v1/relearn")["runs_left"]:
        pass
    assert counts() == [58]
