"""A database that stops answering."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psycopg
import pytest

from hark.domain.errors import Unavailable
from hark.store.database import Database
from tests.faults.load import Load
from tests.support.clients import SCOPE, Agent, Client
from tests.support.clock import Clock
from tests.support.waiting import eventually

# The tests' own timeout is long. An empty setting gives Hark's default.
DEFAULT = {"HARK_DATABASE_TIMEOUT_SECONDS": ""}
RECALL = ("POST", "/v1/recall", {"scope": SCOPE, "task": "Count the invoices"})


@pytest.fixture
def clock(monkeypatch, proxy):
    # Only Hark's own bounds may end a wait, and not the driver's.
    proxy.url += "&connect_timeout=200"
    return Clock(monkeypatch, silent=lambda: proxy.hanging)


def waits_before_503(clock, api, request=("GET", "/health"), queued=0):
    clock.restart(queued)
    answer = api.send(*request)
    assert (answer.status, "Retry-After" in answer.headers) == (503, True)
    assert clock.now < 5
    return clock.waited_for


def fill_pool(database, connections):
    if connections:
        database.run(lambda _: fill_pool(database, connections - 1))


def test_a_hang_in_mid_statement_and_while_connecting_is_a_503_within_5_s(clock, behind_proxy, proxy, key):
    api = Client(behind_proxy(**DEFAULT), key)
    assert api.send(*RECALL).status == 200

    proxy.hang()
    assert waits_before_503(clock, api, RECALL) == ["answer"]
    assert waits_before_503(clock, api, RECALL) == ["connection"]

    proxy.heal()
    assert api.send(*RECALL).status == 200


def test_testing_a_long_idle_connection_counts_towards_the_5_s(clock, behind_proxy, proxy):
    api = Client(behind_proxy(**DEFAULT), None)
    api.api.services.database.run(lambda session: session.connection).used_at -= 3_600
    proxy.hang()
    assert waits_before_503(clock, api) == ["answer", "connection"]


def test_requests_that_first_wait_for_a_connection_still_end_within_5_s(clock, behind_proxy, proxy):
    api = Client(behind_proxy(**DEFAULT, HARK_DATABASE_CONNECTIONS="2"), None)
    fill_pool(api.api.services.database, 2)
    proxy.hang()

    assert waits_before_503(clock, api, queued=3.9) == ["turn", "answer"]
    assert waits_before_503(clock, api, queued=60) == ["turn"]
    with ThreadPoolExecutor(8) as pool:
        waits = list(pool.map(lambda number: waits_before_503(clock, api, queued=number * 0.49), range(1, 9)))
    assert waits == [["turn", "connection"]] * 8

    proxy.heal()
    api.get("/health")


def test_a_host_with_several_addresses_has_one_timeout_for_all(clock, proxy):
    proxy.hang()
    address = f"127.0.0.1:{proxy.port}"
    with pytest.raises(Unavailable, match="no connection"):
        Database(proxy.url.replace(address, ",".join([address] * 3))).only("ping")
    assert clock.waited_for == ["connection"]
    assert clock.now < 5


def test_one_hang_discards_every_connection_from_before_it(clock, proxy):
    with Database(proxy.url) as database:
        fill_pool(database, 4)
        proxy.hang()
        with pytest.raises(Unavailable, match="no answer"):
            database.only("ping")
        proxy.heal()
        assert database.only("ping")


@pytest.mark.slow
def test_a_hang_under_load_loses_nothing(behind_proxy, proxy, lanes, store):
    acknowledged = itertools.count(1)

    def hang_for_a_while():
        if next(acknowledged) in (40, 120):
            proxy.hang()
            time.sleep(1.5)
            proxy.heal()

    load = Load(lanes, partial(Client, behind_proxy(HARK_DATABASE_TIMEOUT_SECONDS="1")), hang_for_a_while)
    load.run(seed=4, agents=8, runs_each=3)

    assert load.retries
    load.assert_nothing_lost(store)


@pytest.mark.slow
@pytest.mark.postgres_only
def test_statements_that_were_given_up_on_do_not_pile_up_on_the_server(make_instance, own_store):
    api = Client.in_new_workspace(make_instance(own_store))
    run = Agent(api).start()
    hasty = Client(make_instance(own_store, HARK_DATABASE_TIMEOUT_SECONDS="1").api, api.key)
    busy = "SELECT count(*) FROM pg_stat_activity WHERE usename = %s AND state <> 'idle'"

    with (
        psycopg.connect(own_store.admin_url) as holder,
        psycopg.connect(own_store.admin_url, autocommit=True) as admin,
    ):
        holder.execute("SELECT 1 FROM hark.runs FOR UPDATE")
        for _ in range(3):
            assert hasty.send("POST", f"/v1/runs/{run.id}/steps", {"tool": "t", "ok": True}).status == 503
        eventually(lambda: admin.execute(busy, [own_store.runtime_role]).fetchone() == (0,))

    assert run.read()["steps"] == []
