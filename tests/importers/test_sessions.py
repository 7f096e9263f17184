"""The coding clients' sessions: their prompts, folders, times and true outcomes."""

from datetime import UTC, datetime

import pytest

from hark.domain.runs import Scope
from hark.formats import client_ids, repositories
from hark.formats.advice import WARNING_OPENING
from hark.formats.importers import read_runs
from tests.importers import sessions
from tests.importers.samples import claude_call, claude_line, read, read_records, transcript, write_lines
from tests.importers.sessions import codex_call, codex_line, codex_output, gemini_call, opencode_call

SESSIONS = {
    "codex": (sessions.codex(), "turn-1"),
    "gemini-cli": (sessions.gemini(), client_ids.counted_id("Fix the cart", 0)),
    "opencode": ([sessions.opencode()], "msg_1"),
}


def outcomes(tmp_path, records):
    results = [step.result for run in read_records(tmp_path, records) for step in run.steps]
    return ["unknown" if result.unknown else "worked" if result.ok else "failed" for result in results]


@pytest.mark.parametrize("client", SESSIONS)
def test_every_client_gives_the_run_that_its_hooks_would(tmp_path, client):
    records, turn = SESSIONS[client]

    [run] = read_records(tmp_path, records)

    assert str(run.id) == client_ids.run_id(client, "session-1", turn)
    assert (run.task, run.scope) == ("Fix the cart", Scope(**repositories.shared_scope(sessions.SHOP)))
    assert (run.origin.machine, run.origin.conversation) == (repositories.machine_name(), "session-1")
    assert run.started_at == run.steps[0].at == datetime(2026, 6, 1, 10, tzinfo=UTC)
    assert [
        (s.call.arguments["command"], s.call.cwd, s.result.exit_code, s.result.output) for s in run.steps
    ] == [
        ("pytest", ".", 127, sessions.NO_PYTEST),
        ("make test", "web", 0, "3 passed"),
    ]


@pytest.mark.parametrize(
    ("tool", "output", "expected"),
    [
        ("apply_patch", "apply_patch verification failed: Failed to find expected lines", ["failed"]),
        ("apply_patch", "Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess.", ["worked"]),
        ("shell", '{"output": "no", "metadata": {"exit_code": 2}}', ["failed"]),
        ("exec_command", "failed to parse function arguments: missing field `cmd`", ["failed"]),
        ("exec_command", codex_output("exited with code 0", "Process exited with code 1"), ["worked"]),
        ("exec_command", codex_output("running with session ID 5"), ["unknown"]),
        ("exec_command", "Wall time: 2.0 seconds\naborted by user", ["unknown"]),
        ("exec_command", f"Command blocked by PreToolUse hook: {WARNING_OPENING}", []),
    ],
)
def test_codex_outcomes(tmp_path, tool, output, expected):
    assert outcomes(tmp_path, sessions.codex(codex_call("c", tool, {}, output))) == expected


@pytest.mark.parametrize(
    "ending",
    [
        codex_call("poll", "write_stdin", {"session_id": 5}, codex_output("exited with code 3", "no")),
        [codex_line("event_msg", type="item_completed", item={"id": "c", "exit_code": 3})],
    ],
)
def test_a_long_codex_command_gets_the_outcome_that_came_later(tmp_path, ending):
    began = codex_call("c", "exec_command", {"cmd": "make"}, codex_output("running with session ID 5"))

    assert outcomes(tmp_path, sessions.codex([*began, *ending])) == ["failed"]


def test_older_codex_has_a_run_for_each_prompt_and_its_commands_as_lists(tmp_path):
    call = codex_call("c", "shell", {"command": ["bash", "-lc", "ls | wc"]}, "Exit code: 0\nOutput:\n2")
    records = [sessions.codex()[0], sessions.codex_prompt("One"), *call, sessions.codex_prompt("Two"), *call]

    one, two = read_records(tmp_path, records)

    assert (one.task, two.task, one.id != two.id) == ("One", "Two", True)
    assert (two.steps[0].call.tool, two.steps[0].call.arguments) == ("Bash", {"command": "ls | wc"})


@pytest.mark.parametrize(
    ("status", "output", "expected"),
    [
        (
            "success",
            "Command: x\nDirectory: (root)\nOutput: no\nError: (none)\nExit Code: 2\nSignal: (none)",
            ["failed"],
        ),
        ("success", "Output: Exit Code: 1\nof an earlier job\nProcess Group PGID: 7", ["worked"]),
        ("success", "Command moved to background (PID: 7). Output hidden.", ["unknown"]),
        ("success", "Output: (empty)\nSignal: 15\nProcess Group PGID: 7", ["unknown"]),
        ("cancelled", "[Operation Cancelled] Reason: User cancelled the operation.", ["unknown"]),
        ("error", "Directory not found", ["failed"]),
        ("error", f"Tool execution blocked: {WARNING_OPENING}", []),
    ],
)
def test_gemini_outcomes(tmp_path, status, output, expected):
    chat = sessions.gemini(gemini_call("m", {"dir_path": sessions.SHOP}, output, status))

    assert outcomes(tmp_path, chat) == expected


def test_gemini_names_its_folder_beside_the_chats_and_was_once_one_object(tmp_path):
    header, *messages = chat = sessions.gemini(gemini_call("m", {"command": "ls"}, "Output: a"))
    [in_lines], [in_one] = (
        read(sessions.gemini_chat(tmp_path, r))[0] for r in (chat, [{**header, "messages": messages}])
    )
    _, [problem] = read(write_lines(tmp_path / "moved", chat))

    assert in_lines == in_one
    assert in_one.scope.environment.endswith(sessions.SHOP)
    assert "--environment" in problem


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ({"output": "terminated after timeout", "metadata": {"exit": None}}, ["unknown"]),
        ({"status": "error", "error": "Tool execution aborted"}, ["unknown"]),
        ({"status": "error", "error": "File not found: a"}, ["failed"]),
        ({"status": "error", "error": WARNING_OPENING}, []),
        ({"status": "running"}, []),
    ],
)
def test_opencode_outcomes(tmp_path, state, expected):
    assert outcomes(tmp_path, [sessions.opencode([opencode_call("c", {}, **state)])]) == expected


def test_opencodes_database_reads_as_its_export(tmp_path):
    [exported] = read_records(tmp_path, [sessions.opencode()])

    [stored], problems = read(
        sessions.opencode_database(tmp_path / "a?b" / "opencode.db", sessions.opencode())
    )

    assert (stored.id, stored.task, stored.steps, problems) == (
        exported.id,
        exported.task,
        exported.steps,
        [],
    )


def test_claude_codes_folder_follows_the_shell_and_its_scope_does_not(tmp_path):
    records = [
        *transcript(),
        claude_line("user", "Go on", 10, cwd="/tmp/away"),
        *claude_call("a", "Bash", {}, "", 11, cwd="/srv/shop/web"),
        *claude_call(
            "b", "Bash", {}, "Started", 13, cwd="/srv/away", toolUseResult={"backgroundTaskId": "b1"}
        ),
    ]

    first, second = read_records(tmp_path, records)

    assert first.scope == second.scope
    assert [(step.call.cwd, step.result.unknown) for step in second.steps] == [
        ("web", False),
        ("/srv/away", True),
    ]


def test_a_subagents_file_has_the_project_of_its_session(tmp_path):
    write_lines(tmp_path / "session-1.jsonl", transcript())
    delegated = claude_call("a", "Bash", {}, "", 11, cwd="/srv/shop/web", isSidechain=True)
    write_lines(tmp_path / "session-1/subagents/agent.jsonl", delegated)

    (main, subagent), _ = read(tmp_path)

    assert (subagent.scope, subagent.steps[0].call.cwd) == (main.scope, "web")


@pytest.mark.parametrize(
    "cancelled",
    [
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
        "The user doesn't want to proceed",
        "Not now, please",
    ],
)
def test_a_cancelled_or_refused_call_is_no_failure(send, cancelled):
    assert send(
        [*transcript(), *claude_call("c", "Bash", {}, cancelled, 9, failed=True, version="2.1.0")]
    ) == (1, 3, 1)


def test_lines_that_a_transcript_repeats_are_read_once(tmp_path):
    call = claude_call("toolu_0190a160b840594a28a55e69", "Bash", {"command": "pytest"}, "no", 1, failed=True)
    records = [line for name in "ab" for line in (claude_line("user", "Test", promptId=name), *call)]

    assert outcomes(tmp_path, records) == ["failed"]


def test_without_contents_only_the_printed_error_of_a_call_that_worked_is_kept(tmp_path):
    printed = f"private\n{sessions.NO_PYTEST}\nprivate"
    records = [
        *claude_call("a", "Bash", {"command": "pytest 2>&1 | tail"}, printed, 1),
        *claude_call("b", "Read", {"file_path": "log"}, sessions.NO_PYTEST, 3),
        *claude_call("c", "Bash", {"command": "ls"}, "private", 5),
    ]

    [run] = read_runs([write_lines(tmp_path / "log", records)], pytest.fail, contents=False)

    assert [step.result.output for step in run.steps] == [sessions.NO_PYTEST, "", ""]
