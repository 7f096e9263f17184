"""Each kind of finding, on a real server and randomly named tables."""

import re

import psycopg
import pytest

MISSING, DEFEATED, STALE = "missing_index", "expression_defeats_index", "stale_statistics"
SOUND, UNSURE = "nothing_wrong", "inconclusive"
ALL = "SELECT * FROM {t} WHERE "

COMMON = [
    (ALL + "{a} = 7", [], MISSING, "{a}"),
    (ALL + "{a} = 7", ["({a})"], SOUND, "{a}"),
    (ALL + "lower({b}) = 'x'", ["({b})"], DEFEATED, "{b}"),
    (ALL + "{b} = 'x'", ["({b})"], SOUND, "{b}"),
    (ALL + "{state} = 'state1'", [], SOUND, "{state}"),
    ("UPDATE {t} SET {state} = 'x' WHERE {a} = 7 RETURNING id", [], MISSING, "{a}"),
    ("SELECT pg_sleep(0.03), * FROM {t} WHERE id = 7", [], UNSURE, "id"),
]
RARER = [
    (ALL + "{b} = 'x'", [], MISSING, "{b}"),
    (ALL + "{a} IN (1, 2, 3)", [], MISSING, "{a}"),
    (ALL + "{a} = 1 OR {b} = 'x'", ["({a})"], MISSING, "{b}"),
    (ALL + "{state} = 'state1' AND {a} = 7", ["({state})"], MISSING, "{a}"),
    (ALL + "{state} = 'rare'", [], MISSING, "{state}"),
    (ALL + "{a} IS NULL", [], MISSING, "{a}"),
    (ALL + "{a} = 7", ["({b}, {a})"], MISSING, "{a}"),
    (ALL + "{a} = 7 AND {b} = 'x'", ["({b}, {a})"], SOUND, "{b}"),
    (ALL + "{a} = 7 ORDER BY id LIMIT 5", [], MISSING, "{a}"),
    (ALL + "{a} = 7 FOR UPDATE SKIP LOCKED", [], MISSING, "{a}"),
    (ALL + "lower({b}) = 'x'", [], MISSING, "{b}"),
    (ALL + "lower({b}) = 'x'", ["(lower({b}))"], SOUND, "{b}"),
    (ALL + "upper({b}) = 'x'", ["(lower({b}))"], DEFEATED, "{b}"),
    (ALL + "{a}::text = '7'", ["({a})"], DEFEATED, "{a}"),
    (ALL + "{a} + 1 = 7", ["({a})"], DEFEATED, "{a}"),
    (ALL + "coalesce({a}, 0) = 7", ["({a})"], DEFEATED, "{a}"),
    (ALL + "{at}::date = date '2024-01-05'", ["({at})"], DEFEATED, "{at}"),
    (
        ALL + "date_trunc('day', {at}) = timestamp without time zone '2024-01-05'",
        ["({at})"],
        DEFEATED,
        "{at}",
    ),
    (ALL + "extract(doy FROM {at}) = 7", ["({at})"], DEFEATED, "{at}"),
    (ALL + "extract(doy FROM {at}) = 7", ["(extract(doy FROM {at}))"], SOUND, "{at}"),
    (ALL + "{doc} ->> 'k' = '7'", ["(({doc} ->> 'k'))"], SOUND, "{doc}"),
    (ALL + "{doc} @> '{{\"k\": 7}}'", [], MISSING, "{doc}"),
    (ALL + "{b} LIKE '%abcd%'", ["({b})"], MISSING, "{b}"),
    (ALL + "{b} LIKE 'Sampledabc%'", ["({b} text_pattern_ops)"], SOUND, "{b}"),
    (ALL + "{a} = 7 AND {state} = 'state1'", ["({a}) WHERE {state} = 'state1'"], SOUND, "{a}"),
    (ALL + "{a} = 7 AND {state} = 'state2'", ["({a}) WHERE {state} = 'state1'"], MISSING, "{a}"),
    (ALL + "{a} = 7", ["({a}) WHERE {state} = 'state1'"], MISSING, "{a}"),
    (ALL + "{at} > now() - interval '1 day'", [], MISSING, "{at}"),
    (ALL + "{at} > now() - interval '1 day'", ["({at})"], SOUND, "{at}"),
    (ALL + "{at} > '2000-01-01'", [], SOUND, "{at}"),
    (ALL + "{a} = 3 + 4", [], MISSING, "{a}"),
    (ALL + "('x' IS NULL OR {state} <> 'x') AND {a} = 7", [], MISSING, "{a}"),
    (ALL + "{a} = (SELECT 7)", [], MISSING, "{a}"),
    (ALL + "{a} = id + 1", [], UNSURE, None),
    ("SELECT concat('x', {b}), json_build_object('k', 1) FROM {t} WHERE {a} = 7", [], MISSING, "{a}"),
    (
        "SELECT date_trunc('day', {at}), count(*) FROM {t} WHERE {a} = 7 GROUP BY date_trunc('day', {at})",
        [],
        MISSING,
        "{a}",
    ),
    ("SELECT * FROM {t} ORDER BY {at} DESC LIMIT 5", [], MISSING, "{at}"),
    ("SELECT max({at}) FROM {t}", [], MISSING, "{at}"),
    ("SELECT {state}, count(*) FROM {t} GROUP BY 1", [], UNSURE, None),
    ("SELECT count(*) FROM {t} WHERE {state} = 'state1'", [], UNSURE, "{state}"),
    ("DELETE FROM {t} AS x WHERE x.{a} = -7", [], MISSING, "{a}"),
    (
        "WITH gone AS (DELETE FROM {t} WHERE {a} = -7 RETURNING id) SELECT count(*) FROM gone",
        [],
        MISSING,
        "{a}",
    ),
    ("INSERT INTO {t} (id) SELECT id FROM {t} WHERE {a} = 7 ON CONFLICT DO NOTHING", [], MISSING, "{a}"),
    (
        "MERGE INTO {t} x USING (VALUES (-7)) v(n) ON x.{a} = v.n::int WHEN MATCHED THEN DELETE",
        [],
        MISSING,
        "{a}",
    ),
]


@pytest.mark.parametrize(
    ("statement", "indexes", "kind", "column"),
    [*COMMON, *(pytest.param(*case, marks=pytest.mark.slow) for case in RARER)],
)
def test_one_table(target, statement, indexes, kind, column):
    target.table("{t}", *indexes)
    target.workload(statement)
    run = target.investigate()
    assert run.found == [target.finding(kind, column=column)], run.summary


def test_the_summary_names_table_column_and_steps_and_its_fix_works(target):
    target.table()
    target.workload(ALL + "lower({b}) = 'x'")
    run = target.investigate()
    assert list(run.diagnosis.findings[0].steps) == [2, 3, 4]
    for part in ("{t}", "{b}", "step 2", "step 3", "step 4"):
        assert target(part) in run.summary
    target.sql(run.summary[run.summary.index("CREATE INDEX") :].partition(";")[0])
    assert target.investigate().found == [target.finding(UNSURE, column="{b}")]
    target.workload(ALL + "lower({b}) = 'x'")
    assert target.investigate().found == [target.finding(SOUND, column="{b}")]


def test_a_scan_of_a_small_table_is_right(target):
    target.table(rows=200)
    target.workload(ALL + "{a} = 7")
    assert target.investigate().found == [target.finding(SOUND)]


def test_statistics_that_mislead_the_planner(target):
    target.table("{t}", "({a})", rows=3000, analyze=False)
    target.sql("UPDATE {t} SET {a} = 1", "SELECT pg_stat_force_next_flush()", "ANALYZE {t}")
    target.load("{t}", 3001, 10_000)
    target.workload(ALL + "{a} = 1 + 700")
    assert target.investigate().found == [target.finding(STALE, column="{a}")]
    target.sql("ANALYZE {t}")
    assert target.investigate().found == [target.finding(SOUND, column="{a}")]


def test_a_table_that_was_never_analysed(target):
    target.table("{t}", "({a})", analyze=False)
    target.workload(ALL + "{a} = 7")
    assert target.investigate().found == [target.finding(STALE, column="{a}")]


@pytest.mark.slow
def test_growth_shows_stale_statistics_after_the_counters_are_lost(target):
    target.table("{t}", "({a})", rows=100)
    target.load("{t}", 101, 10_000)
    target.workload(ALL + "{a} = 7")
    target.sql("SELECT pg_stat_reset()")
    assert target.investigate().found == [target.finding(STALE, column="{a}")]


@pytest.mark.slow
def test_a_missing_index_comes_before_stale_statistics(target):
    target.table(analyze=False)
    target.workload(ALL + "{a} = 7")
    assert target.investigate().found == [target.finding(MISSING, column="{a}")]


@pytest.mark.slow
def test_a_load_analysed_in_its_own_transaction_is_not_stale(target):
    with target.admin.transaction():
        target.table("{t}", "({a})")
    target.workload(ALL + "{a} = 7")
    assert target.investigate().found == [target.finding(SOUND, column="{a}")]


@pytest.mark.slow
def test_an_invalid_index(target):
    target.table()
    with pytest.raises(psycopg.errors.UniqueViolation):
        target.sql("CREATE UNIQUE INDEX CONCURRENTLY {i} ON {t} ({a})")
    target.workload(ALL + "{a} = 7")
    run = target.investigate()
    assert run.found == [target.finding(MISSING, column="{a}")]
    assert target("{i} on {a} is invalid") in run.summary


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT * FROM {parent} p JOIN {t} c ON c.{a} = p.id WHERE p.{b} = 'x'",
        *(
            pytest.param(statement, marks=pytest.mark.slow)
            for statement in (
                "SELECT * FROM {parent} p LEFT JOIN {t} c ON c.{a} = p.id WHERE p.id = 7",
                "SELECT * FROM {parent} p, {t} c WHERE c.id = p.id AND c.{a} = 7",
                "SELECT (SELECT count(*) FROM {t} c WHERE c.{a} = p.id) FROM {parent} p WHERE p.id = 7",
                "SELECT 1 FROM {parent} p WHERE {b} = 'x' AND EXISTS (SELECT FROM {t} c WHERE c.{a} = p.id)",
                "UPDATE {t} c SET {state} = p.{state} FROM {parent} p WHERE c.{a} = p.id AND p.{b} = 'x'",
                "DELETE FROM {t} c USING {parent} p WHERE c.{a} = p.id AND p.{b} = 'x'",
            )
        ),
    ],
)
def test_a_join_blames_the_side_without_an_index(target, statement):
    target.table()
    target.table("{parent}", "({b})")
    target.workload(statement)
    run = target.investigate("Why is {parent} slow?")
    assert run.found == [target.finding(MISSING, column="{a}")], run.summary


@pytest.mark.slow
def test_a_join_of_two_whole_tables_needs_no_index(target):
    target.table()
    target.table("{parent}")
    target.workload("SELECT count(*) FROM {parent} p JOIN {t} c ON c.{a} = p.id")
    assert [kind for kind, *_ in target.investigate().found] == [UNSURE]


@pytest.mark.slow
def test_a_parallel_scan_counts_every_workers_rows(target):
    target.table()
    for setting in ("parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size"):
        target.sql(f"ALTER ROLE {{reader}} SET {setting} = 0")
    target.workload("SELECT count(*) FROM {t} WHERE {state} = 'state1'")
    run = target.investigate()
    assert "Parallel Seq Scan" in run.evidence
    assert run.observations[2].data["scans"][0]["estimated_rows"] == pytest.approx(3333, abs=10)


@pytest.mark.parametrize(
    "statement",
    [
        ALL + "{a} = 7",
        pytest.param(
            "SELECT * FROM {p} p JOIN {t} c ON c.{a} = p.id WHERE p.{b} = 'x'", marks=pytest.mark.slow
        ),
    ],
)
def test_many_small_partitions_are_one_large_table(target, statement):
    target.table("{p}", "({b})")
    target.sql("CREATE TABLE {t} (LIKE {p}) PARTITION BY HASH (id)")
    for part in range(20):
        target.sql(
            f"CREATE TABLE {{t}}_{part} PARTITION OF {{t}} FOR VALUES WITH (MODULUS 20, REMAINDER {part})"
        )
    target.sql("INSERT INTO {t} SELECT * FROM {p}", "ANALYZE {t}")
    target.workload(statement)
    run = target.investigate()
    assert run.found == [target.finding(MISSING, column="{a}")], run.summary
    assert run.call("describe_table", table=target("{s}.{t}")).data["rows"] == 10_000


def test_a_view_leads_to_its_table(target):
    target.table()
    target.sql("CREATE VIEW {inner} AS SELECT {a} AS renamed FROM {t}", "CREATE VIEW {v} AS TABLE {inner}")
    target.workload("SELECT * FROM {v} WHERE renamed = 7")
    for task in ("{v} is slow", "{t} is slow"):
        assert target.investigate(task).found == [target.finding(MISSING, column="{a}")]


def test_names_that_need_quoting(target):
    target.names.update(t='"Order, ""Items""; 100%"', a='"Customer Id"', b='"select"')
    target.sql('CREATE SCHEMA "Sales.EU"', 'SET search_path = "Sales.EU"')
    target.table()
    target.workload(ALL + "{a} = 7")
    run = target.investigate("Order items 100 by customer id are slow")
    assert run.found == [(MISSING, target('"Sales.EU".{t}'), "Customer Id")], run.summary


@pytest.mark.slow
def test_columns_named_like_secrets_survive_redaction(target):
    target.names.update(t="api_token", b="password")
    target.table("{t}", "({b})")
    target.workload(ALL + "lower({b}) = 'x'")
    assert target.investigate().found == [target.finding(DEFEATED, column="{b}")]


@pytest.mark.parametrize(
    ("condition", "needed"), [("{doc} ->> 'k' = '7'", "own constant"), ("{b} LIKE '%abcd%'", "pg_trgm")]
)
def test_advice_that_cannot_be_run_as_it_stands_says_what_it_needs(target, condition, needed):
    target.table()
    target.workload(ALL + condition)
    assert needed in target.investigate().summary


def test_a_join_that_cannot_be_planned_is_reported_on_the_task_s_table(target):
    target.table("{first}", rows=10)
    target.table(rows=10)
    target.workload("SELECT * FROM {first} JOIN {t} USING (id)")
    target.sql("REVOKE pg_read_all_data FROM {reader}", "GRANT USAGE ON SCHEMA {s} TO {reader}")
    for table in ("{first}", "{t}"):
        assert target.investigate(f"{table} is slow").found == [target.finding(UNSURE, "{s}." + table)]


@pytest.mark.parametrize("indexes", [(), ("({at})",)])
def test_an_index_that_the_server_would_refuse_is_not_advised(target, indexes):
    target.table("{t}", *indexes)
    target.sql("ALTER TABLE {t} ALTER {at} TYPE timestamptz", "ANALYZE {t}")
    target.workload(ALL + "{at}::date = date '2024-01-05'")
    summary = target.investigate().summary
    assert "the start and the end" in summary
    advised = re.findall(r"CREATE INDEX .*?;", summary)
    assert len(advised) == 1 - len(indexes)
    target.sql(*advised)
