"""A database that stops answering."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psycopg
import pytest

from hark.domain.errors import Unavailable
from hark.store.database import Database
from tests.faults.load import Load
from tests.support.clients import SCOPE, Agent, Client

# The tests' own timeout is long. An empty setting gives Hark's default.
DEFAULT = {"HARK_DATABASE_TIMEOUT_SECONDS": ""}
RECALL = ("POST", "/v1/recall", {"scope": SCOPE, "task": "Count the invoices"})


def assert_503_within_5_s(api, request=("GET", "/health")):
    began = time.monotonic()
    answer = api.send(*request)
    assert time.monotonic() - began < 5
    assert answer.status == 503
    assert "Retry-After" in answer.headers


def fill_pool(database, connections):
    if connections:
        database.run(lambda _: fill_pool(database, connections - 1))


@pytest.mark.slow
def test_a_hang_in_mid_statement_and_while_connecting(behind_proxy, proxy, key):
    api = Client(behind_proxy(**DEFAULT), key)
    assert api.send(*RECALL).status == 200

    proxy.hang()
    assert_503_within_5_s(api, RECALL)
    assert_503_within_5_s(api, RECALL)

    proxy.heal()
    assert api.send(*RECALL).status == 200


@pytest.mark.slow
def test_a_request_that_first_waits_for_a_connection_still_ends_in_time(behind_proxy, proxy):
    api = Client(behind_proxy(**DEFAULT, HARK_DATABASE_CONNECTIONS="2"), None)
    fill_pool(api.api.services.database, 2)
    api.get("/health")
    proxy.hang()

    def request(number):
        time.sleep(number * 0.15)
        assert_503_within_5_s(api)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(request, range(8)))

    proxy.heal()
    api.get("/health")


@pytest.mark.slow
def test_a_host_with_several_addresses_has_one_timeout_for_all(proxy):
    proxy.hang()
    address = f"127.0.0.1:{proxy.port}"
    began = time.monotonic()
    with pytest.raises(Unavailable):
        Database(proxy.url.replace(address, ",".join([address] * 3))).only("ping")
    assert time.monotonic() - began < 5


def test_one_hang_discards_every_connection_from_before_it(proxy):
    with Database(proxy.url, timeout=2) as database:
        fill_pool(database, 4)
        proxy.hang()
        with pytest.raises(Unavailable, match="no answer"):
            database.only("ping")
        proxy.heal()
        assert database.only("ping")


@pytest.mark.slow
def test_a_hang_under_load_loses_nothing(behind_proxy, proxy, lanes, store):
    acknowledged = []

    def hang_for_a_while():
        acknowledged.append(1)
        if len(acknowledged) in (40, 120):
            proxy.hang()
            time.sleep(1.5)
            proxy.heal()

    load = Load(lanes, partial(Client, behind_proxy(HARK_DATABASE_TIMEOUT_SECONDS="1")), hang_for_a_while)
    load.run(seed=4, agents=8, runs_each=3)

    assert load.retries
    load.assert_nothing_lost(store)


@pytest.mark.slow
@pytest.mark.postgres_only
def test_statements_that_were_given_up_on_do_not_pile_up_on_the_server(make_plane, own_store):
    api = Client.in_new_workspace(make_plane(own_store))
    run = Agent(api).start()
    hasty = Client(make_plane(own_store, HARK_DATABASE_TIMEOUT_SECONDS="1").api, api.key)
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE usename = %s AND wait_event_type = 'Lock'"

    with (
        psycopg.connect(own_store.admin_url) as holder,
        psycopg.connect(own_store.admin_url, autocommit=True) as admin,
    ):
        holder.execute("SELECT 1 FROM hark.runs FOR UPDATE")
        for _ in range(3):
            assert hasty.send("POST", f"/v1/runs/{run.id}/steps", {"tool": "t", "ok": True}).status == 503
        deadline = time.monotonic() + 15
        while admin.execute(waiting, [own_store.runtime_role]).fetchone()[0] and time.monotonic() < deadline:
            time.sleep(0.1)
        assert admin.execute(waiting, [own_store.runtime_role]).fetchone() == (0,)

    assert run.read()["steps"] == []
