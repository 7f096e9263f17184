import pytest

from hark.formats.printed_errors import own_error, printed_error, went_to_background
from hark.formats.terms import terms_of, terms_seen

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\n'


@pytest.mark.parametrize(
    ("before", "line", "after"),
    [
        ("a.py\nb.py\n", "bash: line 1: pytest: command not found", "\n"),
        (TRACEBACK + "KeyError: 'x'\n" + TRACEBACK, "ModuleNotFoundError: No module named 'yaml'", ""),
        ("", "/usr/bin/python3: No module named pytest", ""),
        ("total 0\n", "ls: cannot access 'docs': No such file or directory", ""),
        ("", "fatal: not a git repository (or any of the parent directories): .git", ""),
        ("", 'ERROR:  relation "users" does not exist', "\nLINE 1: select"),
        ("", "Parse error near line 1: no such column: total", ""),
        ("", "error: unrecognized subcommand 'bun'", "\n\nUsage: x"),
        ("", "curl: (7) Failed to connect to localhost port 80", ""),
        ("", "make: *** No rule to make target 'test'.  Stop.", ""),
        ("ok  \tshop/a\t0.2s\n", "--- FAIL: TestCart (0.01s)", "\nok  \tshop/b\t0.1s"),
        ("..F\n", "==== 1 failed, 2 passed in 0.1s ====", ""),
        ("", "src/a.ts(3,1): error TS2304: Cannot find name 'x'.", ""),
        ('{"items": []}\n', '{"error": "missing header X-Tenant"}', ""),
        ('{"items": []}', '{"detail": "Not Found"}', ""),
        ("", '{"ok": false, "why": "closed"}', ""),
        ("", "HTTP/1.1 404 Not Found", "\nContent-Length: 0"),
    ],
)
def test_the_error_is_found_in_output_and_again_by_itself(before, line, after):
    assert printed_error(before + line + after) == line
    assert printed_error(line) == line


def test_a_status_line_and_its_body_come_as_one_line():
    found = printed_error('HTTP/1.1 400 Bad Request\nServer: x\n\n{\n  "why": "limit is at most 50"\n}')
    assert found == 'HTTP/1.1 400 Bad Request: {"why": "limit is at most 50"}'
    assert printed_error(found) == found


@pytest.mark.parametrize(
    "output",
    [
        "",
        "Error: connection lost\n12 passed in 0.3s",
        "=== RUN   TestRemove_PermissionDenied\nPASS",
        "src/a.py:12:    raise ValueError('no such file')",
        "5d3bc1a Fix error when a file is not found",
        '+\treturn errors.New("fatal: x")',
        '{"id": 7, "status": "failed", "error": "out of memory"}',
        '{"error": null, "items": [1]}',
        "warning: unknown option, ignored",
        " 0 fail\n 12 pass",
        "HTTP/1.1 200 OK\n\n{}",
    ],
)
def test_output_that_only_mentions_an_error_has_none(output):
    assert printed_error(output) is None


def test_what_a_call_shows_of_a_file_is_not_its_own_error():
    log = "ERROR: disk is full\nstarted\nstopped\nstarted"
    assert own_error({"command": "cat app.log | grep 'a;b' | tail"}, log) is None
    assert own_error({"file_path": "app.log"}, log) is None
    assert own_error({"command": "./serve | tail"}, log) == "ERROR: disk is full"
    missing = "cat: b: No such file or directory"
    assert own_error({"command": "cat app.log; cat b"}, f"{log}\n{missing}") == missing


def test_a_call_that_went_to_the_background_says_so_and_no_more():
    line = printed_error("Command running in background with ID: b4. Output is being written to: /tmp/x")
    assert line == "Command running in background"
    assert went_to_background(line)


def test_terms_are_the_names_paths_and_figures():
    text = "Run `make check` in ./web/app, e.g. with X-Tenant set; status 30 means paid_late (see <id>)."
    assert terms_of(text) == ["make", "check", "web/app", "x-tenant", "30", "paid_late"]
    assert terms_seen(text, ["status 300", "X-TENANT: a", "/repo/web/app/x"]) == ["web/app", "x-tenant"]
