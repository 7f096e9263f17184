"""GET /v1/overview."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from uuid import uuid4

import pytest

from hark.memory.analytics import overview
from tests.support.clients import SCOPE, Agent, Client

NOW = datetime.now(UTC)
WRONG = {"query": "SELECT * FROM invoices"}
ERROR = "permission denied for table invoices"


def imported(api, days_ago, steps=(), **fields):
    at = (NOW - timedelta(days=days_ago)).isoformat()
    run = {"id": str(uuid4()), "scope": SCOPE, "task": "Count", "started_at": at, "ended_at": at}
    api.post("/v1/imports", {"runs": [run | {"steps": list(steps)} | fields]})


def test_an_empty_workspace_has_zeroes_and_no_cost(api, instance):
    Agent(Client.in_new_workspace(instance)).start().finish(dollars=1.0)
    found = api.get("/v1/overview")
    assert found["totals"].pop("dollars") is None
    assert set(found["totals"].values()) == {0}
    assert found["periods"] == found["scopes"] == found["tools"] == []


def test_only_a_warning_that_was_heeded_is_a_call_avoided(api, agent):
    def warned():
        run = agent.start()
        assert run.check("sql", **WRONG)["verdict"] == "avoid"
        return run

    def figures():
        totals = api.get("/v1/overview")["totals"]
        return totals["calls_avoided"], totals["repeated_failures"]

    first = agent.start()
    first.fails("sql", ERROR, **WRONG)
    first.finish()
    heeding = warned()
    assert figures() == (0, 0), "it may still make the call"
    heeding.finish()
    assert figures() == (1, 0)

    ignoring = warned()
    ignoring.fails("sql", ERROR, **WRONG)
    ignoring.finish()
    assert figures() == (1, 1)

    vindicated = warned()
    vindicated.works("sql", **WRONG)
    vindicated.finish()
    assert figures() == (1, 1)


def test_scopes_are_summed_apart_and_matched_exactly(api, agent):
    agent.start().finish(dollars=0.25)
    agent.start().finish("failed")
    agent.elsewhere(environment="prod").start().finish(dollars=0.5)

    everything = api.get("/v1/overview")
    assert [(row["scope"]["environment"], row["runs"], row["dollars"]) for row in everything["scopes"]] == [
        ("staging", 2, 0.25),
        ("prod", 1, 0.5),
    ]
    totals = api.get("/v1/overview", **SCOPE)["totals"]
    assert (totals["succeeded"], totals["failed"], totals["priced_runs"]) == (1, 1, 1)
    assert api.get("/v1/overview", environment="%")["totals"]["runs"] == 0


def test_periods_have_no_gaps_and_follow_the_window(api):
    failure = {"tool": "sql", "arguments": WRONG, "ok": False, "output": ERROR}
    for days_ago in (20, 10, 10):
        imported(api, days_ago, [failure])

    found = api.get("/v1/overview")
    starts = [datetime.fromisoformat(period["start"]) for period in found["periods"]]
    steps = {(later - earlier).total_seconds() for earlier, later in pairwise(starts)}
    assert steps == {found["period_seconds"]}
    busy = [(period["runs"], period["repeated_failures"]) for period in found["periods"] if period["runs"]]
    assert busy == [(1, 0), (2, 2)]
    assert api.get("/v1/overview", days=15)["totals"]["runs"] == 2


def test_tools_have_rates_and_percentiles_over_the_latest_runs(api, monkeypatch):
    imported(api, 2, [{"tool": "old", "ok": True}])
    timed = [{"tool": "get", "ok": ms > 10, "duration_ms": ms, "dollars": 0.5} for ms in (10, 20, 30, 40)]
    imported(api, 1, [*timed, {"tool": "untimed", "ok": True}])
    monkeypatch.setattr(overview, "TOOL_RUNS", 1)

    found = api.get("/v1/overview")
    get, untimed = found["tools"]
    assert (get["success_rate"], get["median_ms"], get["dollars"]) == (0.75, 25, 2)
    assert get["p95_ms"] == pytest.approx(38.5)
    assert (untimed["median_ms"], untimed["dollars"], found["tool_runs"]) == (None, None, 1)


@pytest.mark.parametrize("query", ["days=0", "days=x", "days=99999999999", "skill=%00"])
def test_bad_input_is_named(api, query):
    answer = api.send("GET", f"/v1/overview?{query}")
    assert answer.status in (400, 422)
    assert query.partition("=")[0] in answer.json["message"]
