"""What a new user meets: real processes, and the embedded store in an empty home."""

import json
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.commands import hark, hark_json, serving
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]


def counts(demo):
    return [(run["tool_calls"], run["failures"]) for run in demo["runs"]]


def fetch(url, key, data=None):
    request = urllib.request.Request(url, data, {"Authorization": f"Bearer {key}"})
    try:
        with urllib.request.urlopen(request, timeout=60) as answer:
            return answer.status, json.load(answer)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


def test_two_demos_at_once_learn_unlearn_and_leave_nothing_running():
    with ThreadPoolExecutor(2) as pool:
        demo, other = pool.map(lambda _: hark_json("demo"), range(2))

    cold, warm, after = demo["runs"]
    assert counts(demo) == counts(other) == [(4, 1), (3, 0), (4, 1)]
    assert [run["error_codes"] for run in demo["runs"]] == [["42501"], [], ["42501"]]
    [used] = warm["experiences_used"]
    assert used["source_run_id"] == cold["id"] and used["similarity"] >= warm["threshold"] == 0.5
    assert cold["task"] != warm["task"] and len(warm["withheld"]) == 1
    assert after["experiences_used"] == after["withheld"] == demo["unrelated"]["experiences"] == []
    assert all("customer_id" in run["diagnosis"] and run["models"] == [] for run in demo["runs"])
    assert {entry["action"] for entry in demo["audit"]} == {"lesson_invalidated", "experience_invalidated"}
    assert hark_json("status")["postgres"] is None
    assert f"recalled run {cold['id']}" in hark("show", warm["id"], "--workspace", demo["workspace"]).stdout


def test_serve_needs_a_key_signs_in_once_and_stops():
    with serving() as (server, url):
        code = server.stdout.readline().strip().rpartition("=")[2]
        key = hark("keys", "create", "--workspace", "team").stdout.strip()

        assert fetch(f"{url}/v1/workspace", "")[0] == 401
        assert fetch(f"{url}/v1/workspace", key)[1]["name"] == "team"
        assert fetch(f"{url}/v1/runs", key, b" " * 7_000_000)[0] == 413
        (_, signed_in), (status, _) = (fetch(f"{url}/local/sign-in", code, b"") for _ in range(2))
        assert (fetch(f"{url}/v1/workspace", signed_in["key"])[1]["name"], status) == ("local", 401)
        assert url in hark("status").stdout
        assert "--port" in hark("serve", "--port", url.rpartition(":")[2], check=False).stderr

        hark("stop")

        assert signed_in["key"] not in server.communicate(timeout=60)[0]
    status = hark_json("status")
    assert (status["servers"], status["postgres"]) == ([], None)


def test_a_server_whose_home_is_gone_stops_with_its_postgres(tmp_path):
    with serving() as (server, _):
        status = hark_json("status")
        postgres = psutil.Process(status["postgres"]["pid"])

        Path(status["home"]).rename(tmp_path / "trash")

        assert server.wait(240) == 0
    eventually(lambda: not postgres.is_running())


@pytest.mark.slow
@pytest.mark.timeout(1_200)
def test_the_wheel_runs_the_demo_from_any_folder(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    run(sys.executable, "-m", "venv", "plain")
    run("plain/bin/pip", "install", "--quiet", *(tmp_path / "dist").glob("*.whl"))

    assert counts(json.loads(run("plain/bin/hark", "demo", "--json"))) == [(4, 1), (3, 0), (4, 1)]
    installed = run("plain/bin/pip", "show", "--files", "hark").partition("Files:")[2].split()
    assert {path.partition("/")[0].partition("-")[0] for path in installed} == {"hark", ".."}
    assert "hark/bundled/frontend/index.html" in installed
