"""The real clients against a scripted model. What counts is what reaches the model."""

import html
import json
import re
import shlex
import subprocess

import pytest

from hark.formats.advice import WARNING_OPENING
from tests.clients.real.headless import CLIENTS, write
from tests.sdk.claude import RIGHT, WRONG, Claude, in_process

pytestmark = pytest.mark.slow
RECOVERY = "Hark has seen this failure here before"
NAMES = list(CLIENTS)


@pytest.fixture
def client(npm_folder, project, gateway):
    subprocess.run(["git", "init", "-q"], check=True)
    write(project / "bin" / "test", "#!/bin/sh\necho '3 passed against shard_47'\n")
    (project / "bin" / "test").chmod(0o755)
    write(project / "web" / "cart.txt", "total\n")
    return lambda name: CLIENTS[name](npm_folder("clients") / ".bin", project, gateway)


@pytest.fixture
def taught(project, gateway):
    Claude(project, in_process()).teach(3)


def last_run(api, back=0):
    return api.get(f"/v1/runs/{api.get('/v1/runs')['items'][back]['id']}")


def outcomes(run):
    return [None if step["unknown"] else step["ok"] for step in run["steps"]]


def status_of(name):
    status = json.loads(subprocess.check_output(["hark", "status", "--json"]))
    assert (status["hooks"]["trouble"], status["spool"]["requests"]) == (None, 0)
    return next(client for client in status["clients"] if client["client"] == name)


@pytest.mark.parametrize(("teacher", "pupil"), list(zip(NAMES, NAMES[1:] + NAMES[:1], strict=True)))
def test_what_one_client_learns_reaches_another_as_a_brief_and_a_recovery(client, api, teacher, pupil):
    first = client(teacher).connect()
    heard = first.work("Fix the basket", WRONG, RIGHT, first.shell("ls missing | head", "web"))
    assert "bin/test" not in heard[0]
    assert RECOVERY not in heard[-1]
    run = last_run(api)
    assert (run["status"], outcomes(run), run["steps"][0]["exit_code"]) == (
        "unknown",
        [False, True, True],
        127,
    )
    assert [step["cwd"] for step in run["steps"]] == [".", ".", "." if teacher == "claude-code" else "web"]
    assert (run["steps"][1]["output"], "No such file" in run["steps"][2]["output"]) == ("", True)
    assert status_of(teacher)["last_fired_at"]
    subprocess.run(["hark", "import", first.home / first.history], check=True, capture_output=True)
    assert [len(last_run(api)["steps"]), len(api.get("/v1/runs")["items"])] == [3, 1]

    briefed, recovered = client(pupil).connect().work("Rename the button", "unitrun tests/test_button.py")
    assert "bin/test" in briefed
    assert "bin/test tests/test_button.py" in recovered.partition(RECOVERY)[2]


@pytest.mark.parametrize("name", NAMES)
def test_a_sure_dead_end_is_denied_once(client, taught, api, name):
    _, denied, insisted = client(name).connect("--block").work("Test the basket", WRONG, WRONG)

    assert RIGHT in denied.partition(WARNING_OPENING)[2]
    assert RECOVERY in insisted
    assert outcomes(last_run(api)) == [False]


@pytest.mark.parametrize("name", NAMES)
def test_the_agent_is_asked_what_it_learned_and_can_answer_from_its_shell(client, project, api, name):
    fact = "The tests run against shard_47."

    def answer(heard):
        command = re.search(r"To answer, run `(.+) 'TEXT'`", html.unescape(heard))[1]
        return f"{command} {shlex.quote(fact)}"

    struggle = [WRONG, "unitrun2 tests", "ls bin", "cat bin/tests", "grep -c . bin/test", RIGHT]
    heard = client(name).connect().work("Test the basket", *struggle, answer)

    assert heard[-1].count("To answer, run") == 1
    assert len(last_run(api)["steps"]) == len(struggle)
    assert "shard_47" not in json.dumps(last_run(api)["steps"])
    assert fact in Claude(project, in_process()).prompt("Run the tests")["additionalContext"]


def test_claude_codes_subagent_is_briefed_and_joins_the_run(client, taught, api):
    claude = client("claude-code").connect()
    delegate = ("Agent", {"description": "Look", "prompt": "Look around", "subagent_type": "general-purpose"})
    claude.work("Delegate the basket", delegate, others={"Look around": [WRONG]})

    briefed, recovered = claude.heard["Look around"]
    assert "bin/test" in briefed
    assert RECOVERY in recovered
    [run] = [
        run for run in (last_run(api, back) for back in range(2)) if run["task"] == "Delegate the basket"
    ]
    assert sorted(step["tool"] for step in run["steps"]) == ["Agent", "Bash"]


@pytest.mark.parametrize("name", ["codex", "opencode"])
def test_a_subagent_with_its_own_prompt_is_a_briefed_child_run(client, taught, api, name):
    def wait(heard):
        agent = re.search(r'"agent_id":"([\w-]+)"', heard)[1]
        return "multi_agent_v1.wait_agent", {"targets": [agent], "timeout_ms": 200_000}

    turns = {
        "codex": [("multi_agent_v1.spawn_agent", {"message": "Look around"}), wait],
        "opencode": [("task", {"description": "Look", "prompt": "Look around", "subagent_type": "general"})],
    }
    agent = client(name).connect()
    agent.work("Delegate the basket", *turns[name], others={"Look around": [WRONG]})

    assert "bin/test" in agent.heard["Look around"][0]
    child, parent = last_run(api), last_run(api, 1)
    assert (child["parent_run_id"], child["status"], outcomes(child)) == (parent["id"], "unknown", [False])


def test_claude_codes_calls_that_end_unseen_never_ran_or_leave_the_project(client, project, tmp_path, api):
    (tmp_path / "elsewhere" / ".git").mkdir(parents=True)
    cart = str(project / "web" / "cart.txt")
    client("claude-code").connect().work(
        "Wander about",
        ("Bash", {"command": "sleep 0", "run_in_background": True}),
        ("Read", {"file_path": cart}),
        ("Edit", {"file_path": cart, "old_string": "PRIVATE words of a file", "new_string": "sum"}),
        ("Write", {"file_path": str(project / "unpermitted.txt"), "content": "PRIVATE"}),
        "cd ../elsewhere",
        WRONG,
        options=["--add-dir", tmp_path / "elsewhere"],
    )

    runs = [api.get(f"/v1/runs/{run['id']}") for run in api.get("/v1/runs")["items"]]
    assert {run["scope"]["environment"].partition(":")[2] for run in runs} == {str(project)}
    assert outcomes(runs[-1]) == [None, True, False, None, True, False]
    assert [step["cwd"] for step in runs[-1]["steps"][-2:]] == [".", str(tmp_path / "elsewhere")]
    assert "PRIVATE" not in json.dumps(runs)
    assert status_of("claude-code")["last_fired_at"]


def test_the_status_shows_that_codex_skips_hooks_until_they_are_trusted(client, api):
    codex = client("codex").connect()
    codex.trusted = False
    codex.work("Fix the basket", RIGHT)

    assert (api.get("/v1/runs")["items"], status_of("codex")["last_fired_at"]) == ([], None)
    assert "never fired. Codex skips hooks" in subprocess.check_output(["hark", "status"], text=True)


@pytest.mark.parametrize("name", NAMES)
def test_an_outage_hinders_nothing_and_loses_nothing(client, gateway, api, name):
    agent = client(name).connect("--block")
    gateway.fault = "bad gateway"
    assert "3 passed" in agent.work("Fix the basket", WRONG, RIGHT)[-1]

    gateway.fault = None
    agent.connect("--block")
    assert (last_run(api)["status"], outcomes(last_run(api))) == ("unknown", [False, True])


@pytest.mark.parametrize("name", NAMES)
def test_mcp_calls_are_steps_except_the_one_that_states_a_fact(client, project, api, name):
    agent, fact = client(name).connect(), "The tests run against shard_47."
    agent.servers = ("hark", "other")
    agent.work(
        "Test the basket",
        RIGHT,
        (agent.mcp_tool.format("other", "recall"), {"task": "Anything", "start_run": False}),
        (agent.mcp_tool.format("other", "check"), {"run_id": "none", "tool": "sql"}),
        (agent.mcp_tool.format("hark", "remember"), {"text": fact}),
    )

    # Codex fires no hook for an MCP call that failed.
    assert outcomes(last_run(api)) == [True, True, False][: 2 if name == "codex" else 3]
    assert fact in Claude(project, in_process()).prompt("Run the tests")["additionalContext"]


def test_claude_code_is_told_each_thing_once_and_again_after_compaction(client, taught):
    claude = client("claude-code").connect()
    [first] = claude.work("Fix the basket")
    [second] = claude.work("Thanks a lot", options=["--continue"])
    claude.work("/compact", options=["--continue"])
    [third] = claude.work("Rename the button", options=["--continue"])

    assert first.count("bin/test") == second.count("bin/test") > 0
    assert "bin/test" in third.rpartition("Rename the button")[2]
