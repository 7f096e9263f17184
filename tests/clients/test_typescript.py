"""The TypeScript client, packed and installed as its page says, against a real server."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.clients import Agent, runs_in

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
STRICT = ["--strict", "--skipLibCheck", "--target", "es2022", "--module", "nodenext"]
UNHINDERED = [True, True, True, "AbortError"]


def output_of(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def app(npm_folder, tmp_path_factory):
    above = tmp_path_factory.mktemp("typescript")
    (above / "node_modules").symlink_to(npm_folder("typescript"))
    source = shutil.copytree(ROOT / "hark" / "client" / "typescript", above / "source")
    app = shutil.copytree(Path(__file__).parent / "typescript", above / "app")
    shutil.copy(ROOT / "examples" / "vercel-ai" / "agent.ts", app)
    (app / "package.json").write_text('{"type": "module"}')
    output_of("npm", "pack", source, cwd=app)
    output_of("npm", "install", "--no-package-lock", "--no-audit", "./hark-client-0.1.0.tgz", cwd=app)
    output_of(above / "node_modules/.bin/tsc", *STRICT, "vercel.ts", "awkward.ts", cwd=app)
    return app


def awkward(app, timeout_ms=60_000):
    return json.loads(output_of("node", "awkward.js", str(timeout_ms), cwd=app))


def test_the_plugin_fits_opencodes_types(app):
    checking = ["--noEmit", "--allowImportingTsExtensions", "opencode.ts"]
    assert output_of("../node_modules/.bin/tsc", *STRICT, *checking, cwd=app.parent / "source") == ""


def test_the_vercel_example_is_briefed_and_shown_the_recovery(app, gateway, api):
    first, second = map(json.loads, output_of("node", "vercel.js", cwd=app).splitlines())

    assert first["text"] == second["text"] == "Peru"
    assert "seen this failure" not in first["heard"][1]
    assert "`country`" in second["heard"][0] or "FROM country" in second["heard"][0]
    assert "SELECT count(*) FROM country" in second["heard"][1]
    assert [(run["status"], [step["ok"] for step in run["steps"]]) for run in runs_in(api)] == [
        ("succeeded", [False, True])
    ] * 2


def test_awkward_values_pass_through_and_are_recorded(app, gateway, api):
    assert awkward(app) == {"seen": UNHINDERED, "troubles": []}
    *_, echo, wait = runs_in(api)[0]["steps"]
    assert (echo["arguments"], wait["unknown"]) == ({"size": "10", "self": "[circular]"}, True)


def test_a_sure_dead_end_is_stopped_once(app, gateway, api):
    agent = Agent(api, {"skill": "agent", "workflow": "default", "environment": "default"})
    for _ in range(3):
        run = agent.start()
        run.fails("sql", 'relation "countries" does not exist', query="SELECT * FROM countries")
        run.finish()
    assert awkward(app)["seen"][:2] == ["stopped", True]


@pytest.mark.parametrize(
    "fault", ["bad gateway", "other JSON", "empty", "unauthorized", "hang up", "trickle"]
)
def test_tools_run_as_they_would_while_hark_is_away(app, gateway, fault):
    gateway.fault = fault
    ran = awkward(app, 200 if fault == "trickle" else 60_000)
    assert ran["seen"] == UNHINDERED
    assert ran["troubles"]


def test_what_an_outage_held_back_arrives_once_and_in_order(app, gateway, api):
    gateway.fault = lambda *_: "lose the answer" if len(gateway.received) < 6 else None
    assert awkward(app)["seen"] == UNHINDERED
    [run] = runs_in(api)
    assert (run["status"], [step["tool"] for step in run["steps"]]) == (
        "succeeded",
        ["sql", "sql", "echo", "wait"],
    )
