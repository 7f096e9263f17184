"""Every route of the OpenAPI document, tried with each kind of key that opens it partly or not at all."""

import json
import re
from dataclasses import dataclass
from urllib.parse import urlencode
from uuid import uuid4

import pytest

from hark.api.openapi import openapi_document
from hark.domain.access import Role
from tests.support.clients import SCOPE, Agent, Client

PRIVATE = "zebrafinch"
CALL = {"tool": "sql", "arguments": {"query": "SELECT * FROM salaries"}}
ASKED = {"scope": SCOPE, "task": "Count last month's invoices"}
REASON = {"reason": "Stale"}

PUBLIC = {"GET /health", "GET /v1/site", "POST /v1/demos"}
# A route that is not named here must be refused to a read-only key and a demo link, unless it is a GET.
ONLY_READ = {"POST /v1/recall", "POST /v1/tools/best", "POST /mcp"}
STEER = {
    "POST /v1/investigations",
    "POST /v1/investigations/{id}/cancel",
    *(f"POST /v1/{kind}/{{id}}/invalidate" for kind in ("experiences", "lessons", "notes", "memories")),
}
BODIES = {
    "POST /v1/workflows/classify": {"task": "Why do the tests fail?"},
    "POST /v1/runs": ASKED,
    "POST /v1/runs/{id}/check": CALL,
    "POST /v1/runs/{id}/steps": CALL | {"ok": True},
    "POST /v1/runs/{id}/finish": {"outcome": "failed"},
    "POST /v1/runs/{id}/facts": {"text": "The table is called country."},
    "POST /v1/recall": ASKED | {"explain": True},
    "POST /v1/tools/best": ASKED,
    "POST /v1/investigations": {"workflow": "ci-triage", "task": "Why does the build fail?"},
    "POST /v1/notes": {"scope": SCOPE, "text": "A note"},
    "POST /v1/keys": {"role": "admin"},
    "POST /v1/holdout": {"scope": SCOPE, "share": 1},
    "POST /v1/imports": {"runs": [{"id": str(uuid4()), **ASKED, "steps": []}]},
    "POST /v1/traces": {"resourceSpans": []},
    "POST /mcp": {"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
    "POST /v1/memories/{id}/promote": {"scope": SCOPE},
    "POST /v1/policies": {"action": "erase", "older_than_days": 90},
    "POST /v1/verify": {},
    "POST /v1/workspace": {"facts_need_approval": True},
    "POST /v1/runs/{id}/erase": REASON,
    **{f"POST /v1/memories/{{id}}/{action}": REASON for action in ("restore", "approve", "pin", "erase")},
    **{route: REASON for route in STEER if route.endswith("invalidate")},
}
OPERATIONS = {
    f"{method.upper()} {path}": operation
    for path, operations in json.loads(openapi_document())["paths"].items()
    for method, operation in operations.items()
}
GUARDED = sorted(OPERATIONS.keys() - PUBLIC)


@dataclass
class Owner:
    """A workspace with one of everything."""

    api: Client
    workspace_id: str
    ids: dict

    def request(self, route, stranger_id=None):
        method, path = route.split()
        if "{" in path:
            path = re.sub(r"\{\w+\}", stranger_id or self.ids[path.split("/")[2]], path)
        names = {parameter["name"] for parameter in OPERATIONS[route].get("parameters", ())}
        query = urlencode({name: value for name, value in SCOPE.items() if name in names})
        return method, f"{path}?{query}", BODIES.get(route)


@pytest.fixture(scope="module")
def owner(instance):
    api = Client.in_new_workspace(instance)
    agent = Agent(api)
    run = agent.start(f"{ASKED['task']} for {PRIVATE}")
    run.fails("sql", f"ERROR: permission denied for table {PRIVATE}", query=f"SELECT * FROM {PRIVATE}")
    run.works(f"{PRIVATE}_tool")
    ids = {
        "experiences": run.finish(summary=PRIVATE),
        "lessons": api.get("/v1/lessons")["items"][0]["id"],
        "notes": api.post("/v1/notes", {"scope": SCOPE, "text": PRIVATE})["id"],
        "keys": api.post("/v1/keys", {"name": PRIVATE})["id"],
        "runs": agent.start(PRIVATE).id,
        "policies": api.post("/v1/policies", {"action": "erase", "environment": PRIVATE})["id"],
    }
    return Owner(
        api, api.get("/v1/workspace")["id"], ids | {"investigations": ids["runs"], "memories": ids["notes"]}
    )


@pytest.fixture(autouse=True)
def _owner_is_untouched(owner, store):
    def rows():
        tables = ("runs", "steps", "experiences", "lessons", "notes", "uses", "scopes", "held_spans")
        live_keys = f"SELECT 1 FROM hark.api_keys WHERE id = '{owner.ids['keys']}' AND revoked_at IS NULL"
        return store.sql(live_keys), [
            sorted(
                map(str, store.sql(f"SELECT * FROM hark.{table} WHERE workspace_id = %s", owner.workspace_id))
            )
            for table in tables
        ]

    before = rows()
    yield
    assert rows() == before


@pytest.fixture
def demo(instance):
    # An address of its own for the limit on demos, in the range that is kept for documentation.
    visitor = Client(instance.api, None, f"2001:db8:{uuid4().hex[:4]}:{uuid4().hex[:4]}::1")
    return visitor.post("/v1/demos")


def statuses(owner, key, routes=GUARDED, **changes):
    found = {}
    for route in routes:
        answer = owner.api.with_key(key).send(*owner.request(route, **changes))
        found[route] = answer.status
        assert answer.status < 500, (route, answer.body)
    return found


def needs_more_than_reading(route):
    return re.search("/v1/(keys|policies|export)", route) or not (
        route.startswith("GET") or route in ONLY_READ
    )


def test_the_document_says_which_routes_are_public():
    assert {route for route, operation in OPERATIONS.items() if not operation["security"]} == PUBLIC


def test_every_route_that_takes_a_body_is_given_one():
    assert {route for route, operation in OPERATIONS.items() if "requestBody" in operation} <= BODIES.keys()


@pytest.mark.parametrize("key", [None, "hark_" + "0" * 48, "é\x00"], ids=["none", "unknown", "garbled"])
def test_without_a_valid_key(owner, key):
    assert statuses(owner, key) == dict.fromkeys(GUARDED, 401)


@pytest.mark.parametrize("cached", [False, True])
def test_a_revoked_key(owner, cached):
    made = owner.api.post("/v1/keys", {"role": "admin"})
    if cached:
        owner.api.with_key(made["key"]).post("/v1/recall", ASKED)
    owner.api.post(f"/v1/keys/{made['id']}/revoke")

    assert statuses(owner, made["key"]) == dict.fromkeys(GUARDED, 401)
    for stranger_id in (str(uuid4()), "not-a-uuid"):
        assert statuses(owner, made["key"], stranger_id=stranger_id) == dict.fromkeys(GUARDED, 401)


@pytest.mark.parametrize("link", ["key", "share_key"])
def test_an_expired_link_says_so_on_every_route(owner, demo, store, link):
    visitor = owner.api.with_key(demo[link])
    visitor.post("/v1/recall", ASKED)
    store.sql("UPDATE hark.api_keys SET expires_at = now() WHERE workspace_id = %s", demo["id"])

    answers = {route: visitor.send(*owner.request(route)) for route in GUARDED}

    assert {r: (a.status, a.json["error"]) for r, a in answers.items()} == dict.fromkeys(
        GUARDED, (401, "expired")
    )


def test_a_read_only_key(owner):
    key = owner.api.post("/v1/keys", {"role": "read"})["key"]
    assert statuses(owner, key) == {r: 403 if needs_more_than_reading(r) else 200 for r in GUARDED}


def test_a_key_that_writes_cannot_manage_keys(owner):
    key = owner.api.post("/v1/keys", {"role": "write"})["key"]
    assert set(statuses(owner, key, [route for route in GUARDED if "/v1/keys" in route]).values()) == {403}


def assert_sees_nothing_of(owner, key, forbidden):
    for route in GUARDED:
        answer = owner.api.with_key(key).send(*owner.request(route))
        assert answer.status == (403 if forbidden(route) else 404 if "{" in route else 200), (
            route,
            answer.body,
        )
        assert PRIVATE not in answer.body.decode(), route
        assert owner.workspace_id not in answer.body.decode(), route


def test_another_workspaces_key(owner, instance, monkeypatch):
    monkeypatch.setitem(BODIES, "POST /v1/investigations", {"workflow": "absent", "task": "Anything"})
    stranger = Client.in_new_workspace(instance, Role.ADMIN)
    for route in GUARDED:
        answer = stranger.send(*owner.request(route))
        assert answer.status == (404 if "{" in route or "investigations" in route else 200), (
            route,
            answer.body,
        )
        assert PRIVATE not in answer.body.decode(), route


def test_a_demo_link(owner, demo):
    # It may start an investigation, but only of the demo's workflow.
    allowed = STEER - {"POST /v1/investigations"}
    assert_sees_nothing_of(owner, demo["key"], lambda r: needs_more_than_reading(r) and r not in allowed)


def test_a_share_link(owner, demo):
    assert_sees_nothing_of(owner, demo["share_key"], needs_more_than_reading)
    assert demo["key"] not in str(owner.api.with_key(demo["share_key"]).get("/v1/workspace"))
