"""Ranking an agent's tools."""

import pytest

from hark.hosted.planners.tool_choice import Candidate, choose
from tests.support.clients import SCOPE

THINGS = [
    "invoice",
    "ticket",
    "calendar",
    "spreadsheet",
    "repository",
    "container",
    "playlist",
    "contact",
    "photo",
    "shipment",
]
ACTIONS = [
    "create",
    "delete",
    "list",
    "rename",
    "share",
    "archive",
    "copy",
    "tag",
    "lock",
    "export",
    "count",
    "merge",
    "print",
    "sort",
]
CATALOGUE = [
    {"name": f"{action}_{thing}", "description": f"{action.capitalize()} a {thing}."}
    for thing in THINGS
    for action in ACTIONS
]


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    # A busy test machine is not an embedder that hangs.
    monkeypatch.setattr("hark.hosted.planners.tool_choice._RANKING_SECONDS", 200)


def best(api, task, tools, limit=3):
    return api.post("/v1/tools/best", {"scope": SCOPE, "task": task, "tools": tools, "limit": limit})["tools"]


def names(candidates, limit=1, explore=False):
    return [tool.name for tool in choose(candidates, limit, explore=explore)]


def test_three_of_140_tools_hold_the_one_that_is_needed(api):
    chosen = best(api, "Get rid of the duplicate bill we sent", CATALOGUE)
    assert len(CATALOGUE) == 140
    assert len(chosen) == 3
    assert "delete_invoice" in [tool["name"] for tool in chosen]


def test_history_decides_between_equals_until_it_is_invalidated(agent):
    twins = [{"name": f"search_{letter}", "description": "Search the web."} for letter in "ab"]
    [favourite, other] = [tool["name"] for tool in best(agent.api, "Search for news", twins)]
    run = agent.start()
    for _ in range(60):
        run.fails(favourite, "internal error")
    run.works(other)
    experience_id = run.finish()

    ranked = best(agent.api, "Search for news", twins)
    assert [(tool["name"], tool["calls"]) for tool in ranked] == [(other, 1), (favourite, 50)]
    assert best(agent.api, "Search for news", [])[0]["name"] == other

    agent.api.post(f"/v1/experiences/{experience_id}/invalidate", {"reason": "An outage"})
    assert best(agent.api, "Search for news", twins)[0]["name"] == favourite


def test_a_perfect_record_does_not_displace_a_far_better_fit():
    veteran = Candidate("veteran", 0.3, True, calls=50, successes=50, duration_ms=1, dollars=0)
    assert names([veteran, Candidate("new", 0.6)]) == ["new"]


def test_latency_and_cost_break_ties():
    def tool(name, **record):
        return Candidate(name, 0.5, calls=9, successes=9, **record)

    assert names([tool("a", duration_ms=900), tool("b", duration_ms=20)]) == ["b"]
    assert names([tool("a", dollars=0.5), tool("b", dollars=0.01)]) == ["b"]


def test_a_relevant_new_tool_gets_its_chance():
    known = Candidate("known", 0.5, calls=50, successes=50)
    assert names([known, Candidate("new", 0.48)]) == ["known"]
    assert names([known, Candidate("new", 0.48)], explore=True) == ["new"]
    assert names([known, Candidate("irrelevant", 0.1)], explore=True) == ["known"]
