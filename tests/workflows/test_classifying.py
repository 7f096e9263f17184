"""Choosing the workflow for a task. `-m slow -k accuracy -s` prints the figures in docs/investigations.md."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pytest

from hark.hosted.classifying import classify
from hark.memory.service import Memory
from tests.support.clients import Client
from tests.support.commands import hark
from tests.workflows.authoring import READ, without_search

TASKS = json.loads(Path(__file__).with_name("tasks_to_classify.json").read_text())
ODD = "Quarterly kumquat reconciliation looks wrong"
FINDS = f"""{READ}
[[procedure.steps]]
id = "skill"
tool = "read"
arguments = {{ path = "SKILL.md" }}
[[procedure.findings]]
kind = "{{kind}}"
when = "skill.ok"
summary = "Read."
"""


@pytest.fixture
def site(make_instance, author):
    author.write(FINDS.replace("{kind}", "seen"), top='tasks = ["Is the greenhouse thermostat broken?"]')
    return Client.in_new_workspace(make_instance(HARK_WORKFLOWS=without_search(author.folder)))


def chosen(site, task):
    return site.post("/v1/workflows/classify", {"task": task})["workflow"]


@pytest.mark.slow
@pytest.mark.parametrize("part", ["aside", "tuning"])
def test_accuracy(services, access, part):
    tally = Counter()
    for label, tasks in TASKS[part].items():
        for task in tasks:
            found = classify(services.investigations, access, task)
            outcome = "asked" if found.workflow is None else "right" if found.workflow == label else "wrong"
            tally["none" if label == "none" else "fits", outcome] += 1
            tally["fits", "first"] += found.candidates[0].workflow == label
    print(part, dict(sorted(tally.items())))
    assert (
        tally["fits", "right"] > 5 * tally["fits", "wrong"]
        and tally["fits", "right"] > tally["fits", "asked"]
    )
    assert tally["none", "asked"] > tally["none", "wrong"]


def test_auto_runs_the_workflow_that_fits_and_a_retry_gives_the_same_run(site, author):
    body = {"workflow": "auto", "task": "The thermostat in the greenhouse", "id": str(uuid4()), "wait": True}
    assert site.post("/v1/investigations", body)["report"]["workflow"] == "trial"
    author.write(FINDS)
    assert site.post("/v1/investigations", body)["id"] == body["id"]


def test_it_asks_when_unclear_and_learns_from_a_success_until_that_is_invalidated(site):
    refused = site.send("POST", "/v1/investigations", {"workflow": "auto", "task": ODD})
    assert (refused.status, refused.json["error"]) == (409, "unclear_task")
    assert site.get("/v1/runs")["items"] == []

    run = site.post("/v1/investigations", {"workflow": "trial", "task": ODD, "wait": True})
    assert chosen(site, "The kumquat reconciliation is wrong again") == "trial"
    site.post(f"/v1/experiences/{run['experience_id']}/invalidate", {"reason": "Not its job"})
    assert chosen(site, ODD) is None


def test_a_run_that_found_no_cause_is_no_past_success(site, author):
    author.write(FINDS.replace("{kind}", "nothing_wrong"))
    site.post("/v1/investigations", {"workflow": "trial", "task": ODD, "wait": True})
    assert chosen(site, ODD) is None


def test_without_an_embedder_it_asks(services, access):
    blind = replace(services.investigations, memory=Memory(services.database, None))
    assert classify(blind, access, "Why do the tests fail?").workflow is None


def test_a_workflow_that_is_named_auto_keeps_its_name(site, author):
    file = author.folder / "workflow.toml"
    file.write_text(file.read_text().replace('name = "trial"', 'name = "auto"'))
    run = site.post(
        "/v1/investigations", {"workflow": "auto", "task": "Why do the tests fail?", "wait": True}
    )
    assert run["report"]["workflow"] == "auto"


@pytest.mark.slow
def test_the_command_says_what_it_chose_and_without_a_terminal_lists_the_choices(author):
    author.write(FINDS.replace("{kind}", "seen"), top='tasks = ["Is the greenhouse thermostat broken?"]')
    installed = {"HARK_WORKFLOWS": without_search(author.folder)}
    done = hark("investigate", "auto", "The greenhouse thermostat", **installed)
    assert "Chose trial." in done.stderr and "succeeded" in done.stdout
    unclear = hark("investigate", "auto", ODD, check=False, **installed)
    assert unclear.returncode and "It is unclear" in unclear.stderr and "ci-triage" in unclear.stderr
