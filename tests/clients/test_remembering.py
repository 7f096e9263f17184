import json
import subprocess

import pytest
from click.testing import CliRunner

from hark.cli.group import cli
from hark.formats.remembering import without_remembering
from tests.sdk.claude import RIGHT, Claude, in_process

FACT = "The tests run against shard_47, never shard_48."


@pytest.fixture
def claude(gateway, project):
    claude = Claude(project, in_process())
    claude.prompt()
    claude.works(RIGHT, tool_response={"stdout": "3 passed against shard_47"})
    return claude


def remember(*words):
    return CliRunner().invoke(cli, ["remember", *words])


def stated(gateway):
    bodies = [json.loads(body) for path, body in gateway.received if path.endswith("/facts")]
    return [(body["text"], body["seen"]) for body in bodies]


def test_a_fact_goes_to_the_open_run_with_the_terms_that_its_output_held(
    claude, gateway, project, tmp_path, steps_of
):
    said = remember("The tests run against shard_47.").stdout
    claude.works("hark remember 'The tests run against shard_47.'", tool_response={"stdout": said})
    claude.stop()

    assert stated(gateway) == [("The tests run against shard_47.", ["shard_47"])]
    assert len(steps_of(claude.run_id)) == 1
    assert "shard_47" in Claude(project, in_process()).prompt()["additionalContext"]
    assert not list(tmp_path.rglob("outputs"))


def test_the_hook_delivers_what_a_sandbox_kept_the_command_from_sending(claude, gateway, monkeypatch):
    with monkeypatch.context() as sandbox:
        sandbox.delenv("HARK_API_KEY")
        said = remember(FACT).stdout
    claude.works(
        "cat notes.txt", tool_response={"stdout": said.replace("shard_47, never shard_48", "nothing")}
    )
    assert stated(gateway) == []

    claude.works(f"hark remember '{FACT}'", tool_response={"stdout": said})
    assert stated(gateway) == [(FACT, ["shard_47"])]


def test_the_mcp_tool_states_a_fact_for_the_hooks_run(claude, gateway):
    call = {"name": "remember", "arguments": {"text": FACT}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    answer = json.loads(subprocess.check_output(["hark", "mcp"], input=request.encode()))
    assert (answer["result"].get("isError", False), stated(gateway)) == (False, [(FACT, ["shard_47"])])


def test_of_two_sessions_in_a_repository_the_agents_own_is_meant(claude, gateway, project, monkeypatch):
    Claude(project, in_process()).prompt()
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", claude.common["session_id"])
    remember(FACT)
    assert gateway.received[-1][0] == f"/v1/runs/{claude.run_id}/facts"


def test_without_an_open_run_it_says_so(claude):
    assert "empty" in remember(" ").stderr
    claude.stop()
    assert "hark note" in remember(FACT).stderr


@pytest.mark.parametrize(
    ("command", "rest"),
    [
        ("hark remember 'Use make; not pytest'", None),
        ("cd web && '/my tools/hark' remember \"It's\nfine\" 2>&1 | tail -1", None),
        ("/usr/bin/python3 -P -m hark remember 'x'", None),
        ("make test && hark remember 'Use make'", "make test"),
        ("git commit -m 'Add it\nhark remember is new'", "git commit -m 'Add it\nhark remember is new'"),
        ("grep 'hark remember ' docs", "grep 'hark remember ' docs"),
        ("echo it's hark remember x", "echo it's hark remember x"),
    ],
)
def test_stating_a_fact_is_no_part_of_a_step(command, rest):
    assert without_remembering("Bash", {"command": command}) == (rest and {"command": rest})


def test_a_fact_that_arrives_after_its_run_has_closed_is_kept(claude, project, api):
    api.post(f"/v1/runs/{claude.run_id}/finish", {"outcome": "unknown"})
    assert remember("The tests run against shard_47.").exit_code == 0
    assert "shard_47" in Claude(project, in_process()).prompt()["additionalContext"]
