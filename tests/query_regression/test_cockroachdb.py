"""The CockroachDB tools, against a stand-in.

Postgres runs their SQL, over a table shaped like CockroachDB's statistics view. The few statements that
only CockroachDB has are answered in the forms that its documentation gives.
"""

import json
import re
from contextlib import contextmanager
from datetime import datetime
from types import SimpleNamespace

import pytest

from tests.query_regression.harness import Run, module

FULL_SCAN = """distribution: full
vectorized: true

• sort
│ estimated row count: 10
│ order: +id
│
└── • filter
    │ estimated row count: 10
    │ filter: {condition}
    │
    └── • scan
          estimated row count: 10,000 (100% of the table; stats collected 3 minutes ago)
          table: {{t}}@{{t}}_pkey
          spans: FULL SCAN

index recommendations: 1
1. type: index creation
   SQL command: CREATE INDEX ON {{t}} ({{a}}) STORING ({{b}});"""
INDEX_SCAN = """• index join
│ estimated row count: 10
│ table: {t}@{t}_pkey
│
└── • scan
      estimated row count: 10 (0.10% of the table; stats collected 3 minutes ago)
      table: {t}@{t}_{a}_idx
      spans: [/'private' - /'private']"""
JOIN = """• hash join
│ estimated row count: 10
│ equality: ({a}) = (id)
│ right cols are key
│
├── • scan
│     estimated row count: 10,000 (100% of the table; stats collected 3 minutes ago)
│     table: {t}@{t}_pkey
│     spans: FULL SCAN
│
└── • scan
      estimated row count: 1 (<0.01% of the table; stats collected 3 minutes ago)
      table: {p}@{p}_{b}_idx
      spans: [/'private' - /'private']"""


class Rows(list):
    def fetchall(self):
        return self


class StandIn:
    def __init__(self, session, plan, counted, version):
        self.session, self.plan, self.counted = session, plan, counted
        # It announces itself as it connects, beside a Postgres version that is not its own.
        status = {"crdb_version": f"CockroachDB CCL v{version}.0"}
        self.info = SimpleNamespace(parameter_status=status.get, server_version=130_000)

    def __getattr__(self, name):
        return getattr(self.session, name)

    def execute(self, query, parameters=None):
        text = (
            query.decode()
            if isinstance(query, bytes)
            else query
            if isinstance(query, str)
            else query.as_string()
        )
        assert not re.search(r"pg_stat_statements|GENERIC_PLAN|shared_preload|pg_relation_size", text)
        if text.startswith("SHOW CLUSTER SETTING"):
            return self.session.execute("SHOW shared_preload_libraries")
        if text.startswith("SHOW STATISTICS FOR TABLE"):
            row = {"column_names": ["id"], "created": datetime.fromisoformat("2026-01-01T00:00Z")}
            return Rows([{**row, "row_count": self.counted, "distinct_count": self.counted}])
        answer = self.session.execute(query, parameters)
        if text.startswith("EXPLAIN"):
            assert not re.search(r"\$\d|__more|ANALYZE", text)
            return Rows({"info": line} for line in self.plan.splitlines())
        return answer


@pytest.fixture
def investigate(target, monkeypatch):
    target.sql(
        "CREATE SCHEMA crdb_internal",
        """CREATE TABLE crdb_internal.statement_statistics (
            aggregated_ts timestamptz, fingerprint_id bytea, app_name text,
            metadata jsonb, statistics jsonb)""",
    )

    def investigate(
        fingerprint, plan, counted=10_000, read=10_000, version="25.4", environment="cockroachdb"
    ):
        metadata = json.dumps({"db": "postgres", "query": target(fingerprint)})
        for application, seconds in (("shop", 0.001), ("shop", 0.003), ("hark", 9), ("$ internal-stats", 9)):
            means = {"runLat": {"mean": seconds}, "numRows": {"mean": 10}, "rowsRead": {"mean": read}}
            target.admin.execute(
                "INSERT INTO crdb_internal.statement_statistics VALUES (now(), %s, %s, %s, %s)",
                [b"\xf0" * 8, application, metadata, json.dumps({"statistics": {"cnt": 5, **means}})],
            )
        if version == "26.3":
            # The text and the database move from the metadata into columns.
            target.sql(
                "ALTER TABLE crdb_internal.statement_statistics ADD query text, "
                "ADD query_summary text, ADD database text",
                "UPDATE crdb_internal.statement_statistics SET query = metadata->>'query', "
                "database = metadata->>'db', metadata = metadata - 'query' - 'db'",
            )

        @contextmanager
        def read_only(url):
            with module("session").read_only(url) as session:
                yield StandIn(session, target(plan), counted, version)

        monkeypatch.setattr(module("tools"), "read_only", read_only)
        run = Run(target.url, target("{t} is slow"), environment=environment).finish()
        assert "private" not in run.evidence
        return run

    return investigate


def test_a_missing_index(target, investigate):
    target.table()
    run = investigate(
        "SELECT * FROM {t} AS OF SYSTEM TIME follower_read_timestamp() "
        "WHERE (({a} IN (_, __more__)) AND ({at} > $1)) AND ({b} != $1) ORDER BY id LIMIT _",
        FULL_SCAN.format(condition="(({a} IN (1, 2)) AND ({at} > '2000-01-03')) AND ({b} != 'private')"),
    )
    assert run.found == [target.finding("missing_index", column="{a}")], run.summary
    (statement,) = run.observations[1].data["statements"]
    assert (statement["statement_id"], statement["calls"], statement["mean_ms"]) == ("f0" * 8, 10, 2)
    assert run.observations[0].error_code == "42501"


@pytest.mark.parametrize(("environment", "version"), [("demo", "25.4"), ("postgres", "26.3")])
def test_any_environment_and_version_gets_the_right_tools(target, investigate, environment, version):
    target.table()
    plan = FULL_SCAN.format(condition="{a} = 1")
    run = investigate("SELECT * FROM {t} WHERE {a} = _", plan, version=version, environment=environment)
    assert run.found == [target.finding("missing_index", column="{a}")], run.summary


def test_an_expression(target, investigate):
    target.table("{t}", "({b} DESC)")
    run = investigate(
        "DELETE FROM {t} WHERE lower({b}) = _", FULL_SCAN.format(condition="lower({b}) = 'private'")
    )
    assert run.found == [target.finding("expression_defeats_index", column="{b}")], run.summary


def test_stale_statistics(target, investigate):
    target.table("{t}", "({a})")
    run = investigate("SELECT * FROM {t} WHERE {a} = _", FULL_SCAN.format(condition="{a} = 1"), counted=10)
    assert run.found == [target.finding("stale_statistics", column="{a}")], run.summary


def test_a_sound_plan(target, investigate):
    target.table("{t}", "({a})")
    run = investigate("SELECT * FROM {t} WHERE {a} = _", INDEX_SCAN, read=20)
    assert run.found == [target.finding("nothing_wrong")], run.summary


def test_a_join(target, investigate):
    target.table()
    target.table("{p}", "({b})")
    run = investigate("SELECT * FROM {t} AS c JOIN {p} AS p ON c.{a} = p.id WHERE p.{b} = _", JOIN)
    assert run.found == [target.finding("missing_index", column="{a}")], run.summary
    assert [child["table"] for child in run.observations[2].data["plan"]["children"]] == [
        target("{t}"),
        target("{p}"),
    ]
