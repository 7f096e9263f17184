"""What a step, and each command in it, really did."""

import pytest

from hark.domain.runs import Call, Result
from hark.learning import read_call, read_step
from hark.learning.calls import Activity, HttpCall, PlainCall, ShellCall, SqlCall
from tests.learning.telling import call, sh, sql


@pytest.mark.parametrize(
    ("script", "output", "statuses"),
    [
        ("pytest -q 2>&1 | tail -5", "bash: pytest: command not found", "failed unknown"),
        ("cd web && npm test; ls", 'npm error Missing script: "test"', "worked failed unknown"),
        ("ls; cat a.txt; wc -l b.txt", "cat: a.txt: No such file or directory", "unknown failed unknown"),
        ("curl -s localhost:81/a | jq .", '{"error": "X-Site is required"}', "failed unknown"),
        (
            "make && psql -c 'SELECT a FROM t' | head",
            'ERROR:  relation "t" does not exist',
            "worked failed unknown",
        ),
        ("curl -s localhost:81/a", "404 page not found", "failed"),
        ("curl -s localhost:81/a", "<html>\n<head><title>403 Forbidden</title></head>", "failed"),
        ("curl -s localhost:81/a", "404 not found in the last hour", "worked"),
        ("./mvnw test 2>&1 | tail", "[INFO] BUILD FAILURE", "failed unknown"),
        ("grep -r Error src | head", "ValueError: no", "worked worked"),
        ("cat ci.log", "bash: pg_dump: command not found", "worked"),
        ("docker logs web | tail", "Error: connection refused", "worked worked"),
        ("make 2>/dev/null; ls", "", "unknown worked"),
        ("make || echo no", "", "unknown unknown"),
        ("if [ -d a ]; then make; fi; for f in a b; do wc $f; done", "", "unknown worked"),
    ],
)
def test_an_error_is_laid_on_the_command_that_printed_it(script, output, statuses):
    step = read_step(sh(script), Result(True, output))
    assert " ".join(step.statuses) == statuses
    assert step.status == ("failed" if "failed" in statuses else "worked")


@pytest.mark.parametrize(
    ("made", "result"),
    [
        (sh("npm start", run_in_background=True), Result(True)),
        (sh("npm start &"), Result(True)),
        (sh("npm test"), Result(True, "Command running in background with ID: b1")),
        (sh("npm test"), Result(False, "<tool_use_error>Sibling tool call errored</tool_use_error>")),
        (sh("npm test"), Result(False, "The user doesn't want to proceed with this tool use.")),
        (sh("npm test"), Result(True, unknown=True)),
        (sh("npm test"), Result(False, "bash: npm: command not found", unknown=True)),
    ],
    ids=str,
)
def test_what_is_no_evidence_either_way(made, result):
    step = read_step(made, result)
    assert (step.status, set(step.statuses)) == ("unknown", {"unknown"})


def test_a_file_that_a_tool_shows_is_only_quoted():
    assert read_step(call("read", path="ci.log"), Result(True, "ERROR network down")).status == "worked"
    assert read_step(call("get_order", id="7"), Result(True, '{"error": "no such order"}')).status == "failed"


@pytest.mark.parametrize(
    ("made", "sort", "activity"),
    [
        (call("exec_command", cmd="git log | head"), ShellCall, Activity.LOOKS),
        (call("shell", command=["bash", "-lc", "cd web && npm run test:unit"]), ShellCall, Activity.BUILDS),
        (call("PowerShell", command='$env:A="b"; Set-Content a.txt x'), ShellCall, Activity.WRITES),
        (sh("curl -s -d a=1 localhost:81/a"), ShellCall, Activity.WRITES),
        (sql("SELECT 1 FROM t"), SqlCall, Activity.LOOKS),
        (call("request", method="DELETE", url="https://a.test/b"), HttpCall, Activity.WRITES),
        (call("get_order", id="7"), PlainCall, Activity.LOOKS),
    ],
    ids=str,
)
def test_a_call_is_read_once_as_one_sort(made, sort, activity):
    reading = read_call(made)
    assert (type(reading), reading.activity) == (sort, activity)
    assert read_call(Call(made.tool, dict(made.arguments))) is reading


def test_a_command_keeps_its_text_folder_and_variables():
    script = "export A=1; cd api && B=2 python - <<'E' 2>&1 | tail\nprint('é')\nE"
    python = read_call(Call("Bash", {"command": script}, "web")).commands[2]
    assert python.source == "B=2 python - <<'E' 2>&1\nprint('é')\nE"
    assert (python.joined_by, python.directory, python.variables) == ("&&", "web/api", ("A=1", "B=2"))
