"""lock-contention on a live Postgres, and ci-triage on real repositories with real runners."""

import json
import os
import re
import shutil
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from hark.hosted.workflows.modules import load_function
from hark.settings import bundled
from tests.workflows.authoring import caller, data

LOCKS = {"workflow": "lock-contention", "task": "Why do updates hang?"}
TRIAGE = {"workflow": "ci-triage", "task": "Why is the build red?"}


@pytest.fixture
def contended(postgres):
    """The example's stage: the watcher's URL, and the superuser on the same database."""
    stage = load_function(bundled("workflows") / "lock-contention", "", "stage.py:forgotten_transaction")
    with contextmanager(stage)(postgres.superuser_url) as url:
        name = conninfo_to_dict(url)["dbname"]
        with psycopg.connect(postgres.superuser_url, dbname=name, autocommit=True) as admin:
            yield url, admin


def pids(admin):
    return dict(
        admin.execute("SELECT application_name, pid FROM pg_stat_activity WHERE datname = current_database()")
    )


def test_the_head_of_the_queue_is_found_and_a_warm_run_is_spared_the_missing_extension(
    investigate, contended
):
    url, admin = contended
    session = pids(admin)

    cold, warm = investigate(**LOCKS, target=url), investigate(**LOCKS, target=url)

    assert (cold.tool_calls, cold.error_codes) == (4, ["42P01"])
    assert (warm.calls, warm.withheld) == (
        ["list_waits", "list_blockers", "blocker_commands"],
        ["blocker_statements"],
    )
    for run in (cold, warm):
        subject = {"pid": session["billing"], "application": "billing", "tables": ["accounts"]}
        assert [(each["kind"], each["subject"]) for each in run.findings] == [
            ("idle_in_transaction", subject)
        ]
        assert all(str(session[name]) in run.diagnosis for name in ("checkout", "migration"))


def test_the_blocker_s_statement_is_shown_without_its_values(investigate, contended):
    url, admin = contended
    admin.execute("CREATE EXTENSION pg_stat_statements")
    run = investigate(**LOCKS, target=url)
    assert (
        run.failures == 0
        and "after UPDATE accounts SET balance = balance - $1 WHERE id = $2" in run.diagnosis
    )


def test_a_role_that_cannot_see_other_sessions_still_learns_who_blocks(investigate, contended):
    url, admin = contended
    admin.execute(f"REVOKE pg_read_all_stats FROM {conninfo_to_dict(url)['user']}")
    run = investigate(**LOCKS, target=url)
    assert [(each["kind"], each["subject"]["pid"]) for each in run.findings] == [
        ("blocker", pids(admin)["billing"])
    ]
    assert "pg_read_all_stats" in run.diagnosis


def test_a_running_statement_blocks_and_only_a_blocker_can_be_ended(investigate, target_url, contended):
    assert investigate(**LOCKS, target=target_url).findings == []  # The contention is in another database.
    with ExitStack() as stack:
        admin, report, reader = (
            stack.enter_context(closing(psycopg.connect(target_url, autocommit=True))) for _ in range(3)
        )
        admin.execute("CREATE TABLE busy ()")
        waits = (
            "SELECT count(*) FROM pg_stat_activity WHERE pid = %s AND wait_event IN ('PgSleep', 'relation')"
        )
        for session, statement in (
            (report, b"BEGIN; LOCK busy; SELECT pg_sleep(600)"),
            (reader, b"TABLE busy"),
        ):
            session.pgconn.send_query(statement)
            while admin.execute(waits, [session.info.backend_pid]).fetchone() == (0,):
                time.sleep(0.01)

        (finding,) = investigate(**LOCKS, target=target_url).findings
        assert (finding["kind"], finding["subject"]["tables"]) == ("long_statement", ["busy"])
        end = caller(
            investigate.investigations.catalog.open("lock-contention", "postgres", target_url), "end_session"
        )
        assert end.spec.writes and data(end(pid=reader.info.backend_pid))["rows"] == []
        assert data(end(pid=finding["subject"]["pid"]))["rows"][0]["ended"]


def test_an_advisory_lock_gets_advice_that_frees_it(investigate, target_url):
    with (
        closing(psycopg.connect(target_url, autocommit=True)) as holder,
        closing(psycopg.connect(target_url)) as waiter,
    ):
        holder.execute("SELECT pg_advisory_lock(1)")
        waiter.pgconn.send_query(b"SELECT pg_advisory_lock(1)")
        while not holder.execute("SELECT pg_blocking_pids(%s)", [waiter.info.backend_pid]).fetchone()[0]:
            time.sleep(0.02)
        diagnosis = investigate(**LOCKS, target=target_url).diagnosis
        assert "for a lock (advisory): SELECT pg_advisory_lock(?)" in diagnosis
        assert "pg_advisory_xact_lock" in diagnosis
        follow_advice(target_url, diagnosis, waiter)


def follow_advice(url, diagnosis, *waiters):
    """Runs the first statement that is advised, and waits for these sessions to get their answers."""
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(re.search(r"SELECT pg_\w+_backend\(\d+\);", diagnosis)[0])
    for waiter in waiters:
        assert waiter.pgconn.get_result().status == psycopg.pq.ExecStatus.TUPLES_OK


def test_reads_behind_a_waiting_alter_are_freed_by_the_first_advice(investigate, target_url):
    reads = [
        "SELECT * FROM shelf WHERE id = 987654",
        "SELECT * FROM shelf WHERE id = 987655",
        "/* private */ SELECT 'private''s', id AS \"it's\", 'private' FROM shelf -- private",
        r"SELECT id FROM shelf WHERE E'\'private' <> 'private'",
        "SELECT id FROM shelf WHERE $q$private$q$ <> '' /* /* */ private */",
        "SELECT id FROM shelf /* /* */ private */",
    ]
    statements = [
        "SELECT pg_sleep(600) FROM shelf",
        "ALTER TABLE shelf ADD note text DEFAULT 'private'",
        *reads,
    ]
    with ExitStack() as stack:
        admin, *sessions = (
            stack.enter_context(closing(psycopg.connect(target_url, autocommit=True)))
            for _ in range(len(statements) + 1)
        )
        admin.execute("CREATE TABLE shelf AS SELECT 1 AS id")
        report, alter = (session.info.backend_pid for session in sessions[:2])
        stack.callback(admin.execute, f"SELECT pg_terminate_backend({report})")
        waits = "SELECT 1 FROM pg_stat_activity WHERE pid = %s AND wait_event IN ('PgSleep', 'relation')"
        for session, statement in zip(sessions, statements, strict=True):
            session.pgconn.send_query(statement.encode())
            while not admin.execute(waits, [session.info.backend_pid]).fetchone():
                time.sleep(0.01)

        run = investigate(**LOCKS, target=target_url)

        print(run.diagnosis)
        found = [(each["kind"], each["subject"]["pid"]) for each in run.findings]
        assert found == [("queued_table_lock", alter), ("long_statement", report)]
        assert "ALTER TABLE shelf ADD note text DEFAULT ?" in run.diagnosis and "shelf: 6." in run.diagnosis
        assert re.search(rf"\d+, \d+ behind {alter}, .* SELECT \* FROM shelf WHERE id = \?", run.diagnosis)
        assert not re.search("private|98765[45]", str([step["output"] for step in run.view["steps"]]))
        follow_advice(target_url, run.diagnosis, *sessions[2:])


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    root = tmp_path / "repository"

    def make(files):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        return root

    make.root = root
    return make


def test_a_warm_run_goes_straight_to_the_runner_that_works_and_finds_the_new_failure(investigate, repository):
    root = shutil.copytree(bundled("workflows") / "ci-triage/example", repository.root)
    cold = investigate(**TRIAGE, target=root)
    repository({"src/shop/__init__.py": "def total(prices, discount_percent=0):\n    return 180"})
    warm = investigate("The tests broke again after my fix.", workflow="ci-triage", target=root)

    assert (cold.calls[:3], cold.failures) == (["list_files", "pytest", "make_test"], 1)
    assert cold.diagnosis == (
        "test_discount_comes_off_the_total fails under make_test: "
        "AssertionError: 20 != 180 (tests/test_prices.py:10)"
    )
    assert (warm.calls[:2], warm.failures, warm.withheld) == (["list_files", "make_test"], 0, ["pytest"])
    assert [each["subject"] for each in warm.findings] == [{"test": "test_prices_add_up"}]


@pytest.mark.slow
def test_a_runner_is_tried_again_once_the_project_s_configuration_changes(investigate, repository):
    root = shutil.copytree(bundled("workflows") / "ci-triage/example", repository.root)
    investigate(**TRIAGE, target=root)
    repository({"pytest.ini": "[pytest]\npythonpath = src"})
    run = investigate(**TRIAGE, target=root)
    assert run.calls[1] == "pytest" and "fails under pytest: AssertionError: 20 != 180" in run.diagnosis


NODE_TEST = "require('node:test')('adds', () => { throw new Error('no') })"
PACKAGE = json.dumps({"scripts": {"test": "node --test --test-reporter=tap"}})
CRATE = '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"'


@pytest.mark.slow
@pytest.mark.parametrize(
    ("needs", "files", "findings"),
    [
        ("pytest", {"test_a.py": "def test_a(): pass"}, []),
        (
            "pytest",
            {"test_a.py": "class TestA:\n def test_b(self): assert 0"},
            [("failing_test", {"test": "test_b"})],
        ),
        (
            "pytest",
            {"test_a.py": "def test_a(:"},
            [("broken_import", {"error": "SyntaxError: invalid syntax"})],
        ),
        ("make", {"Makefile": "test:\n\t@echo 'test result: odd'; false"}, [("unexplained_failure", {})]),
        (
            "npm",
            {
                "package.json": PACKAGE,
                "a.test.js": NODE_TEST,
                ".npmrc": "update-notifier=false\noffline=true",
            },
            [("failing_test", {"test": "adds"})],
        ),
        (
            "cargo",
            {"Cargo.toml": CRATE, "src/lib.rs": "#[test] fn adds() { panic!() }"},
            [("failing_test", {"test": "adds"})],
        ),
    ],
)
def test_other_repositories(investigate, repository, needs, files, findings):
    if not shutil.which(needs):
        pytest.skip(f"{needs} is not installed")
    run = investigate(**TRIAGE, target=repository(files))
    assert (run.status, [(each["kind"], each["subject"]) for each in run.findings]) == ("succeeded", findings)


def test_a_repository_whose_tests_cannot_be_run_is_a_failed_run(investigate, repository):
    run = investigate(**TRIAGE, target=repository({"Makefile": "all:"}))
    assert run.status == "failed" and "No rule to make target" in run.diagnosis


def test_a_repository_that_no_runner_suits_is_told_which_there_are(investigate, repository):
    run = investigate(**TRIAGE, target=repository({"README.md": ""}))
    assert run.status == "failed" and "pytest, make_test, npm_test" in run.diagnosis


NO_PLUGINS = {"pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload"}
FIXTURE = "import pytest\n@pytest.fixture\ndef db(): raise OSError('no db')\ndef test_a(db): pass"
CASES = "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_a(n): assert n == 3"
SUITE = "const t = require('node:test'); t.describe('cart', () => t.it('adds', () => { throw Error('no') }))"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("needs", "files", "diagnosis"),
    [
        ("pytest", {"test_a.py": FIXTURE}, "test_a fails under pytest: OSError: no db (test_a.py:4)"),
        (
            "pytest",
            {"test_a.py": CASES},
            "2 tests fail alike under pytest, among them test_a[1], test_a[2]: assert 1 == 3 (test_a.py:3)",
        ),
        (
            "pytest",
            {"test_a.py": "x = y"},
            "Code cannot be loaded: NameError: name 'y' is not defined (test_a.py)",
        ),
        (
            "npm",
            {"package.json": PACKAGE, "a.test.js": SUITE, ".npmrc": "update-notifier=false\noffline=true"},
            "adds fails under npm_test: no",
        ),
        (
            "cargo",
            {"Cargo.toml": CRATE, "src/lib.rs": "pub fn a() -> u8 { true }"},
            "Code cannot be loaded: mismatched types (src/lib.rs:1:20)",
        ),
    ],
)
def test_the_diagnosis_says_why_and_where(investigate, repository, needs, files, diagnosis):
    if not shutil.which(needs):
        pytest.skip(f"{needs} is not installed")
    run = investigate(**TRIAGE, target=repository(files | NO_PLUGINS))
    assert (run.status, run.diagnosis) == ("succeeded", diagnosis)


@pytest.mark.slow
def test_a_module_that_no_runner_finds_is_named(investigate, repository):
    run = investigate(**TRIAGE, target=repository({"tests/test_a.py": "import absent", **NO_PLUGINS}))
    assert run.status == "failed" and "No module named 'absent'" in run.diagnosis


@pytest.mark.parametrize("runner", ["pytest", pytest.param("make_test", marks=pytest.mark.slow)])
def test_failures_are_grouped_by_cause_and_a_rare_one_is_not_lost(investigate, repository, runner):
    bodies = [f"raise KeyError('tenant_{n} has no {'very ' * 20}long setting')" for n in range(251)]
    bodies[100:100] = [
        "raise OSError('no disk')",
        "assert 1 == 2, '1 is not 2'",
        "assert 5 == 6, '5 is not 6'",
    ]
    tests = "".join(f"    def test_{n:03}(self): {body}\n" for n, body in enumerate(bodies))
    files = {"test_a.py": f"import unittest\nclass TestA(unittest.TestCase):\n{tests}", **NO_PLUGINS}
    if runner == "make_test":
        files |= {"pytest.ini": "[pytest]\naddopts = --no-such", "Makefile": "test:\n\tpython -m unittest"}

    run = investigate(**TRIAGE, target=repository(files))

    assert [each["subject"] for each in run.findings] == [
        {"test": "test_000", "tests": 251},
        *({"test": f"test_{n}"} for n in (100, 101, 102)),
    ], run.diagnosis
    assert run.diagnosis.startswith(f"251 tests fail alike under {runner}")
