"""One whole investigation through a real model: `pytest -m live_model`, with llama-server on the PATH.

A model of 135 million parameters proves the plumbing and the governor. It says nothing about quality, and
now and then it rambles until it is cut off, which fails this test.
"""

import json
import shutil
from dataclasses import replace

import pytest

from hark.hosted.runs.jobs import Job
from hark.hosted.runs.reports import run_view
from tests.models.llama_server import serving

MODEL = "openai-json:SmolLM2-135M-Instruct"


def unhurried(open_workbench):
    """One CPU thread needs more time than the workflow allows, and is spared the later steps."""

    def opened(*arguments):
        workbench = open_workbench(*arguments)
        return replace(workbench, limits=replace(workbench.limits, steps=2, seconds=800))

    return opened


@pytest.mark.live_model
@pytest.mark.timeout(900)
def test_a_real_model_investigates_the_demo_database(make_instance, access, tmp_path, monkeypatch):
    program = shutil.which("llama-server")
    assert program, "Install llama.cpp (conda-forge has it), and put llama-server on the PATH."
    with serving(program, tmp_path / "llama.log") as url:
        settings = {"HARK_MODEL_TIMEOUT_SECONDS": "400", "HARK_MODEL_OUTPUT_TOKENS": "800"}
        services = make_instance(HARK_MODELS=MODEL, OPENAI_BASE_URL=url, **settings).services
        catalog = services.investigations.catalog
        monkeypatch.setattr(catalog, "open", unhurried(catalog.open))
        plan = catalog.demo()
        run_id = services.investigations.start(access, Job(plan.workflow, plan.environment), plan.task)
        services.investigations.work(access.workspace_id, run_id)
    run = run_view(services.database, access.workspace_id, run_id)
    report = run["report"]
    print(json.dumps(report, indent=2, default=str))

    assert run["steps"]
    assert all(step["model"] == MODEL and step["input_tokens"] > 0 for step in run["steps"])
    assert not {"unknown_tool", "invalid_arguments"} & {skipped["why"] for skipped in report["skipped"]}
    # The run reached an answer, which stands only if it passed every check.
    assert report["checks"]
    assert (report["status"] == "succeeded") == all(check["passed"] for check in report["checks"])
