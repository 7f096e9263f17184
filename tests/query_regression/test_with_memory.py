"""The workflow as a hosted run, learning from the runs before it."""

import json
import subprocess
import sys

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from hark.cli.investigate import run_to_end
from hark.hosted.runs.jobs import Job
from tests.query_regression.harness import WORKFLOW

LOOKUP = "SELECT * FROM {t} WHERE {a} = 7"


@pytest.fixture
def hosted(instance, access, target):
    def run(task="Queries on {t} are slow", url=None):
        job = Job(WORKFLOW, "postgres", own_target=True)
        return run_to_end(instance, access, job, target(task), url or target.url)["report"]

    return run


def counts(report):
    return report["tool_calls"], report["failures"], report["withheld"]


def test_the_refusal_is_learned_for_one_role_and_unlearned_at_its_probe(hosted, target, store, access):
    target.table()
    target.workload(LOOKUP)
    target.sql(
        "CREATE ROLE {other} LOGIN PASSWORD 'another-role' IN ROLE pg_read_all_stats, pg_read_all_data"
    )
    other = make_conninfo(target.url, user=target("{other}"), password="another-role")
    assert counts(hosted()) == (4, 1, [])
    assert counts(hosted()) == (3, 0, ["check_settings"])
    elsewhere = hosted(url=other)
    assert (counts(elsewhere), elsewhere["experiences_used"]) == ((4, 1, []), [])

    target.sql("GRANT pg_read_all_settings TO {reader}")
    assert counts(hosted()) == (3, 0, ["check_settings"])
    with psycopg.connect(store.maintenance_url) as clock:
        clock.execute(
            "UPDATE hark.lessons SET next_probe_at = now() - interval '1 hour' WHERE workspace_id = %s",
            [access.workspace_id],
        )
    assert counts(hosted()) == (4, 0, [])
    assert counts(hosted()) == (4, 0, [])
    assert counts(hosted(url=other)) == (4, 1, [])
    assert counts(hosted(url=other)) == (3, 0, ["check_settings"])


def test_a_recalled_run_steers_the_next_and_its_fix_is_seen(hosted, target):
    target.table("invoices", rows=4000)
    target.table("{big}")
    target.workload(
        "SELECT * FROM invoices WHERE {a} = 7", "SELECT pg_sleep(0.05) FROM {big} WHERE {a} = 7 LIMIT 1"
    )
    vague = "The billing page has become very slow since the deploy"
    hosted("The billing page became slow after the deploy; it lists invoices")
    led = hosted(vague)
    assert led["experiences_used"]
    assert led["diagnosis"].startswith(target("Missing index on {s}.invoices ({a})"))
    target.sql("CREATE INDEX ON invoices ({a})")
    assert target("Fixed: what an earlier run found on {s}.invoices") in hosted(vague)["diagnosis"]


def test_enabling_the_extension_works_at_the_next_run(hosted, target):
    target.table()
    target.sql("DROP EXTENSION pg_stat_statements")
    try:
        for _ in range(3):
            report = hosted()
            assert (report["status"], "CREATE EXTENSION" in report["diagnosis"]) == ("failed", True)
    finally:
        target.sql("CREATE EXTENSION pg_stat_statements SCHEMA public")
    target.workload(LOOKUP)
    assert hosted()["diagnosis"].startswith("Missing index")


@pytest.mark.slow
def test_the_command(target):
    target.table()
    target.workload(LOOKUP)
    command = ["investigate", WORKFLOW, target("{t} is slow"), "--target", target.url, "--json"]
    done = subprocess.run([sys.executable, "-m", "hark", *command], capture_output=True, text=True)
    report = json.loads(done.stdout)
    assert (report["status"], report["error_codes"]) == ("succeeded", ["42501"])
    assert target("{s}.{t} ({a})") in report["diagnosis"]
    assert target.password not in done.stdout + done.stderr


@pytest.fixture
def after_an_invalid_index(instance, access, target):
    target.table()
    with pytest.raises(psycopg.errors.UniqueViolation):
        target.sql("CREATE UNIQUE INDEX CONCURRENTLY {i} ON {t} ({a})")
    target.workload(LOOKUP)
    job = Job(WORKFLOW, "postgres", own_target=True)
    run_to_end(instance, access, job, target("Queries on {t} are slow"), target.url)
    target.sql(*[LOOKUP] * 3)
    return run_to_end(instance, access, job, target("Queries on {t} are still slow"), target.url)


def test_a_recalled_run_is_the_baseline(after_an_invalid_index):
    assert "Since an earlier run saw it, 3 calls averaged" in after_an_invalid_index["summary"]


def test_a_recalled_finding_is_briefed_with_its_fix(after_an_invalid_index, target):
    fix = "CREATE INDEX CONCURRENTLY ON {s}.{t} ({a}); DROP INDEX CONCURRENTLY {s}.{i};"
    assert target(fix) in after_an_invalid_index["brief"]
