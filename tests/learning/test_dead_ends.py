from dataclasses import replace

import pytest

from tests.learning.telling import call, fails, sh, sql

WAGES = sql("SELECT name FROM wages")
DENIED = fails(WAGES, "permission denied for table wages")
NO_PYTEST = fails(sh("pytest tests/test_a.py"), "bash: pytest: command not found", exit_code=127)
VAGUE = fails(call("frob", target="alpha", mode="fast"), "the widget exploded")


@pytest.mark.parametrize(
    "event",
    [
        DENIED,
        NO_PYTEST,
        fails(call("read_settings"), 'permission denied to examine "ssl"'),
        fails(call("frob", id=7), "no", error_code="403"),
        fails(call("frob", report="weekly"), 'relation "totals" does not exist'),
        fails(sh("make report"), "pandoc: command not found", exit_code=2),
        fails(sh("cat a.txt | sort"), "cat: a.txt: No such file or directory", exit_code=1),
        fails(sh("if then ( ("), "", exit_code=127),
        fails(sh("rm -r /srv/x"), "rm: cannot remove '/srv/x': Permission denied", exit_code=1),
        fails(sql("SELECT 'unclosed FROM wages"), "no", error_code="42P01"),
        fails(sql("SELECT frob(name) FROM staff"), "function frob(text) does not exist"),
        fails(sql("SHOW ssl"), 'permission denied to examine "ssl"'),
    ],
    ids=lambda event: str(event[0]),
)
def test_one_denied_or_missing_failure_warns_until_the_same_call_works(story, event):
    story.run(event)
    assert story.warning(event[0])
    story.run(event[0])
    assert not story.warning(event[0])


@pytest.mark.parametrize(
    ("event", "covered", "spared"),
    [
        (
            DENIED,
            [sql("select count(*) from staff s join WAGES w on w.id = s.id")],
            [
                sql("SELECT name FROM staff WHERE note = 'from wages'"),
                sql("INSERT INTO wages VALUES (1)"),
                sql("WITH wages AS (SELECT 1) SELECT * FROM wages"),
                sql("SELECT name FROM wages", database="archive"),
            ],
        ),
        (
            fails(sql("SELECT s.pay FROM staff s"), "column s.pay does not exist"),
            [sql("SELECT max(pay) FROM staff")],
            [sql("SELECT name FROM staff"), sql("SELECT pay FROM wages")],
        ),
        (
            NO_PYTEST,
            [sh("cd src && timeout 60 pytest -x")],
            [sh("python -m pytest"), sh("grep pytest setup.cfg"), sh("pip install pytest && pytest")],
        ),
        (
            fails(sh("python -c 'import yaml'"), "ModuleNotFoundError: No module named 'yaml'"),
            [sh("python - <<E\nimport os\nimport yaml\nE")],
            [sh("python -c 'import os'"), sh("venv/bin/python -c 'import yaml'")],
        ),
        (
            fails(call("read", table="wages", limit=5), "permission denied for table wages"),
            [call("read", table="wages", limit=50)],
            [call("read", table="staff", limit=5), call("describe", table="wages")],
        ),
        (
            fails(call("edit", path="a.py", old="x = 1\n", new="y"), "String not found in a.py"),
            [],
            [call("edit", path="a.py", old="x = 2\n", new="y")],
        ),
    ],
    ids=["table", "column", "program", "import", "argument", "text"],
)
def test_a_dead_end_is_as_narrow_as_its_evidence(story, event, covered, spared):
    story.run(event, times=2)
    assert [made for made in (*covered, *spared) if story.warning(made)] == covered


def test_several_denied_targets_do_not_ban_the_tool(story):
    for table in ("a1", "b2", "c3"):
        story.run(fails(call("read", table=table, zone="eu/1"), "forbidden"))
        story.run(fails(sql(f"SELECT first_name FROM {table}"), f'relation "{table}" does not exist'))
    assert not story.warning(call("read", table="d4", zone="eu/1"))
    assert not story.warning(sql("SELECT first_name FROM d4"))


def test_a_vague_failure_needs_two_runs_however_often_one_run_repeats_it(story):
    story.run(*[VAGUE] * 5)
    assert not story.warning(VAGUE[0])
    story.run(VAGUE)
    assert story.warning(VAGUE[0])
    assert not story.warning(call("frob", target="beta", mode="fast"))


@pytest.mark.parametrize(
    "events",
    [
        [fails(WAGES, "canceling statement due to lock timeout")],
        [fails(call("fetch", url="https://example.com"), "not found", error_code="503")],
        [fails(sh("grep -n total report.py"), "", exit_code=1)],
        [fails(sh("pytest"), "E  PermissionError: denied\n=== 1 failed, 3 passed in 0.2s ===", exit_code=1)],
        [fails(sh("npm test"), "Tests: 2 failed, 9 passed, 11 total\nTime: 1 s", exit_code=1)],
        [fails(sh("python try.py"), "ValueError: no", exit_code=1), sh("echo 'x = 1' > try.py")][::-1],
        [DENIED, WAGES],
    ],
    ids=["lock", "503", "empty grep", "red pytest", "red jest", "own script", "worked on a second try"],
)
def test_failures_that_are_no_lesson(story, events):
    story.run(*events, times=3)
    assert not story.warning(next(event[0] for event in events if isinstance(event, tuple)))


def test_what_used_to_work_can_be_learned_and_learned_again(story):
    story.run(WAGES, times=3)
    for _ in range(2):
        story.run(DENIED)
        assert story.warning(WAGES)
        story.run(sql("SELECT count(*) FROM wages"))
        assert not story.warning(WAGES)


def test_what_goes_missing_during_a_run_is_a_lesson_unless_the_run_changed_things(story):
    gone = fails(WAGES, 'relation "wages" does not exist')
    story.run(WAGES, sql("ALTER TABLE wages RENAME TO pay"), gone)
    assert not story.warning(WAGES)
    story.run(WAGES, gone)
    assert story.warning(WAGES)


def test_a_vague_failure_does_not_spread_to_calls_that_merely_share_a_value(story):
    for name in ("a", "b", "c"):
        story.run(fails(call("book", day="2031-05-01", seat=name), "the amount does not add up"))
        story.run(fails(sh(f"pip install {name}"), "error: the build broke", exit_code=1))
    assert not story.warning(call("book", day="2031-05-01", seat="d"))
    assert not story.warning(sh("pip install d"))


def test_a_call_that_keeps_changing_its_mind_takes_more_evidence(story):
    for _ in range(2):
        story.run(DENIED)
        story.run(WAGES)
    story.run(DENIED)
    assert not story.warning(WAGES)
    story.run(DENIED)
    assert story.warning(WAGES)


def test_a_warning_is_silent_once_the_run_has_seen_the_call_work(story):
    story.run(DENIED)
    assert not story.warning(WAGES, after=[sql("SELECT 1 FROM wages")])


@pytest.mark.parametrize(
    ("event", "repair", "other"),
    [
        (NO_PYTEST, sh("pip install pytest"), sh("pip install ruff")),
        (fails(sh("make"), "gcc: command not found"), sh("apt-get install -y gcc"), sh("ls")),
        (fails(call("draw", x=1), "canvas not found"), call("new_canvas", width=5), call("list_tools")),
    ],
    ids=["install", "indirect install", "tool"],
)
def test_a_warning_is_silent_after_the_known_repair(story, event, repair, other):
    story.run(event, repair, event[0])
    assert not story.warning(event[0]), "what one run repaired may have stayed so"
    story.run(event, repair, event[0])
    assert list(story.warning(event[0], after=[other]).instead) == [repair, event[0]]
    assert not story.warning(event[0], after=[repair])


def test_working_after_an_install_is_no_evidence_against_a_missing_program(story):
    story.run(NO_PYTEST)
    story.run(sh("pip install 'pytest>=8'"), NO_PYTEST[0])
    assert story.warning(NO_PYTEST[0])


def test_a_table_that_a_run_created_is_no_longer_missing(story):
    story.run(fails(WAGES, 'relation "wages" does not exist'))
    story.run(sql("CREATE TABLE wages (name text)"), WAGES)
    assert not story.warning(WAGES)


@pytest.mark.parametrize(
    ("later", "stands"),
    [
        (sh("pytest 2>&1 | grep -c passed"), True),
        (sh("pytest 2>/dev/null; ls"), True),
        (sh("pytest || true"), True),
        (sh("pytest &"), True),
        (sh("pytest", run_in_background=True), True),
        (sh("pytest 2>&1 | tail"), False),
    ],
    ids=str,
)
def test_a_success_counts_only_where_an_error_would_have_shown(story, later, stands):
    story.run(NO_PYTEST)
    story.run(later)
    assert bool(story.warning(NO_PYTEST[0])) is stands


def test_the_statement_that_worked_shows_the_other_wrong_names(story):
    story.run(
        fails(sql("SELECT full_name FROM persons"), 'relation "persons" does not exist'),
        sql("SELECT fullname FROM person"),
    )
    assert story.warning(sql("SELECT full_name FROM person"))
    assert not story.warning(sql("SELECT fullname FROM person"))


def test_a_missing_argument_covers_every_call_of_that_shape_after_two_runs(story):
    for path in ("a.txt", "b.txt"):
        assert not story.warning(call("read", path="c.txt"))
        story.run(fails(call("read", path=path), "'ranges' is a required property"))
    assert story.warning(call("read", path="c.txt"))
    assert not story.warning(call("read", path="c.txt", ranges=[1]))


def test_a_service_rule_is_about_the_id_that_it_names(story):
    story.run(fails(call("refund", order_id="A-1001"), "Error: shipped order cannot be refunded"))
    story.run(fails(call("pay", payment_id="voucher_12"), "Error: voucher cannot be used for fees"))
    assert story.warning(call("refund", order_id="A-1001"))
    assert not story.warning(call("refund", order_id="A-1002"))
    assert story.warning(call("pay", payment_id="voucher_99"))
    assert not story.warning(call("pay", payment_id="card_12"))


@pytest.mark.parametrize(("folder", "is_warned"), [("services/api", False), ("docs", True)])
def test_a_folder_is_not_missing_because_the_shell_is_already_in_it(story, folder, is_warned):
    enter = replace(sh("cd services/api && make lint"), cwd=folder)
    story.run(fails(enter, "bash: line 1: cd: services/api: No such file or directory"), times=2)
    assert bool(story.warning(enter)) is is_warned
