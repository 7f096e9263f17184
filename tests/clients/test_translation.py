"""Each client's events, in the shapes that the real ones send, against a real server."""

import json
import subprocess
import time
from datetime import datetime
from types import SimpleNamespace
from uuid import uuid4

import pytest

from hark.client.hooks.records import Health
from tests.sdk.claude import RIGHT, WRONG, Claude, in_process
from tests.support.clients import runs_in

NOT_FOUND = "/bin/bash: line 1: unitrun: command not found"


@pytest.fixture
def sender(gateway, project):
    def of(client, *options):
        hook, common = in_process(*options, client=client), {"cwd": str(project), "session_id": str(uuid4())}
        return lambda name, **fields: json.loads(
            hook(name, json.dumps(common | {"hook_event_name": name} | fields).encode()) or "null"
        )

    return of


def outcomes(api):
    return [None if step["unknown"] else step["ok"] for step in runs_in(api)[-1]["steps"]]


def gemini_shell(send, command, said, **fields):
    response = {"llmContent": f"<untrusted_context>\n{said}\n</untrusted_context>"}
    call = {"tool_name": "run_shell_command", "tool_input": {"command": command}}
    return send("AfterTool", **call, tool_response=response, **fields)


def test_codexs_exit_code_comes_from_its_rollout_or_the_outcome_is_unknown(sender, tmp_path, api):
    items = [{"type": "CommandExecution", "id": f"call_{code}", "exit_code": code} for code in (0, 127)]
    lines = [{"payload": {"item": item}} for item in items] + [{"payload": {"call_id": "call_0"}}]
    (rollout := tmp_path / "rollout.jsonl").write_text(
        "\n".join(map(json.dumps, lines)) + '\n{"half": "call_0"'
    )
    send = sender("codex")
    send("UserPromptSubmit", turn_id="1", prompt="Test it")
    for call_id, path in (("call_0", rollout), ("call_127", rollout), ("call_1", rollout), ("call_2", None)):
        call = {"tool_name": "Bash", "tool_input": {"command": WRONG}, "tool_use_id": call_id}
        send("PostToolUse", turn_id="1", transcript_path=path and str(path), tool_response="PRIVATE", **call)

    assert outcomes(api) == [True, False, None, None]
    assert [step["output"] for step in runs_in(api)[0]["steps"]] == ["", "PRIVATE", "", ""]


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        ("Output: (empty)\nProcess Group PGID: 7", True),
        ("Output: Exit Code: 3\nis in the log\nProcess Group PGID: 7", True),
        (f"Output: {NOT_FOUND}\nExit Code: 127\nProcess Group PGID: 7", False),
        ("Output: (empty)\nSignal: 9\nProcess Group PGID: 7", None),
        ("Command moved to background (PID: 7). Output hidden.", None),
        ("Command was cancelled by user before it could complete.", None),
    ],
)
def test_geminis_outcome_is_read_from_its_words(sender, api, said, outcome):
    gemini_shell(sender("gemini-cli"), WRONG, said)
    assert outcomes(api) == [outcome]


def test_geminis_repeated_prompts_and_calls_are_told_apart(sender, api):
    send = sender("gemini-cli")
    for _ in range(2):
        send("BeforeAgent", prompt="<hook_context>Another hook's</hook_context>\n\nGo on")
        for _ in range(2):
            gemini_shell(send, RIGHT, "Output: done")
        send("AfterAgent")
    assert [(run["task"], len(run["steps"])) for run in runs_in(api)] == [("Go on", 2)] * 2


def test_a_warning_that_gemini_would_drop_comes_with_the_next_result(sender, project):
    Claude(project, in_process()).teach()
    send = sender("gemini-cli", "--block")
    send("BeforeAgent", prompt="Test it")
    assert send("BeforeTool", tool_name="run_shell_command", tool_input={"command": WRONG}) is None
    assert "dead end" in gemini_shell(send, "ls", "Output: a")["hookSpecificOutput"]["additionalContext"]
    assert gemini_shell(send, "ls", "Output: a") is None


def test_opencodes_refused_and_timed_out_calls_are_unknown(sender, api):
    send = sender("opencode")
    for body in (
        {"ok": False, "output": "The user rejected permission to use this specific tool call."},
        {"ok": True, "unknown": True, "exit_code": None},
        {"ok": False, "output": NOT_FOUND, "exit_code": 127, "cwd": "web"},
    ):
        send("", action="step", session="ses_1", run="msg_1", body={"tool": "bash", "arguments": {}} | body)
    assert outcomes(api) == [None, None, False]
    assert runs_in(api)[0]["steps"][-1]["cwd"] == "web"


@pytest.mark.parametrize("client", ["codex", "gemini-cli", "opencode"])
@pytest.mark.parametrize("junk", [None, 7, [], {"a": {}}])
def test_fields_of_the_wrong_type_are_met_with_silence(sender, client, junk, capsys):
    fields = dict.fromkeys(
        ("tool_input", "tool_response", "tool_name", "transcript_path", "body", "cwd"), junk
    )
    for name in ("PostToolUse", "AfterTool"):
        assert sender(client)(name, action="step", **fields) is None
    assert capsys.readouterr().err == ""


def test_a_file_that_was_read_is_not_searched_for_errors(gateway, project):
    claude = Claude(project, in_process())
    claude.prompt()
    read = {"type": "text", "file": {"content": "error: PRIVATE"}}
    claude.works("", tool_name="Read", tool_input={"file_path": "a"}, tool_response=read)
    claude.works("make | tail", tool_response={"stdout": "PRIVATE\nfatal: not a git repository\nPRIVATE"})
    assert "PRIVATE" not in gateway.everything()
    assert "fatal: not a git repository" in gateway.everything()


def test_claudes_call_runs_where_the_shell_was_before_it(gateway, project, api):
    claude = Claude(project, in_process())
    claude.prompt()
    claude.works("cd web && ls", cwd=str(project / "web"))
    claude.works("npm test", cwd=str(project / "web"))
    assert [step["cwd"] for step in runs_in(api)[0]["steps"]] == [".", "web"]


def test_a_conversation_changes_with_compaction_alone(sender, tmp_path, api):
    (transcript := tmp_path / "session.jsonl").write_text("{}\n")
    claude, gemini = sender("claude-code"), sender("gemini-cli")
    for turn in range(3):
        if turn == 2:
            claude("SessionStart", source="compact")
            transcript.write_text('{}\n{"content": "<state_snapshot>"}')
        claude("UserPromptSubmit", prompt_id=str(turn), prompt="Go on")
        gemini("BeforeAgent", prompt="Go on", transcript_path=str(transcript))
    labels = [run["conversation"] for run in runs_in(api)]
    assert (labels[:2], len(set(labels))) == (labels[2:4], 4)


@pytest.mark.parametrize("held_out", [False, True])
def test_a_subagent_and_a_compacted_agent_are_briefed_again_unless_held_out(gateway, project, api, held_out):
    claude = Claude(project, in_process())
    claude.teach()
    if held_out:
        api.post("/v1/holdout", {"scope": runs_in(api)[0]["scope"], "share": 1})
    said = [
        claude.prompt(),
        claude.event("SubagentStart", agent_id="a1"),
        claude.event("SessionStart", source="compact"),
    ]
    assert [bool(answer) and "bin/test" in answer["additionalContext"] for answer in said] == [
        not held_out
    ] * 3


def test_nothing_is_said_of_a_program_that_has_been_installed_since(gateway, project, tmp_path, monkeypatch):
    claude = Claude(project, in_process("--block"))
    claude.teach(3)
    claude.prompt()
    assert claude.before(WRONG, agent_id="a1")["permissionDecision"] == "deny"

    (tmp_path / "unitrun").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert claude.before(WRONG) is None
    briefed = Claude(project, in_process()).prompt()
    assert "unitrun" not in (briefed or {}).get("additionalContext", "")


def test_a_brief_that_an_outage_kept_from_the_agent_comes_with_the_next_prompt(gateway, project):
    claude = Claude(project, in_process())
    claude.teach(3)
    gateway.fault = "lose the answer"
    assert claude.prompt() is None
    gateway.fault = None
    assert "bin/test" in claude.prompt()["additionalContext"]
    assert claude.prompt("Thanks") is None


def test_a_hooks_process_can_speak_tls(gateway, project, monkeypatch):
    monkeypatch.setenv("HARK_URL", gateway.url.replace("http:", "https:"))
    monkeypatch.setenv("HARK_TIMEOUT_SECONDS", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    subprocess.run(["hark", "hook", "codex"], input=b'{"hook_event_name": "UserPromptSubmit"}', check=True)
    assert Health().trouble()["message"].startswith("No answer from Hark")


def test_a_spooled_run_is_dated_when_it_happened(gateway, project, api, monkeypatch):
    claude = Claude(project, in_process())
    gateway.fault = "bad gateway"
    with monkeypatch.context() as patch:
        patch.setattr(
            "hark.client.spool.time", SimpleNamespace(time_ns=lambda: time.time_ns() - 86_400 * 10**9)
        )
        claude.teach()
    gateway.fault = None
    while len(runs_in(api)) == 0 or not runs_in(api)[0]["finished_at"]:
        claude.stop()

    [run] = runs_in(api)
    times = [run["started_at"], run["steps"][0]["at"], run["finished_at"]]
    assert all(time.time() - datetime.fromisoformat(at).timestamp() > 86_000 for at in times)
