"""A step that comes after its run has finished."""

import pytest

from hark.memory.runs import ingest
from tests.support.clients import SCOPE

MISSING = 'ERROR: relation "countries" does not exist'
FAILING = {"tool": "sql", "arguments": {"query": "SELECT * FROM countries"}, "ok": False, "output": MISSING}


def send(api, run_id, steps, **fields):
    run = {"id": run_id, "scope": SCOPE, "task": "Count", "partial": True, "steps": steps, **fields}
    return api.post("/v1/imports", {"runs": [run]})


@pytest.fixture
def long_run(api, agent):
    run = agent.start("Count")
    send(api, run.id, [{"tool": "read", "arguments": {"page": n}, "ok": True} for n in range(100)])
    run.finish()
    return run


def test_it_is_stored_without_deriving_the_run_and_upkeep_learns_from_it(
    api, agent, services, long_run, monkeypatch
):
    monkeypatch.setattr(ingest, "learn", lambda *_: pytest.fail("derived in the request"))
    late = FAILING | {"id": "late", "dollars": 0.5}
    answer = send(api, long_run.id, [late])
    assert (answer["steps"], answer["failures"]) == (1, 1)
    assert send(api, long_run.id, [late])["results"][0]["status"] == "unchanged"
    assert long_run.read(after=100)["steps"][0]["fingerprint"]
    assert api.get("/v1/lessons")["items"] == []

    assert services.upkeep.run()["grown_runs_learned"] >= 1
    assert agent.start().check("sql", **FAILING["arguments"])["verdict"] == "avoid"
    assert (long_run.read()["status"], long_run.read()["metrics"]["dollars"]) == ("succeeded", 0.5)
    assert services.upkeep.run()["grown_runs_learned"] == 0


def test_a_short_runs_late_failure_warns_the_very_next_run(api, agent):
    run = agent.start("Count")
    run.finish()
    send(api, run.id, [FAILING])
    assert agent.start().check("sql", **FAILING["arguments"])["verdict"] == "avoid"


def test_an_invalidated_run_takes_none(api, long_run):
    api.post(f"/v1/experiences/{long_run.read()['experience_id']}/invalidate", {"reason": "Wrong"})
    assert send(api, long_run.id, [FAILING])["results"][0]["status"] == "closed"
