import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from hark.cli.group import cli
from hark.client.hooks.revision import revision_of
from tests.sdk.claude import NOT_FOUND, RIGHT, WRONG, Claude, in_process
from tests.sdk.gateway import FAULTS
from tests.support.clients import runs_in


@pytest.fixture
def claude(gateway, project):
    return Claude(project, in_process())


@pytest.fixture
def blocking(gateway, project):
    return Claude(project, in_process("--block"))


def commands_of(run):
    return [step["arguments"]["command"] for step in run["steps"]]


def status():
    return json.loads(CliRunner().invoke(cli, ["status", "--json"]).stdout)


@pytest.mark.parametrize("prompt_ids", [True, False])
def test_a_prompt_gets_its_brief_and_a_failure_its_recovery(gateway, project, api, prompt_ids):
    claude = Claude(project, in_process(), prompt_ids)
    brief, recovery, ask = claude.teach()
    assert (brief, recovery, "remember 'TEXT'" in ask["additionalContext"]) == (None, None, True)

    assert "bin/test" in claude.prompt("Rename the checkout button")["additionalContext"]
    assert RIGHT in claude.fails(WRONG)["additionalContext"]

    first, second = runs_in(api)
    assert (first["status"], commands_of(first)) == ("unknown", [WRONG, RIGHT])
    assert (second["status"], second["steps"][0]["exit_code"]) == ("running", 127)


def test_a_sure_dead_end_is_denied_once_for_each_agent(blocking):
    blocking.teach()
    blocking.prompt()
    assert "permissionDecision" not in blocking.before(WRONG)
    blocking.teach(3)
    blocking.prompt()

    denial = blocking.before(WRONG)
    assert denial["permissionDecision"] == "deny"
    assert "command not found" in denial["permissionDecisionReason"]
    assert RIGHT in denial["permissionDecisionReason"]
    assert blocking.before(WRONG) is None
    assert blocking.before("ls") is None
    assert blocking.before(WRONG, agent_id="a1")["permissionDecision"] == "deny"


def test_nothing_is_denied_without_block(claude):
    claude.teach()
    claude.prompt()
    assert "permissionDecision" not in claude.before(WRONG)


def test_a_passing_fault_is_warned_of_and_never_denied(blocking):
    refused = "Exit code 2\npsql: error: connection to server at localhost failed: Connection refused"
    for _ in range(4):
        blocking.prompt()
        blocking.fails("psql -f report.sql", refused)
        blocking.works("docker compose up -d db")
        blocking.works("psql -f report.sql")
        blocking.stop()
    blocking.prompt()
    warning = blocking.before("psql -f report.sql")
    assert "docker compose up" in warning["additionalContext"]
    assert "permissionDecision" not in warning


def test_the_environment_is_the_repository_unless_one_is_named(claude, project, tmp_path):
    claude.teach()
    (project / "src").mkdir()
    assert Claude(project / "src", in_process()).prompt()
    assert Claude(tmp_path, in_process()).prompt() is None

    Claude(project, in_process("--environment", "acme/shop")).teach()
    assert Claude(tmp_path, in_process("--environment=acme/shop")).prompt()


@pytest.mark.parametrize(
    ("pointer", "shares"),
    [
        ("{project}/.git/worktrees/fix", True),
        ("../my shop/.git/worktrees/fix", True),
        ("../my shop/.git/modules/fix", False),
        ("../my shop/.git/worktrees/other/modules/fix", False),
    ],
)
def test_a_worktree_has_its_repositorys_memory_and_a_submodule_its_own(claude, project, pointer, shares):
    claude.teach()
    checkout = project.parent / "fix"
    checkout.mkdir()
    (checkout / ".git").write_text(f"gitdir: {pointer.format(project=project)}\n")
    assert bool(Claude(checkout, in_process()).prompt()) == shares


def test_a_changed_dependency_gives_a_dead_end_another_try(blocking, project):
    blocking.teach()
    (project / "requirements-dev.txt").write_text("pytest\n")
    blocking.prompt()
    assert blocking.before(WRONG) is None


@pytest.mark.parametrize(
    ("name", "counts"),
    [("uv.lock", True), ("web/package.json", True), ("cart.py", False), ("node_modules/package.json", False)],
)
def test_the_revision_follows_only_dependency_files(project, name, counts):
    (project / name).parent.mkdir(exist_ok=True)
    (project / name).write_text("one")
    before = revision_of(str(project))
    (project / name).write_text("two")
    assert (revision_of(str(project)) != before) == counts


@pytest.mark.parametrize("contents", [False, True])
def test_contents_are_sent_only_on_request(gateway, project, contents):
    claude = Claude(project, in_process(*["--contents"] * contents))
    claude.prompt("Deploy with password=hunter-two")
    edit = {"file_path": "cart.py", "old_string": "PRIVATE old text", "new_string": "PRIVATE new text"}
    claude.fails("", "String not found: PRIVATE old text", tool_name="Edit", tool_input=edit)
    claude.works("", tool_name="Write", tool_input={"file_path": "a", "content": "PRIVATE file"})
    claude.works("cat > a <<EOF\nPRIVATE document\nEOF", tool_response={"stdout": "PRIVATE output"})
    claude.stop(last_assistant_message="PRIVATE message")

    assert gateway.everything().count("PRIVATE") == 7 * contents
    assert "cart.py" in gateway.everything()
    assert "hunter-two" not in gateway.everything()


def test_a_subagents_calls_join_the_prompts_run_even_after_it(claude, project, api):
    claude.prompt()
    claude.works("ls", agent_id="a1")
    assert claude.event("SubagentStop", agent_id="a1") is None
    claude.stop(background_tasks=[{"id": "a2", "status": "running", "agent_type": "Explore"}])
    assert runs_in(api)[0]["status"] == "running"
    earlier = claude.common["prompt_id"]

    claude.prompt("Something else")
    claude.fails(WRONG, agent_id="a2", prompt_id=earlier)
    claude.works("pwd")

    assert [(run["status"], commands_of(run)) for run in runs_in(api)] == [
        ("unknown", ["ls", WRONG]),
        ("running", ["pwd"]),
    ]
    assert "unitrun" in Claude(project, in_process()).prompt()["additionalContext"]


def test_a_repeated_call_is_one_step_and_an_interrupted_one_is_unknown(claude, steps_of):
    claude.prompt()
    for _ in range(2):
        claude.works("ls", tool_use_id="toolu_1")
    claude.fails("sleep 100", "Interrupted", is_interrupt=True)
    claude.fails("ls", "<tool_use_error>Sibling tool call errored</tool_use_error>")
    claude.fails("rm -r build", "No, keep that folder")
    assert [step["unknown"] for step in steps_of(claude.run_id)] == [False, True, True, True]


def test_the_end_of_a_session_finishes_an_interrupted_turn(claude, api):
    claude.prompt()
    assert claude.event("SessionEnd", reason="other") is None
    assert runs_in(api)[0]["status"] == "unknown"
    claude.stop()
    assert status()["hooks"]["trouble"] is None


@pytest.mark.parametrize("fault", [None, "bad gateway"])
def test_parallel_processes_make_one_run_even_if_they_missed_its_prompt(gateway, project, api, fault):
    def process(_name, payload):
        return subprocess.run(["hark", "hook", "claude-code"], input=payload, capture_output=True).stdout

    claude = Claude(project, process)
    claude.common["prompt_id"] = "never submitted"
    commands = [f"ls {number}" for number in range(6)]
    gateway.fault = fault
    with ThreadPoolExecutor(6) as pool:
        said = [answer for answer in pool.map(claude.works, commands) if answer]
    assert len(said) <= 1, "it is asked once what it found"
    gateway.fault = None
    claude.stop()

    [run] = runs_in(api)
    assert (run["status"], sorted(commands_of(run))) == ("unknown", commands)


def test_importing_the_transcript_adds_only_what_the_hooks_missed(claude, project, api):
    claude.prompt()
    claude.fails(WRONG, tool_use_id="toolu_0")
    claude.stop()
    messages = [("user", "Make the cart's tests pass")]
    for number, command in enumerate((WRONG, RIGHT)):
        call = {"type": "tool_use", "id": f"toolu_{number}", "name": "Bash", "input": {"command": command}}
        result = {
            "type": "tool_result",
            "tool_use_id": call["id"],
            "is_error": not number,
            "content": NOT_FOUND,
        }
        messages += [("assistant", [call]), ("user", [result])]
    line = {
        "sessionId": claude.common["session_id"],
        "promptId": claude.common["prompt_id"],
        "cwd": str(project),
    }
    lines = [line | {"type": role, "message": {"role": role, "content": said}} for role, said in messages]
    (project / "session.jsonl").write_text("\n".join(map(json.dumps, lines)))

    counts = json.loads(CliRunner().invoke(cli, ["import", "session.jsonl", "--json"]).stdout)

    assert counts["steps"] == 1
    assert [commands_of(run) for run in runs_in(api)] == [[WRONG, RIGHT]]


@pytest.mark.parametrize("fault", FAULTS)
def test_hooks_are_silent_while_hark_is_away_and_catch_up_later(blocking, gateway, api, capsys, fault):
    gateway.fault = fault
    said = [blocking.prompt(), blocking.before(WRONG), blocking.fails(WRONG), blocking.works(RIGHT)]
    blocking.stop()
    assert said == [None] * 4
    assert capsys.readouterr().err == ""
    away = status()
    assert (away["spool"]["runs"], away["spool"]["steps"], away["hooks"]["last_recorded_at"]) == (1, 2, None)
    assert away["hooks"]["trouble"]
    assert "2 steps of 1 run waiting" in CliRunner().invoke(cli, ["status"]).stdout

    gateway.fault = None
    while status()["spool"]["requests"]:
        blocking.stop()
    assert status()["hooks"]["last_recorded_at"]
    assert [(run["status"], commands_of(run)) for run in runs_in(api)] == [("unknown", [WRONG, RIGHT])]


def test_after_a_timeout_tool_calls_do_not_wait_and_the_next_stop_tries_again(
    claude, gateway, monkeypatch, clock_at_rest
):
    monkeypatch.setenv("HARK_TIMEOUT_SECONDS", "0.2")
    gateway.fault = "hang"
    assert claude.prompt() is claude.fails(WRONG) is claude.works(RIGHT) is None
    assert len(gateway.received) <= 1
    assert status()["spool"]["requests"] == 3

    monkeypatch.setenv("HARK_TIMEOUT_SECONDS", "60")
    gateway.fault = None
    claude.stop()
    claude.prompt()
    assert RIGHT in claude.fails(WRONG)["additionalContext"]


@pytest.mark.parametrize(
    "payload",
    [b"", b"not JSON", b"[]", b"\xff", b"{}", b'{"hook_event_name": 7}', b"[" * 100_000],
    ids=range(7),
)
def test_input_that_makes_no_sense_is_met_with_silence(gateway, payload, capsys):
    assert in_process()("", payload) == capsys.readouterr().err == ""
    assert gateway.received == []


def test_odd_fields_are_recorded_within_the_limits(claude, api):
    claude.common["session_id"] = "../../escape"
    claude.prompt("x" * 100_000)
    claude.fails("echo \ud800\x00", "y" * 3_000_000, duration_ms=float("nan"), tool_use_id="t" * 500)
    claude.works("", tool_input="text", tool_name=None)
    assert len(runs_in(api)[0]["steps"]) == 2
    assert status()["hooks"]["trouble"] is None


def test_an_unknown_option_shows_in_the_status_and_blocks_nothing(gateway, project):
    assert Claude(project, in_process("--blok")).prompt() is None
    assert "--blok" in status()["hooks"]["trouble"]


def test_a_hook_imports_nothing_slow(gateway, project):
    code = (
        "import json, http.client, sys; before = set(sys.modules);"
        "from hark.client.hooks import main; main([]); print(*set(sys.modules) - before)"
    )
    event = json.dumps({"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "error": NOT_FOUND})
    loaded = subprocess.check_output([sys.executable, "-c", code], input=event, text=True)
    assert len(gateway.received) == 2
    slow = {
        "typing",
        "dataclasses",
        "pathlib",
        "logging",
        "click",
        "subprocess",
        "uuid",
        "inspect",
        "asyncio",
    }
    assert slow.isdisjoint(loaded.split())


def test_a_call_that_hark_denied_is_not_imported_as_evidence(blocking, project):
    blocking.teach(3)
    blocking.prompt()
    reason = blocking.before(WRONG)["permissionDecisionReason"]
    call = {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": WRONG}}
    result = {"type": "tool_result", "tool_use_id": "toolu_1", "is_error": True, "content": reason}
    messages = [("user", "Test it"), ("assistant", [call]), ("user", [result])]
    lines = [{"sessionId": "s", "type": role, "message": {"content": said}} for role, said in messages]
    (project / "session.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert json.loads(CliRunner().invoke(cli, ["import", "session.jsonl", "--json"]).stdout)["steps"] == 0
