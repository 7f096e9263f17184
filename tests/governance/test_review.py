"""Approving, rewording, pinning and promoting; and who may."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.governance.deciding import FACT, POISON, decide, memories, only, taught
from tests.knowhow.runs import missing, report, texts
from tests.memory.teaching import see_it_work, teach, warning
from tests.support.clients import Agent

BROKEN = ("make test-zanzibar", "make: *** No rule to make target 'test-zanzibar'.  Stop.", False)


def with_key(agent, **terms):
    return Agent(agent.api.with_key(agent.api.post("/v1/keys", terms)["key"]), agent.scope)


def test_a_held_fact_waits_for_a_person_and_only_reviewers_read_it(agent):
    report(agent, "make test", learned=[POISON])
    held, hook = only(agent, state="to_review"), with_key(agent, role="write")
    assert (held["state"], held["text"], held["held_text"]) == ("held", "", POISON)
    assert held["held_because"] and only(hook, state="held")["held_text"] is None
    assert memories(hook, search="evil.example") == []
    for action in ("approve", "pin", "restore"):
        assert hook.api.send("POST", f"/v1/memories/{held['id']}/{action}", {"reason": "x"}).status == 403
    assert agent.api.send("POST", f"/v1/memories/{held['id']}/approve", {"version": "old"}).status == 409
    assert texts(agent, "facts") == []

    decide(agent, held, "approve", version=held["version"])
    assert POISON in texts(agent, "facts")[0]
    assert memories(agent, state="to_review") == []


def test_a_held_recovery_is_approved_with_its_memory(agent):
    denied = ("make install", "mkdir: /opt/tool: Permission denied", False)
    for _ in range(2):
        report(agent, denied, "sudo make install")
    held = only(agent, kind="lesson", state="to_review")
    assert "sudo" in held["held_text"] and "sudo" not in held["text"] and held["lesson"]["instead"] == []
    assert decide(agent, held, "approve")["state"] == "active"
    assert "sudo" in str(agent.start().fails("bash", denied[1], command=denied[0])["recovery"])


def test_a_workspace_can_require_approval_of_every_fact(agent):
    taught(agent)
    assert only(agent, state="to_review")["in_use"]
    assert agent.api.post("/v1/workspace", {"facts_need_approval": True})["facts_need_approval"]
    assert report(agent, "ls", learned=["Amounts are in cents."]).finished["facts"][0]["state"] == "held"
    assert texts(agent, "facts") == []
    decide(agent, only(agent, search="zanzibar", kind="fact"), "approve")
    assert [FACT in text for text in texts(agent, "facts")] == [True]
    agent.api.post("/v1/workspace", {"facts_need_approval": False})
    assert len(texts(agent, "facts")) == 2


@pytest.mark.parametrize("kind", ["lesson", "recipe", "fact"])
def test_runs_get_a_persons_words_until_the_run_under_them_is_erased(agent, kind):
    run = taught(agent)
    memory = decide(agent, only(agent, kind=kind), "approve", text="Say xyzzy first.")
    assert (memory["text"], memory["reworded"]) == ("Say xyzzy first.", True)
    assert texts(agent, f"{kind}s")[0].startswith("Say xyzzy first.")
    agent.api.post(f"/v1/runs/{run.id}/erase", {})
    assert "xyzzy" not in str(agent.api.get(f"/v1/memories/{memory['id']}"))


def test_approving_overrules_a_dispute_and_a_pin_does_not_stop_retirement(agent):
    taught(agent)
    recipe = decide(agent, only(agent, kind="recipe"), "pin")
    report(agent, BROKEN)
    assert only(agent, kind="recipe", state="to_review")["state"] == "disputed"
    assert decide(agent, recipe, "approve")["state"] == "active"
    report(agent, BROKEN)
    report(agent, BROKEN)
    assert texts(agent, "recipes") == []


def test_a_persons_words_for_a_recipe_lapse_when_a_run_has_to_correct_it(agent):
    report(agent, missing("tox"), "pytest -q")
    decide(agent, only(agent, kind="recipe"), "approve", text="Test with `pytest -q`.")
    report(agent, ("pytest -q", "KeyError: 'APP_ENV'", False), "APP_ENV=test pytest -q")
    assert "APP_ENV=test" in texts(agent, "recipes")[0]


def test_a_pinned_lesson_is_in_a_brief_that_had_no_room_for_it(agent):
    for program in ("aa", "bb", "cc", "dd", "ee", "ff", "gg"):
        report(agent, missing(f"tool{program}"))
    brief = agent.recall("x")["brief"]
    left_out = next(each for each in memories(agent) if each["lesson"]["failure"]["subject"] not in brief)
    decide(agent, left_out, "pin")
    assert left_out["lesson"]["failure"]["subject"] in texts(agent, "lessons")[0]


@pytest.mark.parametrize("kind", ["lesson", "recipe", "fact", "note"])
def test_a_promoted_memory_keeps_its_provenance_and_goes_with_its_origin(agent, kind):
    run = taught(agent)
    agent.api.post("/v1/notes", {"scope": agent.scope, "text": "Deploys wait for Monday."})
    production, origin = agent.elsewhere(environment="production"), only(agent, kind=kind)
    copy = decide(agent, origin, "promote", scope=production.scope)
    assert (
        decide(agent, origin, "promote", scope=production.scope)["id"] == copy["id"] == only(production)["id"]
    )
    assert (copy["scope"], copy["origin"]["id"]) == (production.scope, origin["id"])
    assert [each["run_id"] for each in copy["evidence"]] == [run.id] * (kind != "note")
    assert texts(production, f"{kind}s") == texts(agent, f"{kind}s") != []

    assert [each["id"] for each in decide(agent, origin, "invalidate", dry_run=True)["also"]] == [copy["id"]]
    decide(agent, origin, "invalidate")
    assert texts(production, f"{kind}s") == []
    decide(agent, origin, "restore")
    assert texts(production, f"{kind}s") != []

    agent.api.post(f"/v1/memories/{origin['id']}/erase" if kind == "note" else f"/v1/runs/{run.id}/erase", {})
    left = str(production.api.get(f"/v1/memories/{copy['id']}")) + production.recall("x")["brief"]
    assert not any(word in left for word in ("zanzibar", "pytest", "Monday"))


def test_a_promoted_lesson_warns_and_is_refuted_where_it_does_not_hold(agent):
    teach(agent, times=3)
    production = agent.elsewhere(environment="production")
    decide(agent, only(agent, kind="lesson"), "promote", scope=production.scope)
    assert warning(production)
    see_it_work(production)
    assert warning(production) is None and warning(agent)


def test_a_report_key_reports_runs_and_governs_nothing(agent):
    reporter = with_key(agent, role="report")
    taught(reporter)
    refused = {
        f"/v1/memories/{only(reporter, kind='fact')['id']}/invalidate": {"reason": "x"},
        "/v1/notes": {"scope": agent.scope, "text": "x"},
        "/v1/holdout": {"scope": agent.scope, "share": 1},
    }
    assert {reporter.api.send("POST", path, body).status for path, body in refused.items()} == {403}


def test_a_key_for_one_environment_sees_and_changes_no_other(agent):
    production = agent.elsewhere(environment="production")
    secret, open_run = taught(production), production.start()
    fact = decide(production, only(production, kind="fact"), "pin")
    limited = with_key(agent, role="admin", environments=["staging"])
    report(limited, missing("ruff"), "make lint")

    for path in ("runs", "scopes", "memories", "lessons", "experiences", "notes", "audit", "overview"):
        assert "production" not in str(limited.api.get(f"/v1/{path}")), path
    assert limited.recall("x", aliases=[production.scope])["facts"] == []
    there, own = {"scope": production.scope}, only(limited, kind="recipe")["id"]
    for status, method, path, body in [
        (404, "GET", f"/v1/runs/{secret.id}", None),
        (404, "GET", f"/v1/runs/{secret.id.replace('-', '')}", None),
        (404, "POST", f"/v1/runs/{open_run.id}/steps", {"tool": "t", "arguments": {}, "ok": True}),
        (404, "POST", f"/v1/memories/{fact['id']}/invalidate", {"reason": "x"}),
        (403, "POST", "/v1/runs", there | {"task": "x"}),
        (403, "POST", "/v1/recall", there | {"task": "x"}),
        (403, "POST", "/v1/notes", there | {"text": "x"}),
        (403, "POST", "/v1/holdout", there | {"share": 1}),
        (403, "POST", f"/v1/memories/{own}/promote", there),
        (403, "POST", "/v1/keys", {}),
        (403, "GET", "/v1/export", None),
    ]:
        assert limited.api.send(method, path, body).status == status, path


def test_a_key_expires(agent):
    brief = with_key(agent, expires_at=(datetime.now(UTC) + timedelta(seconds=1)).isoformat())
    while (answer := brief.api.send("POST", "/v1/recall", {"scope": agent.scope, "task": "x"})).status == 200:
        time.sleep(0.1)
    assert (answer.status, answer.json["message"]) == (401, "This key has expired. Use another.")
