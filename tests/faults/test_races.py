"""An erasure, an invalidation or another finish, placed before each statement of a run in turn."""

import itertools
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from uuid import UUID, uuid4

import pytest

from hark.memory.governance.erasure import erase_late_quotations, erase_run
from hark.store.statements import Engine
from tests.faults.invariants import broken_rules, text_of
from tests.support.clients import Agent, Client
from tests.support.waiting import eventually

DENIED = "ERROR: permission denied for table salaries"
SALARIES = {"query": "SELECT * FROM salaries"}
BLOCKED = (
    "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND pg_blocking_pids(pid) <> '{}'"
)


def teach(agent, mark, **fields):
    run = agent.start(f"Count last month's invoices for {mark}", **fields)
    run.fails("sql", DENIED, **SALARIES)
    run.fails("shell", "bash: pytest: command not found", command="pytest tests/test_a.py")
    run.works("shell", command=f"bin/{mark} tests/test_a.py")
    return run, run.finish(summary=mark)


def follow(agent):
    run = agent.start()
    run.check("sql", **SALARIES)
    run.fails("sql", DENIED, **SALARIES)
    run.fails("shell", "bash: pytest: command not found", command="pytest tests/test_a.py")
    run.finish()
    return run


def erase(instance, access, run):
    erasing = partial(erase_run, access=access, run_id=UUID(run.id), reason=None)
    instance.maintenance.transaction(partial(erasing, first_interval=instance.services.memory.probe_after))


def run_until_blocked(store, future):
    if store.engine is Engine.POSTGRES:
        eventually(lambda: wait([future], 0.05).done or store.sql(BLOCKED))
    else:
        wait([future], 2)  # CockroachDB does not list its locks there


def interrupted(store, proxy, position, interruption, work):
    """Whether `work` had that many statements. An interruption that needs its locks ends after it."""
    counter, begun = itertools.count(), []
    with ThreadPoolExecutor(1) as pool:

        def choose():
            if next(counter) == position:
                begun.append(pool.submit(interruption))
                run_until_blocked(store, begun[0])

        proxy.choose = choose
        work()
        proxy.choose = lambda: None
    return bool([future.result() for future in begun])


@pytest.mark.slow
@pytest.mark.parametrize("what", ["erasure", "experience", "lesson", "finish"])
def test_at_every_statement(instance, behind_proxy, proxy, api, access, key, store, what):
    proxied = Agent(Client(behind_proxy(), key))
    follow(proxied)
    for position in itertools.count():
        mark, agent = f"private{uuid4().hex[:10]}", Agent(api).elsewhere(environment=str(position))
        source, experience_id = teach(agent, mark)
        lesson_id = agent.start().check("sql", **SALARIES)["lesson"]["id"]
        interruption = {
            "erasure": partial(erase, instance, access, source),
            "experience": partial(
                api.post, f"/v1/experiences/{experience_id}/invalidate", {"reason": "Stale"}
            ),
            "lesson": partial(api.post, f"/v1/lessons/{lesson_id}/invalidate", {"reason": "Stale"}),
            "finish": partial(teach, agent, mark),
        }[what]
        if not interrupted(
            store, proxy, position, interruption, partial(follow, proxied.elsewhere(**agent.scope))
        ):
            break
        if what == "erasure":
            erase_late_quotations(instance.maintenance)
            assert mark not in text_of(store, access.workspace_id), position
        if what == "lesson":
            assert api.get(f"/v1/lessons/{lesson_id}")["state"] == "invalidated"
    assert position > 15
    assert broken_rules(store, access.workspace_id) == []


@pytest.mark.slow
@pytest.mark.parametrize("paused", ["failure", "success"])
def test_a_failure_and_a_later_success_that_finish_together_leave_no_dead_end(
    behind_proxy, proxy, api, key, store, paused
):
    agents = {"failure": Agent(api), "success": Agent(api), paused: Agent(Client(behind_proxy(), key))}
    for position in itertools.count():
        runs = {name: agent.elsewhere(environment=str(position)).start() for name, agent in agents.items()}
        runs["failure"].fails("sql", DENIED, **SALARIES)
        runs["success"].works("sql", **SALARIES)
        first = runs.pop(paused)
        if not interrupted(store, proxy, position, runs.popitem()[1].finish, first.finish):
            break
        later = Agent(api).elsewhere(environment=str(position)).start()
        assert later.check("sql", **SALARIES)["verdict"] == "go", position
    assert position > 10


def test_a_brief_that_was_read_before_an_erasure_and_stored_after_it(
    instance, behind_proxy, proxy, agent, access, key, store
):
    source, _ = teach(agent, "zebrafinch")
    proxied = Agent(Client(behind_proxy(), key))
    proxied.start()
    counter = itertools.count()
    proxy.choose = lambda: erase(instance, access, source) if next(counter) == 1 else None

    assert "zebrafinch" in proxied.start().opening["brief"]

    assert erase_late_quotations(instance.maintenance) >= 1
    assert "zebrafinch" not in text_of(store, access.workspace_id)


def test_an_erased_runs_revision_leaves_the_lessons_that_it_shared(instance, agent, access, store):
    teach(agent, "first", revision="kept")
    source, _ = teach(agent, "second", revision="zebrafinch")
    twin, _ = teach(agent, "third", revision="kept")

    erase(instance, access, source)
    erase(instance, access, twin)

    assert "zebrafinch" not in text_of(store, access.workspace_id)
    assert agent.start(revision="kept").check("sql", **SALARIES)["verdict"] == "avoid"


def test_a_lesson_that_returns_is_not_taken_to_hold_where_its_call_worked(agent):
    teach(agent, "first", revision="old")
    refuting = agent.start(revision="new")
    refuting.works("sql", **SALARIES)
    agent.api.post(f"/v1/experiences/{refuting.finish()}/invalidate", {"reason": "It used an admin's role"})

    assert agent.start().check("sql", **SALARIES)["verdict"] == "avoid"
    assert agent.start(revision="new").check("sql", **SALARIES)["verdict"] == "go"
