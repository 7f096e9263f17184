"""Errors of no known form, behind a pipe."""

import pytest

from hark.formats.printed_errors import likely_error, line_to_send, own_error

PIPED = {"command": "cd app && tool sync 2>&1 | tail -20"}


@pytest.mark.parametrize(
    ("before", "line", "after"),
    [
        ("turbo 2.1.3\n\n  ", "x No package found with name 'kiosk' in workspace", ""),
        ("", 'No projects matched the filters in "/repo"', "\n"),
        ("Reading package lists...\n", "E: Unable to locate package libpq", ""),
        ("╷\n", "│ Error: Module not installed", "\n│\n│   on main.tf line 12:\n╵"),
        ("[10:41:02] reading workspace\n", "[10:41:02] session expired 3 days ago", "\n[10:41:02] bye"),
        ("✔ Resolve branch\n", "✖ Reserve name", "\n◼ Deploy"),
        ("", "Unknown encoder 'libx265'", "\nError selecting an encoder"),
        ("", "Cannot find the build", "\n0% tests passed, 1 tests failed out of 1"),
        ('{"level":"info","msg":"up"}\n', '{"level":"fatal","msg":"SEARCH_URL is empty"}', ""),
    ],
)
def test_the_complaint_is_found_and_again_by_itself(before, line, after):
    assert line_to_send(PIPED, before + line + after) == line
    assert line_to_send(PIPED, line) == line


@pytest.mark.parametrize(
    "output",
    [
        "config not found, using defaults",
        "WARNING: could not read the cache",
        "Could not reach the mirror\nDone in 3s",
        "Cannot connect to the queue\n 12 pass\n 0 fail",
        "No issues found!",
        "1 chart(s) linted, 0 chart(s) failed",
        "Missing translations: 0",
        "NAME    STATUS    AGE\nsync    ERROR     2d",
        '[{"id": 4, "body": "cannot log in"}]',
        'raise Refusal("cannot do that");',
        "Cannot say\n" + "row\n" * 12,
    ],
)
def test_what_is_no_complaint(output):
    assert line_to_send(PIPED, output) == ""


@pytest.mark.parametrize(
    "command",
    [
        "tool sync",
        "cat notes.txt | tail",
        "tool sync | tail; git log -1",
        "tool --help | head",
        "python - <<EOF | tail\nprint(1)\nEOF",
        "tool sync || echo 'Cannot find the index'",
    ],
)
def test_nothing_is_read_where_the_status_is_known_or_the_words_may_be_anothers(command):
    assert likely_error({"command": command}, "Cannot find the index") is None
    assert likely_error(PIPED, "Cannot find the index")


@pytest.mark.parametrize(
    ("written", "output", "line"),
    [
        (r"\n%{http_code}", '{"why": "no tenant"}\n400', 'HTTP 400: {"why": "no tenant"}'),
        ("%{http_code}", '{"why": "no tenant"}400', 'HTTP 400: {"why": "no tenant"}'),
        (r"\nstatus=%{http_code}", "name a tenant\nstatus=422", "HTTP 422: name a tenant"),
        ("%{http_code} %{time_total}", "503 0.004", "HTTP 503"),
        (r"\n%{http_code}", '{"count": 404}\n200', None),
        (" %{http_code}", "there are 404 200", None),
    ],
)
def test_the_status_that_curl_writes_out_counts(written, output, line):
    arguments = {"command": f"curl -s -w '{written}' localhost:81/a"}
    assert own_error(arguments, output) == line
    assert own_error(arguments, line or "") == line


def test_a_plain_body_stays_with_its_status_line():
    arguments = {"command": "curl -si localhost:81/a"}
    found = own_error(arguments, "HTTP/1.1 400 Bad Request\r\nServer: x\r\n\r\nname a tenant\n")
    assert found == own_error(arguments, found) == "HTTP/1.1 400 Bad Request: name a tenant"
