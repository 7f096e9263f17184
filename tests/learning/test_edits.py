"""A cure is made in the new call, or not offered."""

import pytest

from hark.domain.lessons import Claim
from hark.domain.runs import Call, Result
from hark.learning import edits, read_failure
from tests.learning.telling import call, fails, sh, sql


def applied(failed, worked, now, error="error: it broke"):
    failed, worked, now = (sh(each) if isinstance(each, str) else each for each in (failed, worked, now))
    earlier, failure = (read_failure(each, Result(False, error)) for each in (failed, now))
    return edits.apply(failed, earlier, [worked], now, failure)


@pytest.mark.parametrize(
    ("failed", "worked", "now", "advised"),
    [
        ("npm install -D vitest", "pnpm add -D vitest", "npm install lodash", "pnpm add lodash"),
        ("npm install zod", "pnpm add zod", "npm view zod", None),
        ("pytest a.py", "uv run pytest a.py", "CI=1 pytest b.py | tail", "CI=1 uv run pytest b.py | tail"),
        ("npm test", "NODE_ENV=test npm test", "npm start", "NODE_ENV=test npm start"),
        ("make x", "cd api && make x", "make y && git status", "(cd api && make y) && git status"),
        ("make x", "cd api && make x", "cd web && make y", None),
        ("grep -oP a f", "grep -oE a f", "grep -rnP b g", "grep -rnE b g"),
        ("git diff a", "git diff a --stat", "git diff b -- src", "git diff b --stat -- src"),
        ("tool get a", "tool get a --json", "tool get b --json", None),
        ("gcc cart.c", "gcc cart.c -o cart", "gcc tax.c", "gcc tax.c -o tax"),
        ("gcc cart.c user.c", "gcc cart.c user.c -o user", "gcc tax.c", None),
        ("gh pr edit 11 -t x", "gh api pulls/11 -t x", "gh pr edit 19 -t y", "gh api pulls/19 -t y"),
        (
            "curl http://a.t/x",
            "curl 'http://a.t/x?v=2'",
            "curl http://a.t/y?n=1",
            "curl 'http://a.t/y?n=1&v=2'",
        ),
        ("tool --rows 500", "tool --rows 100", "tool --rows 20", None),
    ],
)
def test_a_script(failed, worked, now, advised):
    assert applied(failed, worked, now) == ((sh(advised),) if advised else ())


def test_each_use_of_a_missing_program_is_changed():
    found = applied("python a.py", "python3 a.py", "python b.py && python c.py", "python: command not found")
    assert found == (sh("python3 b.py && python3 c.py"),)


def test_a_statement_is_not_given_a_second_schema():
    failed, worked = sql("SELECT 1 FROM a"), sql("SELECT 1 FROM sales.a")
    assert applied(failed, worked, sql("SELECT n FROM b WHERE n > 1")) == (
        sql("SELECT n FROM sales.b WHERE n > 1"),
    )
    assert applied(failed, worked, sql("SELECT 1 FROM hr.b")) == ()


def test_arguments_keep_this_calls_values_in_the_new_types():
    found = applied(
        call("get", id="12", tags="a,b"),
        call("get", id=12, tags=["a", "b"]),
        call("get", id="7", tags="c", n=1),
    )
    assert found == (call("get", id=7, tags=["c"], n=1),)


def test_shell_tools_teach_one_another_and_are_answered_in_their_own_form(story):
    missing = "bash: pytest: command not found"
    story.run(
        fails(call("Bash", command="pytest a.py"), missing),
        call("Bash", command="uv run pytest a.py"),
        times=2,
    )
    asked = call("shell", command=["bash", "-lc", "pytest b.py"], workdir=".")
    advised = call("shell", command=["bash", "-lc", "uv run pytest b.py"], workdir=".")
    assert list(story.warning(asked).instead) == [advised]


def test_one_runs_own_value_is_not_passed_on(story):
    failed = fails(sh("git push"), "fatal: The current branch has no upstream branch.")
    for branch in ("fix-cart", "fix-tax"):
        story.run(failed, sh(f"git push -u origin {branch}"))
    assert story.recovery(failed) is None


def view(number, options=""):
    return sh(f"gh issue view {number}{options}")


def teach_json(story, *numbers):
    for number in numbers:
        story.run(
            fails(view(number), "GraphQL: boards are retired", exit_code=1), view(number, " --json title")
        )


def test_a_wide_warning_outlasts_runs_that_follow_it_and_ends_when_a_call_works_without(story):
    teach_json(story, 11)
    assert not story.warning(view(20))
    teach_json(story, 12)
    story.run(view(13, " --json body"), sh("gh issue list"), times=3)
    warning = story.warning(view(20))
    assert list(warning.instead) == [view(20, " --json title")]
    assert "unless you add `--json title`" in warning.reason
    story.run(view(14))
    assert not story.warning(view(20))


def test_a_passing_fault_that_one_repair_keeps_curing_is_warned_of_and_never_blocked(story):
    start = sh("docker compose up -d db")
    for name in "abc":
        tests = sh(f"pytest tests/test_{name}.py")
        story.run(fails(tests, "OperationalError: Connection refused", exit_code=1), start, tests)
    tests = sh("pytest tests/test_d.py")
    warning = story.warning(tests)
    assert (list(warning.instead), warning.may_block) == ([start, tests], False)
    assert not story.warning(tests, after=[start])
    assert not story.warning(sh("docker compose up -d db && pytest tests/test_d.py"))


def test_a_failure_in_one_folder_says_nothing_of_another(story):
    def npm_test(cwd):
        return Call("Bash", {"command": "npm test"}, cwd)

    story.run(fails(npm_test("."), 'npm error Missing script: "test"'), npm_test("web"), times=3)
    assert story.warning(npm_test(".")).instead[0].arguments == {"command": "cd web && npm test"}
    assert not story.warning(npm_test("web"))


def test_a_claim_stored_before_rules_had_names_still_parses():
    stored = {
        "kind": "dead_end",
        "call": {"tool": "bash", "arguments": {"command": "pytest"}},
        "failure": {"kind": "missing", "fingerprint": "pytest: command not found", "subject": "pytest"},
        "pattern": "bash calls that run pytest",
        "sure": True,
        "calls": [],
        "silenced_by": [],
        "recovery_keys": [],
        "calls_lost": 1,
        "detail": {"reach": "subject"},
    }
    claim = Claim.from_json(stored)
    assert (claim.rule, claim.failure.cause, claim.sure) == ("", "unknown", True)


def test_looking_a_value_up_at_another_endpoint_is_no_cure(story):
    def get(path, options=""):
        return sh(f"curl -s{options} http://localhost:81/api/{path}")

    def refused(queue):
        return fails(get(f"cases?queue={queue}"), '{"error": "the X-Desk header is required"}')

    story.run(refused("a"), get("me"), times=2)
    assert story.recovery(refused("b")) is None
    story.run(refused("a"), get("me"), get("cases?queue=a", " -H 'X-Desk: north'"))
    assert story.recovery(refused("b")) == [get("cases?queue=b", " -H 'X-Desk: north'")]


def test_the_form_of_a_date_is_learned_without_the_date(story):
    for day in ("2025-06-06", "2025-07-14"):
        worked = call("usage", period=f"{day.replace('-', '')}/P1D")
        story.run(fails(call("usage", period=day), "Error: invalid period"), worked)
    warning = story.warning(call("usage", period="2025-09-30"))
    assert list(warning.instead) == [call("usage", period="20250930/P1D")]
    assert "use `NNNNNNNN/P1D` in place of `NNNN-NN-NN`" in warning.reason


def test_a_warnings_words_hold_no_earlier_tasks_operand(story):
    for name in ("cart", "tax"):
        story.run(
            fails(sh(f"python3 app/{name}.py"), "ImportError: relative import"), sh(f"python3 -m app.{name}")
        )
    reason = story.warning(sh("python3 app/user.py")).reason
    assert "use `-m <name>.<name>` in place of `<name>/<name>.py`" in reason
