"""hark-client, installed alone from its git URL, against a full installation's server."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.importers.samples import run_line, write_lines

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
AGENT = """
import hark
with hark.Memory("analyst", timeout=60).run("List the countries") as run:
    run.record("sql", {"query": "SELECT 1"}, ok=True)
"""


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    source = folder / "source"
    for name in ("hark", "packaging"):
        shutil.copytree(
            ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    commit = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm source"
    subprocess.run(commit, shell=True, cwd=source, check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    url = f"git+{source.as_uri()}#subdirectory=packaging/hark-client"
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python", "install", "-q", url],
        check=True,
    )
    return folder / "venv"


@pytest.fixture
def light(venv, project):
    def run(program, *arguments, stdin=""):
        path = f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}"
        environ = {**os.environ, "PATH": path, "HARK_AUTOSTART": "on", "HOME": str(project.parent)}
        command = [venv / "bin" / program, *arguments]
        done = subprocess.run(command, input=stdin, env=environ, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


def test_it_is_under_five_megabytes_and_every_module_loads(venv, light):
    [packages] = venv.glob("lib/*/site-packages")
    paths = (file.relative_to(packages) for file in packages.glob("hark/**/*.py"))
    modules = [
        ".".join(path.with_suffix("").parts)
        for path in paths
        if not {"frameworks", "__main__.py"} & {*path.parts}
    ]

    assert sum(512 * path.stat().st_blocks for path in packages.rglob("*")) < 5_000_000
    assert light("python", "-c", "import " + ", ".join(modules)).returncode == 0


def test_the_sdk_the_hooks_and_the_importer_reach_a_server(light, gateway, api, project):
    event = {
        "session_id": "s",
        "cwd": str(project),
        "hook_event_name": "UserPromptSubmit",
        "prompt": "Fix it",
    }

    assert light("python", "-c", AGENT).stderr == ""
    assert light("hark", "import", write_lines(project / "runs", [run_line()])).returncode == 0
    for client in ("claude-code", "codex", "gemini-cli", "opencode"):
        assert light("hark", "connect", client).returncode == 0
    light("hark", "hook", "claude-code", stdin=json.dumps(event))

    assert {run["task"] for run in api.get("/v1/runs")["items"]} == {
        "List the countries",
        run_line()["task"],
        "Fix it",
    }
    assert "last recorded" in light("hark", "status").stdout


def test_it_says_when_it_needs_a_server(light, project):
    agent = light("python", "-c", AGENT)
    imported = light("hark", "import", write_lines(project / "runs", [run_line()]))
    served = light("hark", "serve")

    assert (agent.returncode, imported.returncode, served.returncode) == (0, 1, 1)
    assert "Set HARK_URL" in agent.stderr and "Set HARK_URL" in imported.stderr
    assert "Set HARK_URL" in light("hark", "connect", "claude-code").stdout
    assert "full `hark`" in served.stderr
    assert "import" in light("hark", "--help").stdout
