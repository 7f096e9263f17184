"""ci-triage with a model and permission to run code, in the real sandbox."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from ruff import find_ruff_bin

from hark.cli.investigate import run_to_end
from hark.domain.runs import Call
from hark.hosted.runs.jobs import Job
from hark.hosted.verification.sandbox import Sandbox
from hark.hosted.workflows import WorkflowCatalog
from hark.settings import bundled
from tests.models.rig import call, script
from tests.support.commands import hark
from tests.workflows.authoring import data, serving

FAST, STRONG = "openai:gpt-4o-mini", "openai:gpt-4.1"
TEST, SOURCE = "test_discount_comes_off_the_total", "src/shop/__init__.py"
BUG = "* discount_percent // 100"


def edit(new, old=BUG, path=SOURCE):
    return {"path": path, "old": old, "new": new}


FIX, WRONG = edit("* (100 - discount_percent) // 100"), edit("* discount_percent // 10")


def answer(*patch):
    finding = {"kind": "failing_test", "subject": {"test": TEST}, "steps": [1]}
    summary = f"`{TEST}` expected 180."
    return call(
        "answer", summary=summary, findings=[finding], recommendation="Subtract it.", patch=list(patch)
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def sandboxed(test):
    lacking = not shutil.which("bwrap") and not os.environ.get("CI")
    return pytest.mark.slow(pytest.mark.skipif(lacking, reason="needs bubblewrap")(test))


@pytest.fixture
def repository(tmp_path):
    return shutil.copytree(bundled("workflows") / "ci-triage/example", tmp_path / "shop")


@pytest.fixture
def triage(rig, make_instance, access, repository):
    def run(*replies, first=None, **job):
        mind = script(first or call("make_test"), *replies)
        rig.providers.minds |= {name.partition(":")[2]: mind for name in (FAST, STRONG)}
        instance = make_instance(HARK_MODELS=STRONG, HARK_FAST_MODELS=FAST)
        job = Job("ci-triage", "local", **{"own_target": True, "run_code": True, **job})
        before = contents(repository)
        view = run_to_end(instance, access, job, "Why is the build red?", str(repository))
        assert contents(repository) == before
        return view["report"] | {"steps": view["steps"]}

    return run


@pytest.fixture
def verify(repository):
    def run(*patch, runners=("pytest", "make_test"), seconds=200):
        workbench = WorkflowCatalog([bundled("workflows")], {}.get).open(
            "ci-triage", "local", str(repository)
        )
        arguments = {"patch": list(patch), "runners": list(runners)}
        return workbench.verifier.tools.execute(Call("verify_patch", arguments), seconds)

    return run


@sandboxed
def test_a_failure_goes_back_to_the_strong_model_and_the_patch_that_passes_applies(triage, rig, repository):
    report = triage(answer(WRONG), answer(FIX))
    assert [(step["tool"], step["ok"]) for step in report["steps"]][1:] == [
        ("verify_patch", False),
        ("verify_patch", True),
    ]
    assert "200 != 180" in rig.shown(STRONG)[-1].heard[-1] and len(rig.shown(FAST)) == 2
    assert "compile (python3); test (make_test, 2 ran)" in report["diagnosis"]
    subprocess.run(["git", "apply"], input=report["patch"].encode(), cwd=repository, check=True)
    subprocess.run(["make", "test"], cwd=repository, check=True, capture_output=True)


@sandboxed
def test_the_runner_that_memory_knows_goes_first_and_a_failed_patch_teaches_nothing(triage):
    triage(answer(WRONG), answer(FIX))
    found = call("answer", summary="`Makefile` is there (step 1).", findings=[], patch=[WRONG])
    warm = triage(found, first=call("list_files"))
    assert warm["steps"][1]["arguments"]["runners"][0] == "make_test"
    assert (warm["tool_calls"], warm["withheld"], warm["steps"][1]["recovery"]) == (4, [], None)


@pytest.mark.slow
@pytest.mark.parametrize(("later", "tries"), [(None, 3), (answer(), 1), ("outage", 1)])
def test_a_patch_that_never_passes_is_withheld_with_its_advice(triage, later, tries):
    cheat = answer(edit("20", "180", "tests/test_prices.py"))
    report = triage(cheat, later or cheat)
    assert (report["status"], report["patch"], report["tool_calls"]) == ("succeeded", None, 1 + tries)
    assert report["diagnosis"].startswith("There is no fix") and "Subtract" not in report["diagnosis"]
    assert report["findings"][0]["subject"] == {"test": TEST}


@pytest.mark.parametrize("job", [{"run_code": False}, {"demo": True}])
def test_without_permission_or_in_a_demo_no_patch_is_asked_for_or_tried(triage, rig, job):
    report = triage(call("verify_patch", patch=[FIX], runners=["make_test"]), answer(FIX), **job)
    assert (report["patch"], report["tool_calls"], report["skipped"][0]["why"]) == (None, 1, "unknown_tool")
    assert "scratch copy" not in str(rig.shown(FAST)[0].request)


def test_running_code_takes_a_key_that_may_write(api):
    lesser = api.with_key(api.post("/v1/keys", {"name": "ci", "role": "write"})["key"])
    body = {"workflow": "ci-triage", "task": "Fix it", "run_code": True}
    assert lesser.send("POST", "/v1/investigations", body).status == 403


def test_without_a_sandbox_it_says_so_and_runs_nothing(triage, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(
        shutil, "which", lambda name, **more: None if name == "bwrap" else which(name, **more)
    )
    report = triage(answer(FIX))
    assert (report["patch"], report["error_codes"]) == (None, ["no_sandbox"])
    assert "so none was run: bubblewrap is not installed" in report["diagnosis"]


@pytest.mark.parametrize(
    ("patch", "said"),
    [
        (edit("20", "180", "tests/test_prices.py"), "protected"),
        (edit("true", "PYTHONPATH=src", "Makefile"), "protected"),
        (edit("", "", "src/unittest.py"), "protected"),
        (edit("x = 1", "", "../outside.py"), "outside"),
        (edit("import unittest\ndef total", "def total"), "weaken the tests"),
        (edit("sum(x)", "sum(prices)"), "occurs 2 times"),
        (edit(BUG), "changes nothing"),
        ({"path": SOURCE}, "old"),
    ],
)
def test_a_patch_that_may_not_be_applied_is_rejected_before_anything_runs(verify, patch, said):
    result = verify(patch)
    assert (result.error_code, said in result.output) == ("patch_rejected", True), result.output


@sandboxed
@pytest.mark.parametrize(
    ("patch", "said"),
    [
        ([edit("* (")], "The check compile fails"),
        ([edit("import os as o\no._exit(0)\ndef total", "def total")], "weakens the tests: 0 ran"),
        ([FIX, edit("import json\n\n\ndef total", "def total")], "The check lint fails"),
    ],
)
def test_a_patch_must_compile_run_every_test_and_lint(verify, monkeypatch, patch, said):
    monkeypatch.setenv("PATH", f"{Path(find_ruff_bin()).parent}:{os.environ['PATH']}")
    result = verify(*patch)
    assert (result.error_code, said in result.output) == ("patch_rejected", True), result.output


@sandboxed
def test_a_patch_that_hangs_is_ended(verify):
    result = verify(edit("while True: pass\ndef total", "def total"), runners=["make_test"], seconds=8)
    assert not result.ok and "timed out" in result.output


@sandboxed
def test_tests_that_pass_without_the_patch_show_no_fix(verify, repository):
    (repository / SOURCE).write_text((repository / SOURCE).read_text().replace(BUG, FIX["new"]))
    assert verify(edit("prices: list[float]", "prices: list[int]")).error_code == "unverifiable"


@sandboxed
def test_a_file_saved_on_windows_is_patched_as_it_is(verify, repository):
    file = repository / SOURCE
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    diff = data(verify(FIX, edit("-> int:\n    # Percent off.\n", "-> int:\n")))["diff"]
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=repository, check=True, capture_output=True)
    assert b"# Percent off.\r\n" in file.read_bytes()


@sandboxed
def test_the_code_has_no_network_no_secrets_and_none_of_the_user_s_files(tmp_path, monkeypatch):
    home, copy, root = (tmp_path / name for name in ("home", "copy", "root"))
    for folder in (home / ".local/bin", copy, root):
        folder.mkdir(parents=True)
    for file in (home / ".local/token", root / "original"):
        file.write_text("dummy")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{home}/.local/bin:/usr/bin:/bin")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    with serving() as server:
        look = f"curl -s {server.url}; echo curl $?; cat ~/.local/token original; env; touch made"
        _, output = Sandbox(copy, root).run(["sh", "-c", look], {}, 120)
        assert "curl 7" in output and "dummy" not in output and server.requests == []
        subprocess.run(["curl", "-s", "--noproxy", "*", server.url], check=True, capture_output=True)
        assert len(server.requests) == 1
    assert (copy / "made").exists() and not (root / "made").exists()


@sandboxed
def test_the_copy_leaves_out_the_repository_s_credentials(verify, repository):
    (repository / ".env").write_text("A=1\n")
    assert "No such file" in verify(edit("open('.env')\ndef total", "def total")).output


@sandboxed
def test_the_command_prints_the_verified_patch(rig, repository):
    rig.providers.minds[STRONG.partition(":")[2]] = script(call("make_test"), answer(FIX))
    done = hark(
        "investigate", "ci-triage", "Fix it", "--target", repository, "--run-code", HARK_MODELS=STRONG
    )
    subprocess.run(["git", "apply"], input=done.stdout.encode(), cwd=repository, check=True)
    assert FIX["new"] in (repository / SOURCE).read_text()
