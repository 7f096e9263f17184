"""What makes the workflow safe to point at production, and what it says when it cannot work."""

import json
import socket

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st
from psycopg.conninfo import make_conninfo

from hark import HarkError, ToolError
from tests.query_regression.harness import Run, module, workbench

LOOKUP = "SELECT * FROM {t} WHERE {a} = 7"


def test_the_preflight_is_refused_by_the_server_until_it_is_granted(target):
    refused = Run(target.url).call("check_settings")
    assert (refused.ok, refused.error_code, refused.kind) == (False, "42501", "denied")
    target.sql("GRANT pg_read_all_settings TO {reader}")
    settings = Run(target.url).call("check_settings").data["settings"]
    assert {"setting": "shared_preload_libraries", "value": "pg_stat_statements"} in settings


def test_a_session_cannot_write_and_has_timeouts_even_for_a_superuser(target):
    read_only = module("session").read_only
    with read_only(target.admin_url) as session:
        shown = "SELECT current_setting('statement_timeout') AS a, current_setting('lock_timeout') AS b"
        assert session.execute(shown).fetchone() == {"a": "10s", "b": "1s"}
    with pytest.raises(ToolError) as refusal, read_only(target.admin_url) as session:
        session.execute(target("CREATE TABLE {s}.{t} (id int)"))
    assert refusal.value.code == "25006"


def test_a_statement_is_never_run_and_a_table_never_analysed(target):
    target.table(analyze=False)
    target.sql("CREATE SEQUENCE {counter}")
    target.workload(
        "UPDATE {t} SET {a} = nextval('{counter}') WHERE {b} > 'x'", "SELECT 1 FROM {t} WHERE {a} = 7"
    )
    target.sql("SELECT pg_stat_force_next_flush()")
    activity = target(
        "SELECT seq_scan, n_tup_upd, analyze_count FROM pg_stat_user_tables WHERE relname = '{t}'"
    )
    before = target.admin.execute(activity).fetchall()
    run = Run(target.admin_url)
    for statement in run.call("list_statements").data["statements"]:
        assert run.call("explain_statement", statement_id=statement["statement_id"]).ok
    assert run.call("describe_table", table=target("{t}")).data["has_statistics"] is False
    assert target.admin.execute(activity).fetchall() == before


@pytest.mark.slow
def test_a_locked_table_is_a_transient_failure(target):
    target.table()
    target.workload(LOOKUP)
    with target.admin.transaction():
        target.sql("LOCK TABLE {t}")
        run = target.investigate()
    assert (run.observations[2].error_code, run.observations[2].kind) == ("55P03", "transient")
    assert run.found == [target.finding("inconclusive")]


def test_no_literal_or_sampled_value_reaches_the_evidence(target):
    target.table("{t}", "({at}) WHERE {b} = 'private-predicate'", "(({doc} ->> 'private-key'))")
    target.sql("CREATE VIEW {v} AS SELECT * FROM {t} WHERE {b} <> 'private-view' AND id <> 987654321")
    # A statement prepared before a reset is recorded as it was written.
    target.sql("PREPARE {p} AS SELECT $$private-dollar$$, E'private\\'s' FROM {v} WHERE {a} = 987654321")
    target.workload(
        "EXECUTE {p}",
        "SELECT /* private-comment /* nested */ private */ 1 FROM {t} WHERE {b} = 'private' -- private",
        "COMMENT ON TABLE {t} IS 'private-utility'",
        "COPY (SELECT 'private-copy' FROM {t} WHERE false) TO '/dev/null'",
    )
    assert target.admin.execute(
        "SELECT FROM public.pg_stat_statements WHERE query ~ 'private-dollar'"
    ).rowcount
    run = target.investigate()
    statements = run.observations[1].data["statements"]
    assert len(statements) == 2
    for statement in statements:
        assert run.call("explain_statement", statement_id=statement["statement_id"]).ok
    for value in ("private", "987654321", "Sampled", "state1", target.password):
        assert value not in run.evidence + run.summary


@pytest.mark.parametrize(
    "text",
    [
        "SELECT 1; DROP TABLE t",
        "SELECT 1 /* */; COMMIT",
        "SELECT (1; DELETE FROM t)",
        "SELECT 'a\\'; DELETE FROM t --'",
        "SELECT 1 --\r; DELETE FROM t",
        "ANALYZE SELECT 1",
        "(ANALYZE) SELECT 1",
        "SELECT 1) (",
        "VACUUM",
        "",
    ],
)
def test_only_one_plain_statement_is_planned(text):
    statements = module("statements")
    with pytest.raises(ToolError, match="single"):
        statements.as_query(statements.body(text))


def test_the_server_too_refuses_a_second_statement(target):
    session = module("session")
    with pytest.raises(ToolError, match="multiple commands"), session.read_only(target.url) as connection:
        session.parse(connection, "SELECT 1; SELECT 2")


@given(
    st.lists(st.sampled_from([*"';\"\\()-/*$ \n", "E'", "$a$", "SELECT ", "UPDATE ", "FROM ", "x"])).map(
        "".join
    )
)
def test_any_text_is_read_and_what_is_sent_has_no_string_or_comment(text):
    statements, tokens = module("statements"), module("tokens")
    body = statements.body(f"SELECT {text}")
    list(statements.table_names(body))
    try:
        sent, _ = statements.parameterised(statements.mend_constants(statements.as_query(body)), {})
    except ToolError:
        return
    outside_names = "".join(sent.split('"')[::2])
    assert not any(mark in outside_names for mark in (";", "'", "--", "/*"))
    assert all(token.kind != "string" for token in tokens.flatten(tokens.read(sent)))


def test_arguments_never_become_sql(target):
    target.table(rows=10)
    run = Run(target.admin_url)
    assert run.call("describe_table", table=target("x; DROP TABLE {s}.{t}")).kind == "missing"
    assert run.call("list_statements", table="' OR 1=1 --").kind == "missing"
    assert run.call("explain_statement", statement_id="1 OR 1=1").kind == "invalid"
    assert run.call("explain_statement", statement_id="12345").error_code == "02000"
    assert run.call("describe_table", table=target("{t}")).ok


def test_hidden_statements_are_counted_and_the_fix_is_named(target):
    target.table()
    target.workload(LOOKUP)
    target.sql("REVOKE pg_read_all_stats FROM {reader}")
    run = target.investigate()
    assert run.found == [target.finding("inconclusive")]
    assert "pg_read_all_stats" in run.summary


def test_a_table_that_the_role_cannot_read(target):
    target.table()
    target.workload("SELECT * FROM {s}.{t} WHERE {a} = 7")
    target.sql("REVOKE pg_read_all_data FROM {reader}", "GRANT USAGE ON SCHEMA {s} TO {reader}")
    run = target.investigate()
    assert run.found == [target.finding("inconclusive")]
    assert target("permission denied for table {t}") in run.summary


def test_a_target_without_the_extension_is_told_how_to_enable_it(target):
    run = Run(make_conninfo(target.url, dbname="template1"), "slow").finish()
    assert run.diagnosis.failed
    assert "shared_preload_libraries" in run.summary
    assert "CREATE EXTENSION pg_stat_statements" in run.summary
    # Were it a dead end, the run after the fix would be refused.
    assert run.observations[1].kind == "transient"


def test_an_old_server_is_named(target, monkeypatch):
    monkeypatch.setattr(psycopg.ConnectionInfo, "server_version", 150_004)
    run = target.investigate()
    assert run.diagnosis.failed
    assert "Postgres 15" in run.summary


def test_an_unreachable_target_is_transient_and_opening_does_not_connect():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        run = Run(f"postgresql://reader:hunter2hunter2@127.0.0.1:{port}/shop", "slow")
        assert run.bench.scope.environment == f"postgres:reader@127.0.0.1:{port}/shop"
        assert run.finish().diagnosis.failed
    assert {each.kind for each in run.observations} == {"transient"}
    assert "hunter2" not in run.evidence + run.summary


def test_each_host_database_and_role_is_an_environment_but_the_demo_is_one():
    urls = [f"postgresql://{rest}" for rest in ("a@h/d", "b@h/d", "a@i/d", "a@h:1/d", "a@h/e")]
    assert len({workbench(url).scope for url in urls}) == len(urls)
    assert workbench("postgresql://a:changed@h/d?sslmode=require").scope == workbench(urls[0]).scope
    assert {workbench(url, "demo").scope.environment for url in urls} == {"demo"}


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "postgresql://a:hunter2%zz@h/d",
        "postgresql://a:x@hunter2@h/d",
        "postgresql://a:hunter2/x@h/d",
    ],
)
def test_a_malformed_target_is_refused_without_its_password(url):
    with pytest.raises(HarkError, match="ercent-encode") as refusal:
        workbench(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.slow
def test_evidence_stays_json_on_a_very_wide_schema(target):
    columns = ", ".join(f"{'c' * 50}{n} int" for n in range(1200))
    target.sql(f"CREATE TABLE {{t}} ({columns})", *(f"CREATE TABLE {'t' * 55}{n} ()" for n in range(900)))
    target.workload(" UNION ALL ".join(f"SELECT 1 FROM {{t}} WHERE {'c' * 50}{n} = 1" for n in range(400)))
    run = target.investigate()
    assert [json.loads(each.output)["truncated"] for each in run.observations[1:]] == [True] * 3
