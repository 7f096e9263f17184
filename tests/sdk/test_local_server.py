"""With no HARK_URL, real processes start one real server."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import hark
from hark.client import launching
from hark.client.destination import Destination
from hark.discovery import running_servers
from tests.sdk.claude import Claude, from_settings, in_process

AGENT = """
import hark
memory = hark.Memory("a")
with memory.run("Start together") as run:
    run.record("sql", ok=True)
assert memory.flush(200)
"""


@pytest.fixture
def home(own_store, monkeypatch):
    for name, value in (own_store.environ | {"HARK_AUTOSTART": "on"}).items():
        monkeypatch.setenv(name, value)
    yield os.environ["HARK_HOME"]
    stop()


def stop():
    subprocess.run(["hark", "stop"], check=True, capture_output=True)
    while launching.runs_in_background(os.environ["HARK_HOME"]):
        time.sleep(0.05)


def runs():
    return Destination().request("GET", "/v1/runs")["items"]


@pytest.mark.slow
def test_agents_that_start_together_share_one_server(home):
    agents = [subprocess.Popen([sys.executable, "-c", AGENT]) for _ in range(3)]
    assert [agent.wait() for agent in agents] == [0, 0, 0]
    assert len(running_servers(home)) == 1
    assert [(run["status"], run["tool_calls"]) for run in runs()] == [("succeeded", 1)] * 3
    assert Path(launching.log_path(home)).stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_a_hook_starts_the_server_without_waiting_for_it(home, project):
    claude = Claude(project, in_process())
    assert claude.teach() == [None, None, None]
    assert launching.runs_in_background(home)

    launching.await_server(home, 200)
    while json.loads(subprocess.check_output(["hark", "status", "--json"]))["spool"]["requests"]:
        claude.stop()
    assert "use `bin/test` in place of `unitrun`" in claude.prompt()["additionalContext"]


@pytest.mark.slow
def test_connecting_works_at_once_and_hooks_do_not_undo_a_stop(home, project):
    subprocess.run(["hark", "connect", "claude-code"], check=True, capture_output=True)
    claude = Claude(project, from_settings(project / ".claude" / "settings.json"))
    claude.teach()
    assert "use `bin/test` in place of `unitrun`" in claude.prompt()["additionalContext"]

    stop()
    os.utime(Path(home, "start.lock"), (0, 0))
    assert claude.event("SessionStart") is claude.works("ls") is None
    assert not launching.runs_in_background(home)

    subprocess.run(["hark", "connect", "claude-code"], check=True, capture_output=True)
    assert [run["tool_calls"] for run in runs()] == [1, 2]


@pytest.mark.slow
def test_stdio_mcp_starts_the_server(home):
    params = {"name": "recall", "arguments": {"task": "Look"}}
    asked = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    reply = json.loads(subprocess.check_output(["hark", "mcp"], input=asked, text=True))
    assert [run["id"] for run in runs()] == [reply["result"]["structuredContent"]["run_id"]]


@pytest.mark.slow
def test_a_stop_ends_a_server_that_is_still_starting(home):
    launching.start_server(home)
    launching.note_stop(home)
    assert not launching.is_starting(home)


def test_a_server_that_cannot_start_is_one_warning_with_its_cause(monkeypatch, tmp_path, caplog):
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\necho launched >> {tmp_path}/launches\necho Error: The disk is full.\n")
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setenv("HARK_AUTOSTART", "on")

    with hark.Memory("a").run("Go on") as run:
        assert run.tool(abs)(-1) == 1

    [warning] = caplog.records
    assert "The disk is full." in warning.getMessage()
    assert (tmp_path / "launches").read_text() == "launched\n"
