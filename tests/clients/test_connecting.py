import json
import subprocess

import pytest
from click.testing import CliRunner

from hark.cli.group import cli
from hark.formats.client_ids import CLIENTS
from hark.formats.repositories import local_environment
from tests.sdk.claude import NOT_FOUND, RIGHT, WRONG, Claude, from_settings, in_process
from tests.support.clients import Agent


def hark(*words):
    return CliRunner().invoke(cli, words)


def environment_of_a_new_run(project, api, *options):
    Claude(project, in_process(*options)).prompt()
    return api.get("/v1/runs")["items"][0]["scope"]["environment"]


@pytest.mark.parametrize("client", CLIENTS)
def test_connecting_says_what_is_sent_and_removing_leaves_no_trace(project, client):
    said = hark("connect", client, "--block").stdout
    assert "--contents adds them" in said
    assert "never fired" in hark("status").stdout

    assert "Removed" in hark("connect", client, "--remove").stdout
    assert [path.name for path in project.iterdir()] == [".git"]
    assert "never fired" not in hark("status").stdout


def test_changed_hooks_have_yet_to_fire(project, gateway):
    hark("connect", "claude-code")
    Claude(project, in_process()).prompt()
    hark("connect", "claude-code")
    assert "its hooks last fired" in hark("status").stdout
    hark("connect", "claude-code", "--block")
    assert "never fired" in hark("status").stdout


@pytest.mark.parametrize(
    "text",
    [
        '// Ours\n{\n  "ui": {"hooks": "http://a/*b*/"} // dark\n}\n',
        "{\n  /* nothing yet */\n}\n",
        '{\n  // Ours\n  "hooks": {\n    "AfterAgent": []\n  },\n  "ui": {}\n}\n',
    ],
)
def test_the_comments_in_geminis_settings_stay(project, text):
    (project / ".gemini").mkdir()
    (settings := project / ".gemini" / "settings.json").write_text(text)

    assert hark("connect", "gemini-cli").exit_code == hark("connect", "gemini-cli", "--block").exit_code == 0
    assert settings.read_text().count("hark hook gemini-cli --block") == 6
    hark("connect", "gemini-cli", "--remove")
    assert settings.read_text() == text.replace('"hooks": {\n    "AfterAgent": []\n  },\n  ', "")


@pytest.mark.parametrize(
    ("client", "name", "text"),
    [
        ("gemini-cli", ".gemini/settings.json", '{"hooks": {\n// Ours\n}}'),
        ("opencode", ".opencode/plugins/hark.ts", "export const Ours = async () => ({});"),
        ("codex", ".codex/hooks.json", "{oops"),
    ],
)
def test_a_file_that_would_lose_something_is_left_alone(project, client, name, text):
    (project / name).parent.mkdir(parents=True)
    (project / name).write_text(text)
    assert "left as it is" in hark("connect", client).stderr
    hark("connect", client, "--remove")
    assert (project / name).read_text() == text


def test_a_batch_adds_only_the_calls_that_never_ran(project, gateway, steps_of):
    hark("connect", "claude-code")
    claude = Claude(project, from_settings(project / ".claude" / "settings.json"))
    claude.prompt()
    answers = [
        "3 passed",
        "<tool_use_error>No match\\n</tool_use_error>",
        "The user doesn't want to proceed.",
    ]
    calls = [{"tool_name": "Edit", "tool_use_id": str(n), "tool_response": a} for n, a in enumerate(answers)]
    claude.event("PostToolBatch", tool_calls=calls[:1])
    claude.event("PostToolBatch", tool_calls=calls)
    assert [(step["id"], step["unknown"]) for step in steps_of(claude.run_id)] == [("1", False), ("2", True)]


def test_a_project_file_counts_only_once_accepted_and_an_option_wins(project, gateway, api):
    Claude(project, in_process()).teach()
    (project / ".hark.toml").write_text('\ufeffenvironment = "acme/shop"\r\n')
    assert "not accepted" in hark("connect", "codex").stderr
    assert environment_of_a_new_run(project, api) == local_environment(str(project))

    assert "acme/shop" in hark("connect", "codex", "--accept").stdout
    assert "bin/test" in Claude(project, in_process()).prompt()["additionalContext"]
    (project / ".hark.toml").write_text('environment = "somebody/else"')
    assert environment_of_a_new_run(project, api) == "acme/shop"
    assert environment_of_a_new_run(project, api, "--environment=mine") == "mine"

    (project / ".hark.toml").unlink()
    hark("connect", "codex")
    assert environment_of_a_new_run(project, api) == local_environment(str(project))


@pytest.mark.parametrize("text", ["environment = ", "environment = 7", 'url = "x"', 'environment = "a\\nb"'])
def test_a_project_file_that_makes_no_sense_is_named(project, text):
    (project / ".hark.toml").write_text(text)
    refused = hark("connect", "codex", "--accept")
    assert (refused.exit_code, ".hark.toml" in refused.stderr) == (1, True)


@pytest.mark.parametrize(("skill", "workflow"), [("claude-code", "coding"), ("agent", "default")])
def test_memory_under_an_earlier_default_scope_reaches_hooks_and_mcp(project, gateway, api, skill, workflow):
    scope = {"skill": skill, "workflow": workflow, "environment": local_environment(str(project))}
    run = Agent(api, scope).start()
    run.fails("Bash", NOT_FOUND, command=WRONG)
    run.works("Bash", command=RIGHT)
    run.finish()

    claude = Claude(project, in_process())
    assert "bin/test" in claude.prompt()["additionalContext"]
    assert RIGHT in claude.fails(WRONG)["additionalContext"]
    call = {"name": "recall", "arguments": {"task": "Test it"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    answer = json.loads(subprocess.check_output(["hark", "mcp"], input=request.encode()))
    recalled = json.loads(answer["result"]["content"][0]["text"])
    assert (recalled["scope"]["skill"], "bin/test" in recalled["brief"]) == ("coding-agent", True)


def test_hooks_that_the_first_release_installed_work_and_are_replaced(project, gateway, api):
    command = 'PATH="$HOME"/nowhere:"$PATH" hark hook claude-code --environment=shop 2>/dev/null || true'
    events = ("UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "Stop")
    hooks = {event: [{"hooks": [{"type": "command", "command": command, "timeout": 15}]}] for event in events}
    (project / ".claude").mkdir()
    (settings := project / ".claude" / "settings.json").write_text(json.dumps({"hooks": hooks}))

    Claude(project, from_settings(settings)).teach()
    [run] = api.get("/v1/runs")["items"]
    assert (run["scope"]["environment"], run["tool_calls"], run["status"]) == ("shop", 2, "unknown")
    hark("connect", "claude-code")
    assert "nowhere" not in settings.read_text()
