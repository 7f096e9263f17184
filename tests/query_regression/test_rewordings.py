"""The demo, when a visitor follows the suggested first run with words of their own."""

import json
from pathlib import Path
from uuid import uuid4

import pytest

from hark.cli.investigate import run_to_end
from hark.domain.access import Access
from hark.hosted.runs.jobs import Job

REWORDINGS = json.loads(Path(__file__).with_name("rewordings.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("group", ["aside", "tuning"])
def test_each_rewording_finds_the_index_in_fewer_calls(instance, target_server, group):
    plan = instance.services.investigations.catalog.demo()
    url = plan.seed(target_server, uuid4().hex)
    job = Job(plan.workflow, plan.environment, own_target=True)
    missed = {}
    for task in REWORDINGS[group]:
        access = Access(instance.services.keys.workspace(f"visitor-{uuid4()}"))
        cold, warm = (run_to_end(instance, access, job, each, url)["report"] for each in (plan.task, task))
        found = [(each["kind"], each["subject"].get("column")) for each in warm["findings"]]
        print(bool(warm["experiences_used"]), warm["tool_calls"], warm["diagnosis"][:70], "<-", task)
        if found != [("missing_index", "customer_id")] or warm["tool_calls"] >= cold["tool_calls"]:
            missed[task] = (warm["tool_calls"], found)
    assert missed == {}
