"""Which statement a run examines, when several compete."""

import re

import pytest

from tests.query_regression.harness import module
from tests.query_regression.test_verdicts import DEFEATED, MISSING, SOUND, UNSURE

VAGUE = "The site has been sluggish since Tuesday"


@pytest.fixture
def rivals(target):
    """{big}'s statement costs far more than the two on {t}."""
    target.table("{big}")
    target.table("{t}", "({b})", rows=4000)
    target.workload("SELECT * FROM {t} WHERE {a} = 7", "SELECT * FROM {t} WHERE lower({b}) = 'x'")
    target.sql(
        *["SELECT * FROM {t} WHERE id = 7", "SELECT pg_sleep(0.05) FROM {big} WHERE {at} = '2024-01-02'"] * 3
    )
    return target


def test_the_task_chooses_the_table_and_the_column(rivals):
    assert rivals.investigate("Finding {t} by {a} is slow").found == [rivals.finding(MISSING, column="{a}")]
    assert rivals.investigate("{t}.{b} is slow").found == [rivals.finding(DEFEATED, column="{b}")]
    assert rivals.investigate("Fetching {t} by id is slow").found == [rivals.finding(SOUND, column="id")]
    vague = rivals.investigate(VAGUE)
    assert vague.found == [rivals.finding(MISSING, "{s}.{big}", "{at}")]
    assert "names no known table" in vague.summary


def test_other_statements_that_the_task_could_mean_are_named(rivals):
    first = rivals.investigate("{t} is slow")
    [other] = re.findall(r"could also mean: (-?\d+) on", first.summary)
    second = rivals.investigate(f"Examine {other}")
    assert sorted([*first.found, *second.found]) == [
        rivals.finding(DEFEATED, column="{b}"),
        rivals.finding(MISSING, column="{a}"),
    ]
    assert "could also mean" not in second.summary + rivals.investigate("{t} by {a}").summary


def test_one_stall_does_not_make_a_quick_statement_the_suspect():
    choosing = module("choosing")
    nothing_named = choosing.mentions(VAGUE, [])

    def statement(name, **figures):
        return {"statement_id": name, "kind": "select", "tables": "s.t", "filter_columns": "a", **figures}

    stalled = statement("stalled", calls=3, mean_ms=20, fastest_ms=0.02)
    scan = statement("scan", calls=3, mean_ms=2, fastest_ms=1.8)
    blocked = statement("blocked", calls=3, mean_ms=900, fastest_ms=0.02)
    assert choosing.rank([stalled, scan, blocked], nothing_named, []) == [blocked, scan, stalled]
    assert [choosing.is_rival(each, scan, nothing_named) for each in (stalled, blocked)] == [False, True]


def test_a_statement_id_in_the_task_settles_it(rivals):
    chosen = rivals.investigate("{t} by {a}").diagnosis.findings[0].subject["statement_id"]
    assert rivals.investigate(f"Is {chosen} why {{big}} is slow?").found == [
        rivals.finding(MISSING, column="{a}")
    ]


def test_a_lead_is_looked_at_first_unless_the_task_names_another_table(rivals):
    leads = [rivals.investigate("{t} by {a}").as_lead()]
    led = rivals.investigate(VAGUE, leads)
    assert led.found == [rivals.finding(MISSING, column="{a}")]
    assert "so what a similar run found came first" in led.summary
    assert [call.tool for call in led.calls][-2:] == ["explain_statement", "describe_table"]
    assert rivals.investigate("{big} is slow", leads).found == [rivals.finding(MISSING, "{s}.{big}", "{at}")]


def test_a_fixed_problem_comes_out_as_fixed(target):
    target.table()
    target.workload("SELECT * FROM {t} WHERE {a} = 7")
    lead = target.investigate().as_lead()
    target.sql("CREATE INDEX ON {t} ({a})")
    run = target.investigate(VAGUE, [lead])
    assert run.found == [target.finding(SOUND, column="{a}")]
    assert run.diagnosis.findings[0].subject["fixed"] == MISSING
    assert run.summary.startswith("Fixed")


@pytest.mark.slow
def test_after_a_fix_the_next_problem_is_found(rivals):
    lead = rivals.investigate("{t} by {a}").as_lead()
    rivals.sql("CREATE INDEX ON {t} ({a})")
    assert rivals.investigate(VAGUE, [lead]).found == [
        rivals.finding(DEFEATED, column="{b}"),
        rivals.finding(SOUND, column="{a}"),
    ]


def test_a_table_with_no_statement_is_not_answered_with_another(rivals):
    rivals.sql("CREATE TABLE {idle} (id int)")
    assert rivals.investigate("{idle} is slow").found == [rivals.finding(UNSURE, "{s}.{idle}")]


@pytest.mark.slow
def test_a_statement_beyond_the_first_list_is_found_by_table_lead_or_id(target):
    target.table(rows=3000)
    target.table("{big}")
    noise = [
        f"SELECT pg_sleep(0.03){', id' * n} FROM {{big}} WHERE {{b}} IS NOT NULL LIMIT 1" for n in range(22)
    ]
    target.workload(*noise, "SELECT * FROM {t} WHERE {a} = 7", times=3)
    first = target.investigate()
    for run in (first, target.investigate(VAGUE, [first.as_lead()])):
        assert run.calls[2].arguments == {"table": target("{s}.{t}")}
        assert run.found == [target.finding(MISSING, column="{a}")]
    chosen = first.diagnosis.findings[0].subject["statement_id"]
    assert target.investigate(f"Why is {chosen} slow?").found == first.found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "table"),
    [
        ("Loading order items is slow", "order_items"),
        ("OrderItems is slow", "order_items"),
        ("An order's page is slow", "orders"),
        ("Users report that the category list is slow", "categories"),
        ("SELECT * FROM addresses ORDER BY 1 is slow", "addresses"),
        ("Invoices are slow", "billing_invoice"),
        ("Saving an address is slow", "addresses"),
    ],
)
def test_everyday_wording(target, task, table):
    tables = ("orders", "order_items", "categories", "addresses", "users", "billing_invoice")
    for name in tables:
        target.table(name, rows=2000)
    target.workload(*(f"SELECT * FROM {name} WHERE {{a}} = 7" for name in tables))
    assert target.investigate(task).found == [target.finding(MISSING, f"{{s}}.{table}", "{a}")]


@pytest.mark.slow
def test_a_thing_may_be_a_column_but_an_exact_name_is_the_table(target):
    target.names.update(a="customer_id")
    target.table("orders")
    target.table("customers", rows=3000)
    target.workload("SELECT * FROM orders WHERE customer_id = 7", "SELECT * FROM customers WHERE id = 7")
    assert target.investigate("Customer lookups are slow").found == [
        target.finding(MISSING, "{s}.orders", "{a}")
    ]
    assert target.investigate("The customers table is slow").found == [
        target.finding(SOUND, "{s}.customers", "id")
    ]


@pytest.mark.slow
def test_namesakes_follow_the_roles_search_path_or_the_task(target):
    target.table("{t}", "({a})")
    target.sql("CREATE SCHEMA {tenant}", "SET search_path = {tenant}")
    target.table(rows=4000)
    target.workload("SELECT * FROM {t} WHERE {a} = 7")
    assert target("this plan is for {s}.{t}") in target.investigate().summary
    expected = [target.finding(MISSING, "{tenant}.{t}", "{a}")]
    assert target.investigate("{tenant}.{t} is slow").found == expected

    target.sql("CREATE ROLE {app} IN ROLE pg_read_all_data", "ALTER ROLE {app} SET search_path = {tenant}")
    target.workload("SET ROLE {app}", "SELECT * FROM {t} WHERE {a} = 7", "RESET ROLE")
    assert target.investigate().found == expected


@pytest.mark.parametrize("track", ["top", "all"])
def test_harks_own_statements_do_not_compete(target, track):
    target.table()
    target.sql(f"ALTER ROLE {{reader}} SET pg_stat_statements.track = '{track}'")
    target.workload("SELECT * FROM {t} WHERE {a} = 7")
    first, second = target.investigate(), target.investigate()
    assert len(first.observations[1].data["statements"]) == 1
    assert second.observations[1].data == first.observations[1].data
