"""Work that the hooks recorded counts once when its transcript is imported."""

import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from click.testing import CliRunner

from hark.cli.group import cli
from tests.importers.samples import tool_result, tool_use, write_lines
from tests.sdk.claude import NOT_FOUND, RIGHT, WRONG, Claude, in_process

NOTHING = {"runs": 0, "steps": 0, "failures": 0}


class Session:
    """Writes the transcript of the events that it sends."""

    def __init__(self, project, *options, hooks_have_ids=False, lines_have_ids=False, days_ago=0):
        self.claude = Claude(project, in_process(*options), hooks_have_ids)
        self.path, self.lines = project / f"{uuid4()}.jsonl", []
        self.lines_have_ids, self.age = lines_have_ids, timedelta(days=days_ago)

    def prompt(self, text="Make the cart's tests pass"):
        self.claude.prompt(text)
        prompt_id = self.claude.common.get("prompt_id", str(uuid4()))
        self.write("user", text, **{"promptId": prompt_id} if self.lines_have_ids else {})

    def call(self, command, *, hooked=True, call_id=None):
        call_id, failed = call_id or f"toolu_{uuid4().hex}", command == WRONG
        if hooked:
            (self.claude.fails if failed else self.claude.works)(command, tool_use_id=call_id)
        self.write("assistant", [tool_use(call_id, "Bash", {"command": command})])
        self.write("user", [tool_result(call_id, NOT_FOUND if failed else "", is_error=failed)])

    def turn(self):
        """The hooks miss the second call."""
        self.prompt()
        self.call(WRONG)
        self.call(RIGHT, hooked=False)
        self.claude.stop()
        return self

    def write(self, kind, content, **fields):
        where = {"sessionId": self.claude.common["session_id"], "cwd": self.claude.common["cwd"]}
        when = {"uuid": str(uuid4()), "timestamp": (datetime.now(UTC) - self.age).isoformat()}
        self.lines.append({"type": kind, "message": {"content": content}, **where, **when, **fields})

    def imported(self, *options):
        arguments = ["import", str(write_lines(self.path, self.lines)), "--json", *options]
        return json.loads(CliRunner().invoke(cli, arguments, catch_exceptions=False).stdout)


@pytest.fixture
def commands(gateway, api, steps_of):
    """Of each run, oldest first."""
    return lambda: [
        [step["arguments"]["command"] for step in steps_of(run["id"])]
        for run in reversed(api.get("/v1/runs")["items"])
    ]


@pytest.mark.parametrize("lines_have_ids", [True, False])
@pytest.mark.parametrize("hooks_have_ids", [True, False])
def test_a_transcript_adds_only_what_the_hooks_missed(project, commands, api, hooks_have_ids, lines_have_ids):
    session = Session(project, hooks_have_ids=hooks_have_ids, lines_have_ids=lines_have_ids).turn().turn()
    session.prompt("Thanks")
    session.write("assistant", "You are welcome.")
    session.claude.stop()

    assert session.imported() == NOTHING | {"steps": 2}
    assert session.imported() == NOTHING
    assert commands() == [[WRONG, RIGHT], [WRONG, RIGHT], []]
    assert {lesson["supporting_runs"] for lesson in api.get("/v1/lessons")["items"]} == {2}


def test_calls_that_the_hooks_gave_to_two_runs_stay_where_they_are(project, commands):
    session = Session(project).turn()
    session.claude.prompt("Typed while a subagent was at work")
    session.call("ls")

    assert session.imported() == NOTHING | {"steps": 1}
    assert commands() == [[WRONG, RIGHT], ["ls"]]


def test_a_subagents_file_without_a_prompt_id_joins_the_hooks_run(project, commands):
    session = Session(project).turn()
    session.lines = []
    session.write("user", "Explore the tests", isSidechain=True)
    session.call("ls")
    session.call("pwd", hooked=False)

    assert session.imported() == NOTHING | {"steps": 1}
    assert commands() == [[WRONG, "ls", "pwd"]]


@pytest.mark.parametrize("options", [(), ("--environment", "acme/shop")])
def test_a_teams_environment_is_completed_where_it_is(project, commands, options):
    assert Session(project, "--environment", "acme/shop").turn().imported(*options)["runs"] == 0
    assert commands() == [[WRONG, RIGHT]]


def test_another_environment_gets_a_whole_copy(project, commands):
    session = Session(project).turn()

    assert session.imported("--environment", "eu") == {"runs": 1, "steps": 2, "failures": 1}
    assert session.imported("--environment", "eu") == NOTHING


@pytest.mark.parametrize("with_ids", [True, False])
def test_what_waits_in_the_spool_counts_once(project, gateway, commands, with_ids):
    gateway.fault = "bad gateway"
    session = Session(project, hooks_have_ids=with_ids, lines_have_ids=with_ids, days_ago=6).turn()
    gateway.fault = None

    assert session.imported() == NOTHING | {"steps": 1}
    session.claude.stop()
    assert commands() == [[WRONG, RIGHT]]


def test_an_invalidated_run_is_not_revived_by_its_transcript(project, commands, api):
    session = Session(project).turn()
    [experience] = api.get("/v1/experiences")["items"]
    api.post(f"/v1/experiences/{experience['id']}/invalidate", {"reason": "A broken checkout"})

    assert session.imported() == NOTHING
    assert api.get("/v1/lessons", state="active")["items"] == []


def test_a_resumed_session_that_repeats_its_lines_adds_only_new_calls(project, commands):
    session = Session(project, lines_have_ids=True)
    session.write("user", "Look", promptId="prompt-1")
    session.call("ls", hooked=False)
    session.imported()
    session.call("pwd", hooked=False)
    session.lines = [line | {"sessionId": "resumed"} for line in session.lines]

    assert session.imported() == NOTHING | {"steps": 1}
    assert commands() == [["ls", "pwd"]]


def test_numbered_calls_do_not_make_two_sessions_one(project, commands):
    for command in ("ls", "pwd"):
        session = Session(project)
        session.write("user", "Look")
        session.call(command, hooked=False, call_id="functions.Bash:0")
        session.imported()

    assert commands() == [["ls"], ["pwd"]]


@pytest.mark.parametrize("by_hooks", [True, False])
@pytest.mark.parametrize(
    ("prompt", "task"),
    [
        (
            "<ide_opened_file>a.py</ide_opened_file>\n<ide_selection>PRIVATE\n</ide_selection>\nFix it",
            "Fix it",
        ),
        ("Fix it\n<system-reminder>PRIVATE</system-reminder>", "Fix it"),
        ("<task-notification><summary>Done</summary><result>PRIVATE</result></task-notification>", "Done"),
        ("<task-notification><result><summary>PRIVATE</summary></result>", "A background task has ended."),
        ("Why is <ide_selection> in my <b>log</b>?", "Why is <ide_selection> in my <b>log</b>?"),
    ],
)
def test_what_claude_code_puts_into_a_prompt_is_not_sent(project, gateway, api, by_hooks, prompt, task):
    session = Session(project)
    if by_hooks:
        session.prompt(prompt)
    else:
        session.write("user", prompt)
        session.call("ls", hooked=False)
        session.imported()

    assert [run["task"] for run in api.get("/v1/runs")["items"]] == [task]
    assert "PRIVATE" not in gateway.everything()
