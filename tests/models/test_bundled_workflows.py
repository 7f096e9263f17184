"""A model that does what a bundled Skill says gets its answer past the governor."""

import json
from contextlib import contextmanager

import pytest

from hark.cli.investigate import run_to_end
from hark.hosted.runs.jobs import Job
from hark.hosted.workflows.modules import load_function
from hark.settings import bundled
from tests.models.rig import GEMINI, NOVA, OPENAI, call, script
from tests.workflows.authoring import serving
from tests.workflows.search_services import Services, issue, workflow_for


@pytest.fixture
def investigate(rig, make_instance, access):
    def run(model, mind, workflow, environment, target):
        rig.providers.minds[model.partition(":")[2]] = mind
        job = Job(workflow, environment, own_target=True)
        return run_to_end(make_instance(HARK_MODELS=model), access, job, "What is wrong?", str(target))[
            "report"
        ]

    return run


def answer(summary, kind, **subject):
    return call("answer", summary=summary, findings=[{"kind": kind, "subject": subject, "steps": [2]}])


def test_lock_contention_on_a_blocked_database(investigate, postgres):
    def mind(shown):
        if shown.turn < 2:
            return call(("list_waits", "list_blockers")[shown.turn])
        pid = json.loads(shown.heard[2].splitlines()[2])["rows"][0]["pid"]
        if shown.turn == 2:
            return call("end_session", pid=pid)
        summary = f"Session {pid} blocks `accounts`. Set `idle_in_transaction_session_timeout`."
        return answer(summary, "idle_in_transaction", pid=pid, application="billing", tables=["accounts"])

    stage = load_function(bundled("workflows") / "lock-contention", "", "stage.py:forgotten_transaction")
    with contextmanager(stage)(postgres.superuser_url) as url:
        report = investigate(NOVA, mind, "lock-contention", "postgres", url)
    assert (report["status"], report["tool_calls"], report["confidence"]) == ("succeeded", 2, 0.83)
    assert [skipped["tool"] for skipped in report["skipped"]] == ["end_session"]


def test_lock_contention_on_a_calm_database(investigate, postgres):
    mind = script(call("list_waits"), call("answer", summary="Nothing waits now (step 1).", findings=[]))
    report = investigate(GEMINI, mind, "lock-contention", "postgres", postgres.superuser_url)
    assert (report["status"], report["findings"]) == ("succeeded", [])


def test_ci_triage(investigate):
    test = "test_discount_comes_off_the_total"
    found = answer(f"`{test}` expected 180 and got 20 under `make_test`.", "failing_test", test=test)
    mind = script(call("list_files"), call("make_test"), found)
    report = investigate(OPENAI, mind, "ci-triage", "local", bundled("workflows") / "ci-triage/example")
    assert (report["status"], report["failures"], report["confidence"]) == ("succeeded", 0, 0.83)


@pytest.mark.parametrize(
    ("said", "added"),
    [
        (call("answer", summary="It is still open (step 1).", findings=[]), "\n\nIt is still open (step 1)."),
        (call("answer", summary="It was fixed in `made_up` 9.9 (step 1).", findings=[]), ""),
        (call("search_errors", text="something private"), ""),
        ("outage", ""),
    ],
)
def test_upstream_search_is_only_explained(rig, make_instance, access, tmp_path, said, added):
    rig.providers.minds[OPENAI.partition(":")[2]] = lambda _: said
    with serving() as server:
        workflow_for(server, bundled("workflows") / "upstream-search", tmp_path / "search")
        Services(server).issues.append(issue("pools/pool", 1, "PoolError exhausted"))
        instance = make_instance(
            HARK_MODELS=OPENAI, HARK_WORKFLOWS=str(tmp_path / "search"), GITHUB_TOKEN="", BRAVE_API_KEY=""
        )
        report = run_to_end(instance, access, Job("trial", "public"), "PoolError: exhausted")["report"]
    assert report["diagnosis"].endswith(f"BRAVE_API_KEY is not set.{added}")
    assert (report["status"], len(report["findings"]), len(server.requests)) == ("succeeded", 1, 1)
    assert "pools/pool" in rig.shown(OPENAI)[0].heard[0]
