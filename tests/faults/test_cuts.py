"""Connections cut on either side of a commit, and transactions that are refused or left in doubt."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from hark.memory import backlog
from tests.faults.invariants import RULES, broken_rules
from tests.faults.load import Load, two_workspaces
from tests.faults.proxy import Fault
from tests.support.clients import Agent, Client


def fault_at(position, fault):
    counter = itertools.count()
    return lambda: fault if next(counter) == position else None


def faults_at_random(seed, proxy, share):
    """Kinds that have not struck yet come first, as not every kind can strike every statement."""
    chance = random.Random(seed)

    def choose():
        if chance.random() >= share:
            return None
        return chance.choice([fault for fault in Fault if fault not in proxy.injected] or list(Fault))

    return choose


@pytest.mark.slow
@pytest.mark.parametrize("fault", Fault)
def test_one_fault_at_each_statement_of_a_run_is_hidden_from_the_client(
    behind_proxy, proxy, lanes, store, fault
):
    load = Load(lanes, partial(Client, behind_proxy()))
    load.one_run(lanes[0], random.Random("teach"), invalidating=0)
    statements = []
    proxy.choose = lambda: statements.append(1)
    load.one_run(lanes[0], random.Random("count"), invalidating=1)

    for position in range(len(statements)):
        proxy.choose = fault_at(position, fault)
        load.one_run(lanes[0], random.Random(position), invalidating=1)

    assert len(proxy.injected) >= 10
    assert load.retries == 0
    load.assert_nothing_lost(store)


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_faults_of_every_kind_under_load(behind_proxy, proxy, lanes, store, seed):
    load = Load(lanes, partial(Client, behind_proxy()))
    proxy.choose = faults_at_random(seed, proxy, share=0.06)

    load.run(seed, agents=8, runs_each=6 if seed else 3)

    assert set(proxy.injected) == set(Fault)
    load.assert_nothing_lost(store)


@pytest.mark.parametrize("seed", [2, 5])
def test_runs_that_are_invalidated_while_in_the_backlog_leave_the_counts_right(
    instance, lanes, store, seed, monkeypatch
):
    load, chance = Load(lanes, partial(Client, instance.api)), random.Random(seed)
    is_first = backlog.Queue.is_first
    with monkeypatch.context() as cut:
        cut.setattr(backlog.Queue, "is_first", lambda *given: chance.random() < 0.5 and is_first(*given))
        cut.setattr(backlog, "work_off", lambda *_: 0)
        for _ in range(10):
            load.one_run(lanes[0], chance, invalidating=0.4)

    assert broken_rules(store, lanes[0].workspace_id)
    load.assert_nothing_lost(store)


@pytest.mark.parametrize("fault", [Fault.CUT_AFTER, Fault.UNKNOWN])
def test_a_step_without_an_id_is_written_once_when_its_answer_is_lost(behind_proxy, proxy, key, fault):
    run = Agent(Client(behind_proxy(), key)).start()
    run.works("list")
    proxy.choose = fault_at(0, fault)

    assert run.works("read")["number"] == 2

    assert proxy.injected == [fault]
    assert [step["tool"] for step in run.read()["steps"]] == ["list", "read"]


def test_a_storm_without_end_is_a_503_that_writes_nothing(behind_proxy, proxy, key, agent):
    run = agent.start()
    api = Client(behind_proxy(HARK_DATABASE_TIMEOUT_SECONDS="0.3"), key)
    proxy.choose = lambda: Fault.CONFLICT

    answer = api.send("POST", f"/v1/runs/{run.id}/finish", {"outcome": "failed"})

    assert answer.status == 503
    assert "Retry-After" in answer.headers
    assert run.read()["status"] == "running"


@pytest.fixture
def serializable(own_store, make_instance):
    """As CockroachDB is by default."""
    [(name,)] = own_store.sql("SELECT current_database()")
    own_store.sql(f"ALTER DATABASE {name} SET default_transaction_isolation = 'serializable'")
    assert own_store.sql("SHOW transaction_isolation") == [("serializable",)]
    return make_instance(own_store)


@pytest.mark.slow
def test_a_serialization_storm_loses_no_count(serializable, own_store):
    load = Load(two_workspaces(serializable.services.keys)[:1], partial(Client, serializable.api))
    load.run(seed=3, agents=16, runs_each=2)
    load.assert_nothing_lost(own_store)


@pytest.mark.slow
def test_parallel_steps_of_one_run_each_sent_twice_are_numbered_once(serializable):
    run = Agent(Client.in_new_workspace(serializable)).start()

    with ThreadPoolExecutor(16) as pool:
        numbers = list(pool.map(lambda n: run.step("read", {}, ok=True, id=str(n // 2))["number"], range(80)))

    assert numbers[::2] == numbers[1::2]
    assert sorted(numbers[::2]) == list(range(1, 41))


DAMAGE = (
    "DELETE FROM hark.experiences WHERE workspace_id = %s",
    "UPDATE hark.runs SET failure_count = 0 WHERE workspace_id = %s",
    "UPDATE hark.evidence SET withdrawn = true WHERE workspace_id = %s",
    "UPDATE hark.evidence SET step = 99 WHERE workspace_id = %s",
)


def test_every_invariant_can_fail(instance, lanes, store):
    load, lane = Load(lanes, partial(Client, instance.api)), lanes[0]
    for seed in range(3):
        load.one_run(lane, random.Random(seed), invalidating=0)
    load.assert_nothing_lost(store)

    broken = set()
    for statement in reversed(DAMAGE):
        store.sql(statement, lane.workspace_id)
        broken.update(broken_rules(store, lane.workspace_id))
    store.sql("DELETE FROM hark.workspaces WHERE id = %s", lane.workspace_id)

    assert broken == set(RULES)
