"""Investigations over the API, and public demos with their limits."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from psycopg.conninfo import make_conninfo

from tests.support.clients import SCOPE, Client
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def target(postgres, services):
    return services.investigations.catalog.demo().seed(postgres.superuser_url, uuid4().hex)


@pytest.fixture
def site(make_instance, own_store, target):
    """`site(limit=value)` gives an instance, a visitor without a key, and the body that starts a demo run."""

    def make(workers=True, target=target, **limits):
        settings = {f"HARK_DEMO_{name.upper()}": str(value) for name, value in limits.items()}
        instance = make_instance(store=own_store, HARK_DEMO_TARGET_URL=target, **settings)
        if not workers:
            instance.services.investigations.dispatch = lambda *ids: None
        visitor = Client(instance.api, None)
        offer = visitor.get("/v1/site")["demo"]
        return instance, visitor, {name: offer[name] for name in ("workflow", "environment", "task")}

    return make


def new_demo(visitor):
    return visitor.with_key(visitor.post("/v1/demos")["key"])


def test_an_investigation_answers_202_and_goes_on(site):
    instance, visitor, job = site()
    owner, body = visitor.with_key(instance.key), job | {"id": str(uuid4())}

    answer = owner.send("POST", "/v1/investigations", body)
    assert (answer.status, answer.json["id"]) == (202, body["id"])
    eventually(lambda: owner.get(answer.headers["Location"])["status"] != "running")

    run = owner.get(answer.headers["Location"])
    assert (run["status"], run["report"]["error_codes"]) == ("succeeded", ["42501"])
    again = owner.send("POST", "/v1/investigations", body | {"wait": True})
    assert (again.status, again.json["steps"]) == (200, run["steps"])
    assert owner.send("POST", "/v1/investigations", body | {"task": "Another"}).status == 409
    assert owner.send("POST", "/v1/investigations", job | {"workflow": "../x"}).status == 404
    assert (
        owner.send("POST", "/v1/investigations", job | {"target": "postgresql://127.0.0.1/x"}).status == 422
    )


def test_a_demo_runs_only_the_demo_and_its_share_link_only_reads(site):
    _, visitor, job = site()
    demo = new_demo(visitor)
    run = demo.post("/v1/investigations", job | {"wait": True})
    workspace = demo.get("/v1/workspace")
    shared = visitor.with_key(workspace["share_key"])
    invalidation = (f"/v1/experiences/{run['experience_id']}/invalidate", {"reason": "to see"})

    assert workspace["allowance"]["runs_left"] == 3
    assert demo.send("POST", "/v1/investigations", job | {"environment": "postgres"}).status == 403
    assert demo.send("POST", "/v1/runs", {"scope": SCOPE, "task": "x"}).status == 403
    assert shared.get(f"/v1/runs/{run['id']}")["status"] == "succeeded"
    assert shared.get("/v1/workspace")["share_key"] is None
    assert [shared.send("POST", *asked).status for asked in (invalidation, ("/v1/investigations", job))] == [
        403
    ] * 2
    assert demo.post(*invalidation)["state"] == "invalidated"
    assert new_demo(visitor).send("GET", f"/v1/runs/{run['id']}").status == 404


@pytest.mark.parametrize(
    ("limit", "demos"),
    [
        ("runs_per_demo", 1),
        ("runs_per_day", 4),
        ("runs_in_all", 4),
        ("runs_at_once", 4),
        ("runs_per_client_hour", 4),
    ],
)
def test_each_limit_is_exact_under_concurrency(site, own_store, limit, demos):
    instance, visitor, job = site(workers=False, **{"runs_at_once": 99, "runs_per_demo": 99, limit: 5})
    links = [new_demo(visitor) for _ in range(demos)]

    with ThreadPoolExecutor(12) as pool:
        answers = list(
            pool.map(lambda n: links[n % demos].send("POST", "/v1/investigations", job), range(12))
        )

    assert sorted(answer.status for answer in answers) == [202] * 5 + [429] * 7
    waits = {int(answer.headers.get("Retry-After", 0)) > 0 for answer in answers if answer.status == 429}
    assert waits == {limit != "runs_in_all"}
    newcomer = Client(instance.api, None, "192.0.2.77").get("/v1/site")["demo"]["limit"]
    assert bool(newcomer) == (limit in ("runs_per_day", "runs_in_all"))
    assert visitor.get("/v1/site")["demo"]["limit"]
    assert own_store.sql("SELECT count(*) FROM hark.runs") == [(5,)]


def test_a_failed_run_spends_no_allowance_and_names_no_host(site, postgres, own_store):
    refused = make_conninfo(postgres.superuser_url, user="nobody", password="not-the-password")
    _, visitor, job = site(target=refused, runs_in_all=4, runs_per_day=4)
    demo = new_demo(visitor)

    run = demo.post("/v1/investigations", job | {"wait": True})

    assert run["status"] == "failed" and "try again later" in run["summary"]
    assert demo.get("/v1/workspace")["allowance"]["runs_left"] == 4
    shown = str([run, demo.get("/v1/experiences")])
    assert not any(word in shown for word in ("127.0.0.1", "localhost", " port ", "nobody"))


def test_a_visitor_is_not_given_the_operators_words(site):
    _, visitor, job = site(target="not a URL")
    answer = new_demo(visitor).send("POST", "/v1/investigations", job)
    assert answer.status == 503 and "HARK_" not in str(answer.json)


def test_a_client_makes_only_so_many_demos(site):
    instance, _, _ = site(demos_per_client_hour=2)
    addresses = ["2001:db8::1", "2001:db8::2", "2001:db8::3", "2001:db8:1::1"]
    assert [Client(instance.api, None, a).send("POST", "/v1/demos").status for a in addresses] == [
        200,
        200,
        429,
        200,
    ]


def test_a_link_expires_and_is_then_deleted(site, own_store):
    instance, visitor, _ = site(days=0)
    answer = new_demo(visitor).send("GET", "/v1/workspace")
    assert (answer.status, answer.json["error"]) == (401, "expired")

    own_store.sql("UPDATE hark.workspaces SET expires_at = now() - INTERVAL '8 days'")
    assert instance.services.upkeep.run()["demos_deleted"] == 1


def test_the_prepared_pair_is_public_and_read_only(site):
    instance, visitor, job = site()
    assert [instance.services.demos.prepare_showcase() for _ in range(2)] == [True, False]

    anyone = visitor.with_key(visitor.get("/v1/site")["demo"]["showcase_key"])

    assert [(run["tool_calls"], run["failures"]) for run in anyone.get("/v1/runs")["items"]] == [
        (3, 0),
        (4, 1),
    ]
    assert anyone.get("/v1/workspace")["expires_at"] is None
    assert anyone.send("POST", "/v1/investigations", job).status == 403


def test_demos_can_be_turned_off(make_instance):
    visitor = Client(make_instance(HARK_DEMOS="off").api, None)
    assert visitor.get("/v1/site")["demo"] is None
    assert visitor.send("POST", "/v1/demos").json["error"] == "demos_off"
