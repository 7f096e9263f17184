"""What each hot request costs in exchanges with the database, counted on the wire."""

from contextlib import contextmanager

import pytest

from hark.domain.access import Role
from tests.faults.proxy import Proxy
from tests.support.clients import SCOPE, Agent, Client

pytestmark = pytest.mark.postgres_only

MISSING = 'ERROR: relation "countries" does not exist'
CALL = {"tool": "sql", "arguments": {"query": "SELECT * FROM regions"}}
FAILING = {"tool": "sql", "arguments": {"query": "SELECT * FROM countries"}, "ok": False, "output": MISSING}
SCRIPT = {"tool": "bash", "arguments": {"command": "python report.py"}}
# The request, and its round trips.
HOT = {
    "recall": ("/v1/recall", {"scope": SCOPE, "task": "Count last month's invoices"}, 1),
    "go": ("/v1/runs/{}/check", CALL, 1),
    "go for a script": ("/v1/runs/{}/check", SCRIPT, 1),
    "step of a script": ("/v1/runs/{}/steps", SCRIPT | {"ok": True, "output": "done"}, 2),
    "step": ("/v1/runs/{}/steps", CALL | {"ok": True, "output": "done"}, 1),
    "failed step": ("/v1/runs/{}/steps", FAILING, 2),
}


@pytest.fixture
def proxy(store):
    with Proxy(store.runtime_url) as opened:
        yield opened


@contextmanager
def counting(proxy):
    statements = []
    proxy.choose = lambda: statements.append(None)
    yield statements
    proxy.choose = lambda: None


@pytest.mark.parametrize("name", HOT)
def test_a_hot_request_takes_its_round_trips_and_still_notices_a_revoked_key(
    name, make_instance, proxy, services, access, agent
):
    earlier = agent.start()
    earlier.fails("sql", MISSING, query="SELECT * FROM countries")
    earlier.works("sql", query="SELECT * FROM country")
    earlier.finish()
    key = services.keys.create(access, role=Role.WRITE)
    client = Client(make_instance(HARK_DATABASE_URL=proxy.url).api, key["key"])
    run = Agent(client).start()
    path, body, round_trips = HOT[name]
    path = path.format(run.id)

    for _ in range(8):  # past the point where statements are prepared and their plans kept
        with counting(proxy) as statements:
            answer = client.post(path, body)
        assert len(statements) == round_trips
    assert answer["verdict"] == "go" if name.startswith("go") else "verdict" not in answer
    assert name != "recall" or (answer["experiences"] and answer["lessons"])
    assert name != "failed step" or answer["recovery"]

    steps = len(run.read()["steps"])
    services.keys.revoke(access, key["id"])  # by another server, so this one is not told
    assert client.send("POST", path, body).status == 401
    assert len(agent.api.get(f"/v1/runs/{run.id}")["steps"]) == steps
